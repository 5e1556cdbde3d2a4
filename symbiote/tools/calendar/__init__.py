"""Calendars: reading ICS links, and reading and changing CalDAV calendars."""
