"""Web Push: tells the devices that asked for it of the notices that no page has shown."""

import asyncio
import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import aiohttp

from symbiote.api.camel import dumps
from symbiote.api.unread import Notice, Notices, Unread
from symbiote.config.load import Config
from symbiote.core.errors import Invalid, StorageError
from symbiote.core.tools import ToolError
from symbiote.security.dialer import Dialer
from symbiote.security.people import People, token_id
from symbiote.storage.interface import Row, Storage
from symbiote.tools.fetch import GuardedConnector

log = logging.getLogger(__name__)

GRACE_SECONDS = 4
"""How long an open page has to say that it has shown a notice."""
TIME_TO_LIVE = 86400
RETRY_SECONDS = (5, 60, 600)
MOST_DEVICES = 10


@dataclass
class VapidKey(Row, name="vapid"):
    private: str
    public: str
    for_browsers: str


@dataclass
class Subscription(Row, name="push subscription"):
    """The key is the endpoint's hash, since a browser has one whoever is signed in."""

    endpoint: str
    p256dh: str
    auth: str
    audience: str
    agent: str
    token_id: str
    device: str


def key_of(endpoint: str) -> str:
    return hashlib.sha256(endpoint.encode()).hexdigest()[:16]


class Push:
    def __init__(self, config: Config, notices: Notices, people: People, dialer: Dialer, storage: Storage) -> None:
        self._config, self._notices, self._people, self._dialer = config, notices, people, dialer
        self._table = storage.table("push")

    async def key(self) -> VapidKey:
        if not self._table.rows(VapidKey):
            made = await asyncio.to_thread(_new_key)
            if not self._table.rows(VapidKey):
                self._table.put(made)
                await self._table.sync()
        return self._table.rows(VapidKey)["key"]

    async def subscribe(self, new: Subscription) -> None:
        try:
            host = self._dialer.guard.check_url(new.endpoint)
            if not (new.endpoint.startswith("https://") or self._dialer.guard.is_listed(host)):
                raise Invalid("endpoint: a push service's address starts with https://.")
            await asyncio.to_thread(self._sealed, await self.key(), new, "")
        except ToolError as error:
            raise Invalid(f"endpoint: {error}") from None
        except ValueError:
            raise Invalid("The endpoint and keys are not those of a browser's push subscription.") from None
        others = [row for row in self._subscriptions() if row.audience == new.audience and row.key != new.key]
        surplus = others[: 1 - MOST_DEVICES]
        self._remove(lambda row: row.key != new.key and (row.device == new.device or row in surplus))
        self._table.put(new)
        await self._table.sync()

    def unsubscribe(self, device_or_token: str) -> None:
        self._remove(lambda row: device_or_token in (row.device, row.token_id))

    async def run(self) -> None:
        begun = set[str]()
        async with asyncio.TaskGroup() as group:
            with self._notices.watch() as changes:
                while True:
                    waiting = {key for key, row in self._notices.rows.items() if row.to_push}
                    for key in waiting - begun:
                        group.create_task(self._announce(key))
                    begun = waiting
                    if not await anext(changes, None):
                        return

    async def _announce(self, key: str) -> None:
        while True:
            await asyncio.sleep(GRACE_SECONDS)
            if not ((row := self._notices.rows.get(key)) and row.to_push):
                return
            with suppress(StorageError):  # It waits for the storage to come back.
                devices = [each for each in self._subscriptions() if each.audience == row.audience]
                self._notices.mark_pushed(row)
                break
        try:
            await asyncio.gather(*(self._deliver(row, each) for each in devices if each.agent in ("", row.agent)))
        except StorageError as error:
            log.warning("A push was cut short: %s", error)

    async def _stored(self) -> None:
        while True:
            with suppress(StorageError):
                return await self._notices.sync()
            await asyncio.sleep(GRACE_SECONDS)

    async def _deliver(self, row: Unread, to: Subscription) -> None:
        for wait in 0, *RETRY_SECONDS:
            await asyncio.sleep(wait)
            await self._stored()  # Or the daemon that takes over would push it again.
            # Meanwhile it may have been read or forgotten, or the device signed out.
            notices = await self._notices.worded([row])
            subscribed = any((it.key, it.audience) == (to.key, to.audience) for it in self._subscriptions())
            if not (notices and row.key in self._notices.rows and subscribed):
                return
            try:
                status = await self._post(to, notices[0])
            except (ToolError, aiohttp.ClientError, OSError) as error:  # Only ours are sure not to quote the endpoint.
                cause = str(error) if isinstance(error, ToolError) else type(error).__name__
                log.warning("A push to %s failed: %s", urlsplit(to.endpoint).hostname, cause)
                continue
            if status in (404, 410):
                self._remove(lambda each: each.key == to.key)
            elif status >= 300:
                log.warning("The push service %s answered with HTTP %s.", urlsplit(to.endpoint).hostname, status)
            if status != 429 and status < 500:
                return

    async def _post(self, to: Subscription, notice: Notice) -> int:
        self._dialer.guard.check_url(to.endpoint)
        body, headers = await asyncio.to_thread(self._sealed, await self.key(), to, dumps(notice))
        timeout = aiohttp.ClientTimeout(total=30)
        async with (
            aiohttp.ClientSession(connector=GuardedConnector(self._dialer), timeout=timeout) as session,
            session.post(to.endpoint, data=body, headers=headers, allow_redirects=False) as response,
        ):
            return response.status

    def _sealed(self, key: VapidKey, to: Subscription, text: str) -> tuple[bytes, dict[str, str]]:
        from webpush import WebPush
        from webpush.types import WebPushSubscription

        contact = f"symbiote@{urlsplit(self._config.settings.public_url or '').hostname or 'example.com'}"
        sender = WebPush(key.private.encode(), key.public.encode(), contact, ttl=TIME_TO_LIVE)
        target = {"endpoint": to.endpoint, "keys": {"p256dh": to.p256dh, "auth": to.auth}}
        message = sender.get(text, WebPushSubscription.model_validate(target))
        return message.encrypted, {name: str(value) for name, value in message.headers.items()} | {"Urgency": "high"}

    def _subscriptions(self) -> list[Subscription]:
        """Less those whose token has expired or been replaced."""
        valid = {token_id(self._config.token), *self._people.tokens()}
        self._remove(lambda row: row.token_id not in valid)
        return list(self._table.rows(Subscription).values())

    def _remove(self, goes: Callable[[Subscription], bool]) -> None:
        if keys := [key for key, row in self._table.rows(Subscription).items() if goes(row)]:
            self._table.remove(Subscription, *keys)
            self._table.tidy()


def _new_key() -> VapidKey:
    from webpush.vapid import VAPID

    private, public, for_browsers = VAPID.generate_keys()
    return VapidKey("key", private.decode(), public.decode(), for_browsers)
