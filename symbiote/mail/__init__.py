"""The owner's mailbox, over IMAP and SMTP. Import its modules on first use: they need the extra `mail`."""
