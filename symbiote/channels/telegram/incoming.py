"""Telegram's updates as messages for the inbox."""

import re
from dataclasses import dataclass, replace

from symbiote.channels.buttons import is_choice
from symbiote.channels.telegram.api import BotApi, Json
from symbiote.channels.telegram.chats import Chats, message_key
from symbiote.channels.telegram.content import attachment, describe, read
from symbiote.core.channels import FORWARDED, Incoming
from symbiote.core.commands import COMMANDS

COMMAND = re.compile(r"/(\w+)(@\w+)?(?:\s|$)")
NOT_THEIR_WORDS = ("forward_origin", "forward_date", "via_bot")
LARGEST_DOWNLOAD = 20 * 2**20
TOO_LARGE = "That file is too large. Telegram lets a bot download up to 20 MB."


@dataclass
class Translator:
    api: BotApi
    chats: Chats
    me: Json

    def translate(self, updates: list[Json]) -> Incoming | None:
        """One update, or all those of an album."""
        match updates[0]:
            case {"message": _}:
                return self._message([each["message"] for each in updates])
            case {"edited_message": message}:
                return self._edit(message)
            case {"callback_query": {"id": key, "from": user, "message": message, "data": data}} if is_choice(data):
                return self._said(f"press-{key}", message, user, data)
            case {"message_reaction": {"user": user, "new_reaction": [*_, {"emoji": emoji}]} as reaction}:
                # Telegram does not say whose message it was, and most in a group are not the bot's.
                if reaction["chat"]["type"] == "private":
                    said = self._said(f"{message_key(reaction)}-{emoji}", reaction, user, f"[reacted with {emoji}]")
                    return said and replace(said, reaction=True)
        return None

    def _message(self, album: list[Json]) -> Incoming | None:
        first = album[0]
        own = not any(mark in each for each in album for mark in NOT_THEIR_WORDS)
        texts, named = zip(*(read(each, self.me) for each in album), strict=True)
        label, shared = describe(first)
        text, mentioned = _lines(*texts, label), own and any(named)
        files = tuple(file for each in album if (file := attachment(each, self.api, own=own)))
        if not (text or files or mentioned):
            return None
        if not own:
            text, shared = FORWARDED, _lines(text, shared)
        elif command := COMMAND.match(text):
            if command[2]:  # It names another bot.
                return None
            if command[1] == "start":  # Its argument comes from a link, which anybody may have written.
                text = "/help"
            mentioned = mentioned or command[1] in COMMANDS
        # In a topic, a message that replies to nothing is given as a reply to the topic's opening.
        replied = first.get("reply_to_message", {})
        replied = {} if "forum_topic_created" in replied else replied
        quote = first.get("quote", {}).get("text") or _lines(read(replied, self.me)[0], *describe(replied))
        to_us = mentioned or replied.get("from", {}).get("id") == self.me["id"]
        said = self._said(message_key(first), first, _sender(first), text or ("" if files else "[mentioned you]"))
        if not said:
            return None
        said = replace(said, addressed=to_us or not said.chat.shared, quoted=_lines(shared, quote))
        if said.addressed and any(each.size > LARGEST_DOWNLOAD for each in files):
            return replace(said, unreadable=TOO_LARGE)
        return replace(said, attachments=files)

    def _edit(self, message: Json) -> Incoming | None:
        """The agent sees the new words and starts nothing, so that mending a typo does not do a job twice."""
        text = read(message, self.me)[0]
        if not text or any(mark in message for mark in NOT_THEIR_WORDS) or "edit_date" not in message:
            return None
        key = f"{message['message_id']}-edit-{message['edit_date']}"
        said = self._said(key, message, _sender(message), f"[edited an earlier message] {text}")
        return said and replace(said, reaction=True)

    def _said(self, key: str, message: Json, sender: Json, text: str) -> Incoming | None:
        chat, user = self.chats.chat_of(message), str(sender["id"])
        if sender.get("is_bot") or not self.chats.admits(chat, user):
            return None
        return Incoming(
            id=key,
            chat=chat,
            user_ids=(user,),
            name=sender.get("title") or f"{sender.get('first_name', '')} {sender.get('last_name', '')}".strip(),
            text=text,
            group_id=chat.id.partition(":")[0] if chat.shared else "",
            group_title=message["chat"].get("title", ""),
        )


def _sender(message: Json) -> Json:
    """An anonymous administrator or a channel writes as a chat, whose id is negative and so no owner's."""
    return dict(message.get("sender_chat") or message["from"])


def _lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))
