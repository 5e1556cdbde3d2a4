"""matrix-nio's client, which holds the rooms' state and does the encryption, with its failures as our errors."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import nio
from nio.store import SqliteStore

from symbiote.channels.matrix.api import Api, Json, path, refusal
from symbiote.channels.matrix.device import KEYS
from symbiote.core.channels import Undeliverable
from symbiote.core.errors import SymbioteError

log = logging.getLogger(__name__)
# It warns of each message that is not yet readable, and quotes whole events that do not fit its schemas.
logging.getLogger("nio").setLevel(logging.CRITICAL)

NOTHING = {"not_types": ["*"]}
FILTER = {
    "presence": NOTHING,
    "account_data": NOTHING,
    "room": {"ephemeral": NOTHING, "account_data": NOTHING, "timeline": {"limit": 20}},
}
POLL_SECONDS, FIRST_SYNC_SECONDS, SETTLE_SECONDS = 30, 180, 15


class Client:
    def __init__(self, api: Api, user: str, device: str, folder: Path) -> None:
        self.api, self.user = api, user
        config = nio.AsyncClientConfig(store=SqliteStore, store_name=KEYS, max_timeouts=0)
        self.nio = nio.AsyncClient(api.url, user, device, str(folder), config)
        self.nio.client_session = api.http
        self.nio.restore_login(user, device, api.token)
        self.rooms: dict[str, nio.MatrixRoom] = self.nio.rooms
        self._synced = asyncio.Condition()
        self._keys = asyncio.Lock()

    def close(self) -> None:
        self.nio.store.database.close()

    async def ask(self, request: Awaitable[Any]) -> Any:
        with self.api.reaching():
            answer = await request
        if isinstance(answer, nio.ErrorResponse):
            raise refusal(answer.transport_response.status, answer.message, soft_logout=answer.soft_logout)
        return answer

    async def sync(self, since: str, *, first: bool) -> nio.SyncResponse:
        """nio keeps the rooms' state only in memory, so the first call asks for all of it."""
        request = self.nio.sync(0 if first else POLL_SECONDS * 1000, FILTER, since or None, full_state=first or None)
        with self.api.reaching():
            async with asyncio.timeout(FIRST_SYNC_SECONDS):
                batch = await self.ask(request)
        for room in (*batch.rooms.leave, *batch.rooms.invite):
            if room not in batch.rooms.join:
                self.rooms.pop(room, None)
        if batch.device_key_count.signed_curve25519 == 0:  # nio takes a count of 0 for none, and would never refill
            self.nio.olm.uploaded_key_count = 0
        async with self._synced:
            self._synced.notify_all()
        return batch

    async def until(self, settled: Callable[[], bool]) -> None:
        """Wait for a sync to bring what the server is known to have."""
        try:
            async with asyncio.timeout(SETTLE_SECONDS), self._synced:
                await self._synced.wait_for(settled)
        except TimeoutError:
            raise SymbioteError("The room's members are not known yet.") from None

    async def tend_keys(self) -> None:
        """Publish keys for others to write to us with, and mend broken sessions."""
        async with self._keys:
            if self.nio.should_upload_keys:
                await self._upload_keys()
            if self.nio.should_claim_keys:
                await self.ask(self.nio.keys_claim(self.nio.get_users_for_key_claiming()))
            for message in list(self.nio.outgoing_to_device_messages):
                with suppress(Undeliverable):
                    await self.ask(self.nio.to_device(message))

    async def _upload_keys(self) -> None:
        """nio's own way saves keys after it has published them, so a crash would leave some that open nothing."""
        olm = self.nio.olm
        keys = olm.share_keys()
        olm.save_account()
        try:
            answer = await self.api.call("POST", path("keys", "upload"), keys)
        except Undeliverable as error:
            if "device_keys" in keys:
                raise
            log.warning("Matrix refused one-time keys, as it does after a restore. New ones are made: %s", error)
            olm.mark_keys_as_published()
        else:
            await self.nio.receive_response(nio.KeysUploadResponse.from_dict(answer))

    async def event(self, room: str, event_id: str) -> Json | None:
        """Decrypted if its key is here. None if it does not exist or may not be read."""
        with suppress(Undeliverable):
            return self.opened(room, await self.api.call("GET", path("rooms", room, "event", event_id)))
        return None

    def opened(self, room: str, event: Json) -> Json:
        parsed = nio.Event.parse_event(event | {"room_id": room})
        with suppress(nio.EncryptionError, ValueError):
            if isinstance(parsed, nio.MegolmEvent):
                return dict(self.nio.decrypt_event(parsed).source)
        return event

    async def send(self, room: str, kind: str, content: Json, tx_id: str, allowed: Callable[[], bool]) -> str:
        """`allowed` is asked at the last moment, and again if keys were shared meanwhile."""
        async with self._keys:
            if self.rooms[room].encrypted:
                await self._share_key(room, allowed)
            _insist(allowed)
            if self.rooms[room].encrypted:
                kind, content = self.nio.encrypt(room, kind, content)
        return str((await self.api.call("PUT", path("rooms", room, "send", kind, tx_id), content))["event_id"])

    async def _share_key(self, room: str, allowed: Callable[[], bool]) -> None:
        client = self.nio
        if not self.rooms[room].members_synced:
            await self.ask(client.joined_members(room))
        if client.should_query_keys:
            await self.ask(client.keys_query())
        while client.olm.should_share_group_session(room):
            if missing := client.get_missing_sessions(room):
                await self.ask(client.keys_claim(missing))
            _insist(allowed)
            members = list(self.rooms[room].users)
            devices = {(user, each.id) for user in members for each in client.device_store.active_user_devices(user)}
            devices -= {(user, each) for user, ids in client.get_missing_sessions(room).items() for each in ids}
            try:
                shared = await self.ask(client.share_group_session(room, ignore_unverified_devices=True))
            finally:
                client.sharing_session.pop(room, None)  # After some failures nio leaves it, and never shares again.
            if devices - shared.users_shared_with:  # nio passes over a request that failed.
                client.invalidate_outbound_session(room)
                raise SymbioteError("The room's key did not reach every device.")


def _insist(allowed: Callable[[], bool]) -> None:
    if not allowed():
        raise SymbioteError("The room's members have just changed.")
