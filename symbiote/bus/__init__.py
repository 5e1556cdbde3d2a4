"""Decides which session runs next."""
