"""The app that the channel needs, in the form from which Slack creates one."""

import json
from urllib.parse import quote

from symbiote.channels.slack.settings import PORTAL

SCOPES = [
    *(f"{kind}:{access}" for kind in ("channels", "groups", "im", "mpim") for access in ("history", "read")),
    *("chat:write", "commands", "files:read", "files:write", "im:write"),
    *("reactions:read", "reactions:write", "users:read"),
]
EVENTS = [
    *("message.channels", "message.groups", "message.im", "message.mpim"),
    *("reaction_added", "channel_left", "group_left"),
]
MANIFEST = {
    "display_information": {"name": "Symbiote"},
    "features": {
        "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
        "bot_user": {"display_name": "Symbiote", "always_online": True},
        "slash_commands": [{"command": "/symbiote", "description": "Run a chat command", "usage_hint": "help"}],
    },
    "oauth_config": {"scopes": {"bot": SCOPES}},
    "settings": {
        "event_subscriptions": {"bot_events": EVENTS},
        "interactivity": {"is_enabled": True},
        "socket_mode_enabled": True,
    },
}


def creation_link() -> str:
    return f"{PORTAL}?new_app=1&manifest_json={quote(json.dumps(MANIFEST, separators=(',', ':')))}"
