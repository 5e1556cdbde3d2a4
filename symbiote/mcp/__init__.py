"""The Model Context Protocol: others' tools for the agent."""
