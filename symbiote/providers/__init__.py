"""Model services, each behind the same Protocol."""
