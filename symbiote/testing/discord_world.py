"""The people, channels and payloads of the Discord stand-in."""

import itertools
import time
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]

BOT, OWNER, STRANGER, GUEST = (f"41000000000000000{n}" for n in range(1, 5))
GUILD, GROUP, UNLISTED, THREAD, VOICE, BOT_ROLE = (f"42000000000000000{n}" for n in range(1, 7))
NAMES = {BOT: "agent", OWNER: "owner", STRANGER: "stranger", GUEST: "guest"}
DMS = {OWNER: "430000000000000002", STRANGER: "430000000000000003", GUEST: "430000000000000004"}
ROOMS = {GROUP: ("general", 0), UNLISTED: ("unlisted", 0), VOICE: ("lounge", 2), THREAD: ("plans", 11)}
_counter = itertools.count()


def snowflake() -> str:
    return str((time.time_ns() // 1_000_000 - 1_420_070_400_000) << 22 | next(_counter) % (1 << 22))


def user(user_id: str) -> Json:
    return {"id": user_id, "username": NAMES[user_id], "discriminator": "0", "avatar": None, "bot": user_id == BOT}


def member(user_id: str) -> Json:
    return {"user": user(user_id), "roles": [], "flags": 0, "joined_at": None}


def located(channel_id: str) -> Json:
    return {"channel_id": channel_id} | ({"guild_id": GUILD} if channel_id in ROOMS else {})


def channel(channel_id: str) -> Json:
    if channel_id not in ROOMS:
        return {"id": channel_id, "type": 1, "recipients": [user(who) for who in DMS if DMS[who] == channel_id]}
    name, kind = ROOMS[channel_id]
    room: Json = {"id": channel_id, "guild_id": GUILD, "name": name, "type": kind, "position": 0}
    if channel_id == THREAD:
        archive = {"archived": False, "auto_archive_duration": 1440, "archive_timestamp": datetime.now(UTC).isoformat()}
        room |= {"parent_id": GROUP, "owner_id": OWNER, "message_count": 0, "member_count": 1}
        room |= {"thread_metadata": archive}
    return room | ({"bitrate": 64000, "user_limit": 0} if channel_id == VOICE else {})


def guild() -> Json:
    """The owner sits in the voice channel."""
    return {
        "id": GUILD,
        "name": "Home",
        "unavailable": False,
        "member_count": 3,
        "members": [member(BOT), member(OWNER)],
        "roles": [{"id": GUILD, "name": "@everyone"}, {"id": BOT_ROLE, "name": "agent", "tags": {"bot_id": BOT}}],
        "channels": [channel(each) for each in ROOMS if each != THREAD],
        "threads": [channel(THREAD)],
        "voice_states": [{"user_id": OWNER, "channel_id": VOICE, "session_id": "call"}],
    }


def application(*, intent: bool) -> Json:
    about = {"id": BOT, "name": "agent", "description": "", "icon": None, "verify_key": "", "owner": user(OWNER)}
    return about | {"bot_public": False, "bot_require_code_grant": False, "flags": intent << 19}


def message(author: str, channel_id: str, text: str) -> Json:
    return located(channel_id) | {
        "id": snowflake(),
        "type": 0,
        "author": user(author),
        "content": text,
        "timestamp": datetime.now(UTC).isoformat(),
        "edited_timestamp": None,
        "mentions": [user(each) for each in NAMES if f"<@{each}>" in text],
        "mention_roles": [],
        "attachments": [],
        "embeds": [],
        **dict.fromkeys(("tts", "pinned", "mention_everyone"), False),
    }
