"""What the app writes: replies in parts, and files. Slack drops no duplicates, so a doubtful post is looked for."""

import asyncio
import hashlib
from collections import defaultdict
from contextlib import suppress

from symbiote.channels.bang import with_hint
from symbiote.channels.sent import SentParts
from symbiote.channels.slack.api import Api, Refused
from symbiote.channels.slack.interactions import buttons
from symbiote.channels.slack.ledger import timestamp
from symbiote.channels.slack.markup import SlackRenderer, section
from symbiote.channels.slack.places import Json, Place
from symbiote.channels.slack.settings import TIMESTAMP
from symbiote.core.channels import File, Outgoing, Undeliverable

# Slack fetches a link to preview it, which would let a fooled model leak data in the address.
QUIET = {"unfurl_links": False, "unfurl_media": False, "link_names": False}
CLOCK_ERROR = 600
"""How far Slack's clock may be behind this machine's, in seconds."""


class Posts:
    def __init__(self, api: Api, sent: SentParts) -> None:
        self._api, self._sent = api, sent
        self._writing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def send(self, message: Outgoing) -> str:
        texts = await asyncio.to_thread(SlackRenderer().parts, with_hint(message.text))
        bodies: list[Json] = [{"text": text} for text in texts]
        if not (bodies or message.files):
            raise Undeliverable("Slack takes no empty message.")
        if bodies and message.approval:
            bodies[-1]["blocks"] = [section(bodies[-1]["text"]), buttons(message)]
        async with self._writing[message.chat.id]:
            place = await self._api.place(message.chat.id)
            if not place.thread and TIMESTAMP.fullmatch(message.reply_to):
                place = Place(place.channel, message.reply_to)
            ids = [await self.post(place, f"{message.id} {n}", body) for n, body in enumerate(bodies)]
            ids += [await self._share(place, f"{message.id} file {n}", file) for n, file in enumerate(message.files)]
        return ids[0]

    async def post(self, place: Place, name: str, body: Json) -> str:
        """Post once under this name, however often it is called."""
        if ts := await self.find(place, name):
            return ts
        key = _key(place, name)
        if not self._sent.get(key, "tried"):
            await self._sent.add(key, "tried", timestamp(CLOCK_ERROR))
        where = {"channel": place.channel, "thread_ts": place.thread, "metadata": _metadata(key)}
        ts = (await self._api.call("chat.postMessage", **where, **body, **QUIET))["ts"]
        await self._sent.add(key, "posted", ts)
        return str(ts)

    async def find(self, place: Place, name: str) -> str | None:
        """The id of the post of this name. Slack is asked only if an attempt has no known outcome."""
        key = _key(place, name)
        if (ts := self._sent.get(key, "posted")) or not (since := self._sent.get(key, "tried")):
            return ts
        with suppress(Refused):  # An app that may not read must still be able to answer.
            async for page in self._api.pages(place, oldest=since, include_all_metadata=True):
                for message in page:
                    if message.get("user") == self._api.me and message.get("metadata") == _metadata(key):
                        await self._sent.add(key, "posted", message["ts"])
                        return str(message["ts"])
        return None

    async def _share(self, place: Place, name: str, file: File) -> str:
        """An upload can be completed only once, so completing the same one again cannot post it twice."""
        key = _key(place, name)
        if shared := self._sent.get(key, "posted"):
            return shared
        upload = self._sent.get(key, "tried")
        if not (upload and await self._finish_earlier(place, upload)):
            upload = await self._api.upload(file.name, file.data)
            await self._sent.add(key, "tried", upload)
            await self._complete(place, upload)
        await self._sent.add(key, "posted", upload)
        return upload

    async def _finish_earlier(self, place: Place, upload: str) -> bool:
        """False if Slack has discarded it."""
        with suppress(Refused):
            await self._complete(place, upload)
            return True
        with suppress(Refused):
            return bool((await self._api.call("files.info", file=upload))["file"].get("shares"))
        return False

    async def _complete(self, place: Place, upload: str) -> None:
        where = {"channel_id": place.channel, "thread_ts": place.thread}
        await self._api.call("files.completeUploadExternal", files=[{"id": upload}], **where)


def _key(place: Place, name: str) -> str:
    return hashlib.sha256(f"{place.id} {name}".encode()).hexdigest()[:20]


def _metadata(key: str) -> Json:
    return {"event_type": "symbiote_post", "event_payload": {"key": key}}
