"""Typed messages, events and Protocols. No I/O."""
