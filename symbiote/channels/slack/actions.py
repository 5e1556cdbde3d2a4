"""What the messaging tools can do on Slack."""

import asyncio
import re
import unicodedata

from symbiote.channels.slack.api import Api, Refused
from symbiote.channels.slack.markup import LIMIT, UnlinkedRenderer, section
from symbiote.channels.slack.settings import TIMESTAMP
from symbiote.core.channels import Action, Undeliverable

CANNOT = {
    "mark_read": "Slack has no read receipts.",
    "presence": "A Slack app cannot set its presence.",
    "voice_members": "Slack does not tell an app who is in a huddle.",
}
EMOJI = {
    "👍": "+1", "👎": "-1", "❤": "heart", "✅": "white_check_mark", "✔": "heavy_check_mark", "❌": "x",
    "🎉": "tada", "🙏": "pray", "👏": "clap", "👋": "wave", "👌": "ok_hand", "🙌": "raised_hands", "💪": "muscle",
    "😂": "joy", "😀": "grinning", "😄": "smile", "😊": "blush", "😉": "wink", "😍": "heart_eyes", "😢": "cry",
    "💯": "100", "⭐": "star", "⚠": "warning", "❓": "question", "💡": "bulb",
}  # fmt: skip
"""Slack takes names. For many other emoji, its name is Unicode's."""


async def do(api: Api, action: Action) -> str:
    if action.kind in CANNOT:
        raise Undeliverable(CANNOT[action.kind])
    if action.kind == "typing":
        return "A Slack app cannot be seen typing. A reaction marks the message that you are answering."
    ts = action.message_id
    if action.kind == "delete" and re.fullmatch(r"F[A-Z0-9]+", ts):
        await api.call("files.delete", file=ts)
        return "Deleted."
    if not TIMESTAMP.fullmatch(ts):
        raise Undeliverable(f'"{ts}" is not the id of a Slack message.')
    channel = (await api.place(action.chat_id)).channel
    if action.kind == "delete":
        await api.call("chat.delete", channel=channel, ts=ts)
        return "Deleted."
    if action.kind == "edit":
        if len(parts := await asyncio.to_thread(UnlinkedRenderer().parts, action.value)) != 1:
            raise Undeliverable(f"An edited message holds 1 to {LIMIT} characters.")
        await api.call("chat.update", channel=channel, ts=ts, blocks=[section(parts[0])])
        return "Edited."
    try:
        await api.call("reactions.add", channel=channel, timestamp=ts, name=_emoji_name(action.value))
    except Refused as error:
        if error.code == "invalid_name":
            raise Undeliverable("Slack does not know that emoji. Give its name, such as thumbsup.") from None
        if error.code != "already_reacted":
            raise
    return "Reacted."


def _emoji_name(emoji: str) -> str:
    if not (emoji := emoji.strip(": ")):
        raise Undeliverable("A reaction needs an emoji.")
    if emoji.isascii():
        return emoji
    return EMOJI.get(emoji[0]) or unicodedata.name(emoji[0], emoji).lower().replace(" ", "_")
