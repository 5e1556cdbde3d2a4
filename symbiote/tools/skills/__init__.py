"""Procedures in SKILL.md folders."""
