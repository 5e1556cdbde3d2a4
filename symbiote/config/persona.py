"""The persona files that a new home starts with. Every request carries them, less their comments."""

from contextlib import suppress

from symbiote.config.home import Home

STARTERS = {
    "SOUL.md": """\
# Soul
<!-- The agent's character. Comments like this one are not sent to the model. -->
Be useful, candid and kind. Say so when you do not know, or when something failed.
""",
    "IDENTITY.md": """\
# Identity
<!-- How the agent sounds. Its name is the setting "name" in symbiote.json. -->
Write plainly and briefly, in the language that you are spoken to in.
""",
    "USER.md": """\
# User
<!-- What the agent should know about you: name, city, work, preferences. Only your private chats see this. -->
""",
    "AGENTS.md": """\
# Working rules
<!-- How the agent goes about its work. -->
Look before you change a file. Ask before you do what cannot be undone.
""",
    "HEARTBEAT.md": """\
# Heartbeat
<!-- A checklist for the agent to go through by itself, one item a line. -->
""",
}


def write_starters(home: Home) -> None:
    """Add the files that are missing. One that exists, even empty, is its owner's."""
    for name, text in STARTERS.items():
        with suppress(FileExistsError), (home.workspace / name).open("x", encoding="utf-8") as file:
            file.write(text)
