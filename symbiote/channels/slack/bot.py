"""One signed-in app: its connections, and what their envelopes mean."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from symbiote.channels.slack import actions
from symbiote.channels.slack.api import INVITE, Api
from symbiote.channels.slack.connection import Connection
from symbiote.channels.slack.directory import Directory
from symbiote.channels.slack.incoming import Translator, is_from_person
from symbiote.channels.slack.interactions import Interactions
from symbiote.channels.slack.ledger import Ledger
from symbiote.channels.slack.places import Json, Place
from symbiote.channels.slack.posts import Posts
from symbiote.channels.slack.reader import Reader
from symbiote.channels.slack.settings import SlackSettings
from symbiote.channels.slack.signs import Signs
from symbiote.core.backoff import Backoff
from symbiote.core.channels import Action, ChannelStatus, Inbox
from symbiote.core.errors import SymbioteError

log = logging.getLogger(__name__)
SWEEP_SECONDS = 30
ACKNOWLEDGE_SECONDS = 1.5
"""Slack gives an envelope three."""


class Bot:
    def __init__(self, api: Api, settings: SlackSettings, ledger: Ledger, inbox: Inbox) -> None:
        self._api, self._directory = api, Directory(api, settings.groups)
        translator = Translator(api, self._directory)
        self._reader = Reader(api, settings, ledger, translator, inbox)
        self._interactions = Interactions(api, self._directory, settings.owners, inbox)
        self.posts = Posts(api, ledger.sent)
        self.signs = Signs(api, ledger, self.posts, self._reader.latest)
        self.online = False
        self._sweep_due = asyncio.Event()
        self._tasks: set[asyncio.Task[bool]] = set()

    def report(self) -> ChannelStatus:
        if not self.online:
            return ChannelStatus("connecting")
        problems = [self._api.scope_problem]
        if self._directory.absent:
            problems.append(f"The app is not in channel {', '.join(sorted(self._directory.absent))}. {INVITE}")
        return ChannelStatus("connected", " ".join(problems).strip(), impaired=any(problems))

    async def act(self, action: Action) -> str:
        return await actions.do(self._api, action)

    async def serve(self, connected: Callable[[], None]) -> None:
        """Slack ends a connection every few hours, so an end is no failure."""

        async def receive(connection: Connection, envelope: Json) -> None:
            if envelope.get("type") == "hello":
                self._reader.new_connection()
                self.online = True
                connected()
                self._sweep_due.set()
            elif "envelope_id" in envelope and await self._take(envelope["type"], envelope["payload"]):
                with suppress(ConnectionError):  # Slack sends it again.
                    await connection.send_socket_mode_response({"envelope_id": envelope["envelope_id"]})

        await self._reader.begin()
        self._start(self._upkeep())
        backoff = Backoff(0.1, 60)
        try:
            while True:
                began = time.monotonic()
                await Connection(self._api, receive).serve()
                self.online = False
                if time.monotonic() - began > 60:
                    backoff.reset()
                await asyncio.sleep(backoff.next())
        finally:
            self.online = False
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _take(self, kind: str, payload: Json) -> bool:
        """Whether the envelope may be acknowledged: it is on disk, or of no concern."""
        event = payload.get("event", {})
        match kind, event.get("type"):
            case "events_api", "message" | "app_mention":
                return await self._take_message(event)
            case "events_api", "reaction_added":
                return await self._start(self._interactions.reaction(event))
            case "events_api", "channel_left" | "group_left":
                self._directory.left(event["channel"])
            case "interactive", _:
                if not await self._start(self._interactions.press(payload)):
                    return False
                self._start(self._interactions.remove_buttons(payload))
            case "slash_commands", _:
                return await self._start(self._interactions.slash_command(payload))
        return True

    async def _take_message(self, event: Json) -> bool:
        place = Place.of(event["channel"], event)
        # An edit that adds a mention comes as an app_mention.
        if "edited" in event or not (is_from_person(event, self._api.me) and self._directory.heeds(place)):
            return True
        handing = self._start(self._reader.live(place, event))
        await asyncio.wait([handing], timeout=ACKNOWLEDGE_SECONDS)
        if handing.done() and handing.result():
            return True
        return await self._reader.remember(place, event["ts"], handing)

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[bool]:
        """The work outlasts a connection, but not the bot. The task says whether it succeeded."""
        task = asyncio.create_task(_succeeds(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _upkeep(self) -> None:
        await self._sweep_due.wait()
        while True:
            self._sweep_due.clear()
            for step in (self._directory.check_groups, self.signs.tidy, self._reader.sweep):
                await _succeeds(step())
            with suppress(TimeoutError):
                async with asyncio.timeout(SWEEP_SECONDS):
                    await self._sweep_due.wait()


async def _succeeds(work: Coroutine[Any, Any, None]) -> bool:
    try:
        await work
    except Exception as error:
        log.warning("A request from or to Slack failed: %s", error, exc_info=not isinstance(error, SymbioteError))
        return False
    return True
