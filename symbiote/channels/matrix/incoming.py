"""A Matrix event as plain text and attachments."""

import asyncio
import html
import mimetypes
import re
from contextlib import suppress
from urllib.parse import unquote

from nio.crypto.attachments import decrypt_attachment

from symbiote.channels.bang import as_command
from symbiote.channels.matrix.api import Api
from symbiote.channels.matrix.client import Client
from symbiote.channels.matrix.events import Content, Event, Info, parse
from symbiote.channels.matrix.settings import Place
from symbiote.core.channels import LARGEST_FILE, Attachment, Incoming
from symbiote.core.errors import Invalid, SymbioteError

MEDIA = ("m.image", "m.file", "m.audio", "m.video")
ADDRESS = re.compile(r"mxc://(\w[\w.:-]*|\[[0-9a-fA-F:]+\](?::\d+)?)/([\w-]+)", re.ASCII)
FALLBACK = re.compile(r"> (?:\* )?<@.*\n(?:>.*\n)*\n?")
PILL = re.compile(r"""<a href=["']https://matrix\.to/#/([^"'?<>]++)[^<>]*+>([^<]*)</a>""")


async def translate(client: Client, event: Event, place: Place, name: str) -> Incoming | None:
    content, me, room = event.content, client.user, client.rooms[place.room]
    reaction = event.type == "m.reaction"
    target = None
    if target_id := event.relation.event_id if reaction else event.replies_to:
        with suppress(SymbioteError):  # A message is worth more than its quote.
            target = parse(await client.event(place.room, target_id))
    about_ours = bool(target and target.sender == me)
    if reaction:
        if not (target and about_ours):
            return None
        place = Place(place.room, place.person, target.thread)
    text, fallback = _text(event)
    names = _our_names(content, me, room.user_name(me))
    for each in names:
        text = re.sub(rf"^@?{re.escape(each)}(?!\w)[:,]?\s*", "", text, count=1)
    files = (_attachment(client.api, content),) if content.msgtype in MEDIA else ()
    if not (text or files or names):
        return None
    return Incoming(
        id=event.event_id,
        chat=place.chat,
        user_ids=(event.sender,),
        name=name,
        text=as_command(text) or ("" if files else "[mentioned you]"),
        addressed=bool(place.person or names or about_ours),
        group_id=place.group,
        group_title="" if place.person else room.name or "",
        quoted="" if reaction else (target and (_text(target)[0] or target.content.body)) or fallback,
        attachments=files,
        reaction=reaction,
    )


def _text(event: Event) -> tuple[str, str]:
    """The sender's own words, and the quote that older clients put before a reply."""
    content, body, quote = event.content, event.content.body, ""
    if event.relation.reply.event_id and (fallback := FALLBACK.match(body)):
        body = body[fallback.end() :]
        quote = re.sub(r"^> ?", "", fallback[0], flags=re.M).strip() if event.replies_to else ""
    if event.type == "m.reaction":
        body = f"[reacted with {event.relation.key}]"
    elif event.type == "m.sticker":
        body = f"[sticker: {body}]"
    elif content.msgtype == "m.location":
        body = f"[location: {content.geo_uri}] {body}"
    elif content.msgtype in MEDIA and content.filename in (None, body):  # The body is then the name, not a caption.
        body = ""
    return body.strip(), quote


def _our_names(content: Content, me: str, shown: str | None) -> list[str]:
    """How the agent may be written in a message that mentions it. Empty if it does not."""
    own_words = (content.formatted_body or "").rpartition("</mx-reply>")[2]
    pills = [html.unescape(label) for target, label in PILL.findall(own_words) if unquote(target) == me]
    listed = bool(content.mentions and me in content.mentions.user_ids)
    typed = re.match(rf"{re.escape(me)}(?![\w.-])", content.body)
    return list(filter(None, dict.fromkeys([me, *pills[:10], shown]))) if pills or listed or typed else []


def _attachment(api: Api, content: Content) -> Attachment:
    name, info, sealed = content.filename or content.body, content.info or Info(), content.file

    async def download() -> bytes:
        address = ADDRESS.fullmatch(sealed["url"] if sealed else content.url or "")
        if not address:
            raise Invalid("The file has no address on a Matrix server.")
        data = await api.download(address[1], address[2], LARGEST_FILE)
        if not sealed or len(data) > LARGEST_FILE:
            return data
        keys = (sealed["key"]["k"], sealed["hashes"]["sha256"], sealed["iv"])
        return bytes(await asyncio.to_thread(decrypt_attachment, data, *keys))

    mime = info.mimetype or mimetypes.guess_type(name)[0] or "application/octet-stream"
    voice = content.msgtype == "m.audio" and content.voice is not None
    return Attachment(name=name, mime=mime.partition(";")[0], size=info.size or 0, download=download, voice=voice)
