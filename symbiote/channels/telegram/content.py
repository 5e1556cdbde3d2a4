"""What a Telegram message holds: its words and its file."""

import mimetypes
from functools import partial

from symbiote.channels.telegram.api import BotApi, Json
from symbiote.core.channels import Attachment

FILES = {
    "photo": "image/jpeg",
    "voice": "audio/ogg",
    "video_note": "video/mp4",
    "animation": "video/mp4",
    "video": "video/mp4",
    "audio": "audio/mpeg",
    "document": "application/octet-stream",
}
"""Each kind, with its type if none is given."""


def read(message: Json, me: Json) -> tuple[str, bool]:
    """The text, with the addresses of its links and without the bot's name; and whether it named the bot."""
    units = (message.get("text") or message.get("caption", "")).encode("utf-16-le", "replace")
    entities, handle = message.get("entities") or message.get("caption_entities", []), f"@{me['username']}".lower()
    edits, named = [], False
    for entity in entities:
        # Offsets count UTF-16 units.
        start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
        kind, words = entity["type"], units[start:end].decode("utf-16-le", "replace").lower()
        if kind == "text_link":
            edits.append((end, end, f" ({entity['url']})"))
        elif (kind == "mention" and words == handle) or (kind == "text_mention" and entity["user"]["id"] == me["id"]):
            edits.append((start, end, ""))
            named = True
        elif kind == "bot_command" and words.endswith(handle):
            edits.append((end - 2 * len(handle), end, ""))
            named = True
    for start, end, new in sorted(edits, reverse=True):
        units = units[:start] + new.encode("utf-16-le", "replace") + units[end:]
    return units.decode("utf-16-le", "replace").strip(), named


def describe(message: Json) -> tuple[str, str]:
    """For what is neither text nor file: a label, and the words in it, which somebody else may have written."""
    match message:
        case {"sticker": sticker}:
            return f"[sticker: {sticker.get('emoji', 'no emoji')}]", ""
        case {"location": place}:
            venue = message.get("venue", {})
            words = _joined(venue.get("title"), venue.get("address"))
            return f"[location: {place['latitude']}, {place['longitude']}]", words
        case {"contact": card}:
            return "[shared a contact]", _joined(card["first_name"], card.get("last_name"), card["phone_number"])
        case {"poll": poll}:
            return "[shared a poll]", f"{poll['question']} {' / '.join(each['text'] for each in poll['options'])}"
        case {"checklist": checklist}:
            return "[shared a checklist]", _joined(checklist["title"], *(each["text"] for each in checklist["tasks"]))
        case {"dice": dice}:
            return f"[threw {dice['emoji']}: {dice['value']}]", ""
    unread = next((kind for kind in ("story", "game", "paid_media", "rich_message") if kind in message), "")
    return f"[sent what cannot be read here: {unread.replace('_', ' ')}]" if unread else "", ""


def attachment(message: Json, api: BotApi, *, own: bool) -> Attachment | None:
    """Only the sender's `own` speech is a voice note, since its transcript counts as their words."""
    kind = next((each for each in FILES if message.get(each)), None)
    if not kind:
        return None
    file = max(message[kind], key=lambda size: size["width"]) if kind == "photo" else message[kind]
    mime = file.get("mime_type", FILES[kind])
    return Attachment(
        name=file.get("file_name") or kind + (mimetypes.guess_extension(mime) or ""),
        mime=mime,
        size=file.get("file_size", 0),
        download=partial(api.download, file["file_id"]),
        voice=own and kind in ("voice", "video_note"),
    )


def _joined(*words: str | None) -> str:
    return ", ".join(filter(None, words))
