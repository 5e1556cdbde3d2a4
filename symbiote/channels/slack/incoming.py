"""A Slack message as plain text and attachments."""

import re
from contextlib import suppress
from functools import partial

from symbiote.channels.bang import as_command
from symbiote.channels.slack.api import Api, Refused
from symbiote.channels.slack.directory import Directory
from symbiote.channels.slack.places import Json, Place
from symbiote.core.channels import FORWARDED, Attachment, Incoming

MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
MENTION = re.compile(r"<@(\w+)[|>]")
SPOKEN = (None, "file_share", "thread_broadcast", "me_message")
"""The subtypes of what a person writes. The others tell of edits, joins and the like."""
MOST_NAMES = 10


def is_from_person(message: Json, me: str) -> bool:
    by_bot = message.get("bot_id") or message.get("user") in (None, me, "USLACKBOT")
    return not by_bot and message.get("subtype") in SPOKEN


class Translator:
    def __init__(self, api: Api, directory: Directory) -> None:
        self._api, self._directory = api, directory

    async def translate(self, place: Place, message: Json, *, opens_thread: bool) -> Incoming | None:
        """The first message that is heard in a thread quotes what the thread is about."""
        me, user = self._api.me, message["user"]
        # Slack's "attachments" are forwarded messages and previews, whose words are not the sender's.
        cards = message.get("attachments", [])
        quoted = [_card(each) for each in cards]
        if opens_thread and (root := await self._api.message(place, place.thread)):
            quoted = [root.get("text", ""), *map(_card, root.get("attachments", [])), *quoted]
        forwarded = [file for card in cards if card.get("is_share") for file in card.get("files", [])]
        attachments = []
        for file in (*message.get("files", []), *forwarded):
            if file.get("is_external"):
                quoted.append(f"{file.get('title', '')} {file.get('url_private', '')}")
            else:
                attachments.append(await self._attachment(file, "" if file in forwarded else user))
        text = as_command(await self._readable(message.get("text", "")))
        mentioned = me in MENTION.findall(message.get("text", ""))
        if not (text or attachments or any(quoted) or mentioned):
            return None
        return Incoming(
            id=message["ts"],
            chat=place.chat,
            user_ids=(user,),
            name=await self._directory.name(user),
            text=text or ("" if attachments else "[mentioned you]" if mentioned else FORWARDED),
            addressed=not place.group or mentioned or message.get("parent_user_id") == me,
            group_id=place.group,
            group_title=self._directory.titles.get(place.group, ""),
            quoted=await self._readable("\n".join(filter(None, quoted))),
            attachments=tuple(attachments),
        )

    async def _readable(self, text: str) -> str:
        others = [user for user in dict.fromkeys(MENTION.findall(text)) if user != self._api.me]
        names = {user: await self._directory.name(user) for user in others[:MOST_NAMES]}

        def plain(found: re.Match[str]) -> str:
            target, label = found[1], found[2]
            match target[0], target[1:]:
                case "@", user:
                    return "" if user == self._api.me else f"@{names.get(user) or user}"
                case "#", channel:
                    return f"#{label or self._directory.titles.get(channel) or channel}"
                case "!", special:
                    return label or f"@{special}"
            if not label or label == target:
                return target
            # Slack makes a link of a bare domain, address or number, with what was typed as its label.
            return label if target in (f"http://{label}", f"mailto:{label}", f"tel:{label}") else f"{label} ({target})"

        return MARKUP.sub(plain, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()

    async def _attachment(self, file: Json, speaker: str) -> Attachment:
        """Only a clip that the sender recorded counts as their words."""
        if file.get("file_access") == "check_file_info":  # as in channels shared with another company
            with suppress(Refused):
                file = (await self._api.call("files.info", file=file["id"]))["file"]
        return Attachment(
            name=file.get("name") or "file",
            mime=file.get("mimetype") or "application/octet-stream",
            size=file.get("size", 0),
            download=partial(self._api.download, file.get("url_private_download") or file.get("url_private", "")),
            voice=file.get("subtype") == "slack_audio" and file.get("user") == speaker,
        )


def _card(card: Json) -> str:
    fields = [f"{each.get('title', '')}: {each.get('value', '')}" for each in card.get("fields", [])]
    lines = [*(card.get(name) for name in ("author_name", "pretext", "title", "text")), *fields]
    return "\n".join(filter(None, lines)) or card.get("fallback", "")
