"""Symbiote: a personal AI agent that lives on its owner's machine."""
