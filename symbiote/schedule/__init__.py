"""Tasks and heartbeats: what the clock starts."""
