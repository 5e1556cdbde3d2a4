"""The tools for the owner's mailbox."""
