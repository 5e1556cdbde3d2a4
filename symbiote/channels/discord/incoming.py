"""A Discord message as plain text and attachments."""

import mimetypes
import re
from dataclasses import dataclass

import discord

from symbiote.channels.discord.rest import Rest
from symbiote.core.channels import FORWARDED, Attachment, Incoming
from symbiote.core.people import Chat

MARKUP = re.compile(r"<(@[!&]?|#|a?:\w+:)([0-9]{1,20})>")


@dataclass(frozen=True)
class Place:
    """A DM, a listed channel, or a thread of one."""

    id: int
    group: str = ""

    @property
    def chat(self) -> Chat:
        return Chat("discord", str(self.id), shared=bool(self.group))


def translate(message: discord.Message, place: Place, me: int, rest: Rest) -> Incoming | None:
    if message.author.bot or message.author.id == me or message.is_system():
        return None
    replied = message.reference.resolved if message.reference else None
    replied = replied if isinstance(replied, discord.Message) else None
    quoted = [_text(replied, me)] if replied else []
    files = list(message.attachments)
    for forwarded in message.message_snapshots:
        quoted += [forwarded.content, *map(_embed, forwarded.embeds)]
        files += forwarded.attachments
    text = _text(message, me)
    mentioned = any(int(found[2]) in _ours(message, me) for found in MARKUP.finditer(message.content))
    if not (text or files or quoted or mentioned):
        return None
    group = message.guild.get_channel_or_thread(int(place.group)) if message.guild and place.group else None
    return Incoming(
        id=str(message.id),
        chat=place.chat,
        user_ids=(str(message.author.id),),
        name=message.author.display_name,
        text=text or ("" if files else "[mentioned you]" if mentioned else FORWARDED),
        addressed=not place.group or mentioned or bool(replied and replied.author.id == me),
        group_id=place.group,
        group_title=group.name if group else "",
        # A preview's words are a web page's, not the sender's.
        quoted="\n".join(
            filter(None, [*quoted, *map(_embed, [*(replied.embeds if replied else []), *message.embeds])])
        ),
        attachments=tuple(_attachment(each, message.flags.voice, rest) for each in files),
    )


def _ours(message: discord.Message, me: int) -> set[int]:
    """Discord's menu offers the bot's own role under the same name as the bot."""
    roles = message.guild.roles if message.guild else ()
    return {me, *(role.id for role in roles if role.tags and role.tags.bot_id == me)}


def _text(message: discord.Message, me: int) -> str:
    guild, ours = message.guild, _ours(message, me)

    def readable(found: re.Match[str]) -> str:
        kind, target = found[1], int(found[2])
        if kind.endswith(":"):
            return kind.removeprefix("a")
        if target in ours:
            return ""
        if kind == "#":
            channel = guild.get_channel_or_thread(target) if guild else None
            return f"#{channel.name if channel else target}"
        role = guild.get_role(target) if guild else None
        user = discord.utils.get(message.mentions, id=target)
        return f"@{user.display_name if user else role.name if role else target}"

    lines = [MARKUP.sub(readable, message.content), *(f"[sticker: {each.name}]" for each in message.stickers)]
    if message.poll:
        lines.append(f"[poll: {message.poll.question}] {' / '.join(each.text for each in message.poll.answers)}")
    return "\n".join(lines).strip()


def _embed(embed: discord.Embed) -> str:
    fields = [f"{field.name}: {field.value}" for field in embed.fields]
    return "\n".join(filter(None, [embed.title, embed.description, *fields, embed.footer.text]))


def _attachment(file: discord.Attachment, voice: bool, rest: Rest) -> Attachment:
    async def download() -> bytes:
        async with rest.guarded():
            return await file.read()

    mime = file.content_type or mimetypes.guess_type(file.filename)[0] or "application/octet-stream"
    return Attachment(name=file.filename, mime=mime.partition(";")[0], size=file.size, download=download, voice=voice)
