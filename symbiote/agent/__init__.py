"""The loop, and the sessions that it serves."""
