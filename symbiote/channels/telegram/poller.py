"""Asks Telegram for updates, and hands them to the inbox."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from symbiote.channels.telegram.api import BotApi, Json, SecondPoller
from symbiote.channels.telegram.backlog import ALBUM_SECONDS, Backlog
from symbiote.channels.telegram.chats import Chats
from symbiote.channels.telegram.incoming import Translator
from symbiote.core.backoff import Backoff
from symbiote.core.channels import ChannelStatus, Inbox, Incoming
from symbiote.core.commands import COMMANDS
from symbiote.core.errors import SymbioteError
from symbiote.storage.interface import Table

log = logging.getLogger(__name__)

POLL_SECONDS = 25
FIRST_CONFLICT_PAUSE = 5
KINDS = ["message", "edited_message", "callback_query", "message_reaction", "my_chat_member"]
MENU = [{"command": name, "description": about} for name, about in COMMANDS.items()]


class Poller:
    def __init__(self, api: BotApi, chats: Chats, inbox: Inbox) -> None:
        self._api, self._chats, self._inbox = api, chats, inbox
        self._asides: set[asyncio.Task[None]] = set()
        self._has_menu: set[int] = set()
        self._problem: ChannelStatus | None = ChannelStatus("connecting")

    def status(self) -> ChannelStatus:
        return self._problem or self._chats.status()

    async def run(self, table: Table) -> None:
        me = await self._api.call("getMe")
        backlog = Backlog(table, Translator(self._api, self._chats, me), self._hand_over)
        roster = self._chats.roster
        self._aside(self._chats.check(self._api))
        self._aside(self._show_menu(*roster.owners, *roster.guests, *roster.groups))
        try:
            await backlog.resume()
            await self._poll(backlog)
        finally:
            for task in self._asides:
                task.cancel()
            await backlog.close()

    async def _poll(self, backlog: Backlog) -> None:
        outage, conflict = Backoff(0.5, 30, jitter=0.2), Backoff(FIRST_CONFLICT_PAUSE, 300, jitter=0.2)
        # An offset is used once and never stored: after a quiet week ids begin anywhere, and it would discard them.
        offset, seconds = None, 0
        while True:
            asked = time.monotonic()
            try:
                updates = await self._api.call("getUpdates", offset=offset, timeout=seconds, allowed_updates=KINDS)
                for update in updates:
                    self._note(update)
                await backlog.take(updates, asked)
            except SymbioteError as error:
                if self._problem != (problem := ChannelStatus("down", str(error))):
                    log.warning("telegram is down: %s", error)
                # A short poll always wins against another poller, so only a long one shows that it has gone.
                contested = isinstance(error, SecondPoller)
                self._problem, offset, seconds = problem, None, POLL_SECONDS if contested else 0
                await asyncio.sleep((conflict if contested else outage).next())
                continue
            outage.reset()
            if seconds == POLL_SECONDS and not updates:
                conflict.reset()
            self._problem, offset = None, updates[-1]["update_id"] + 1 if updates else None
            seconds = ALBUM_SECONDS if backlog.collecting else POLL_SECONDS

    def _note(self, update: Json) -> None:
        match update:
            case {"message": {"chat": {"id": int(old)}, "migrate_to_chat_id": int(new)}}:
                self._chats.move(old, new)
            case {"message": {"chat": {"id": int(new)}, "migrate_from_chat_id": int(old)}}:
                self._chats.move(old, new)
            case {"my_chat_member": {"chat": {"id": _, "type": "group" | "supergroup"}, "from": {"id": user}} as event}:
                if self._chats.admits(self._chats.chat_of(event), str(user)):
                    self._aside(self._chats.check(self._api))

    async def _hand_over(self, message: Incoming, update: Json) -> None:
        if not await self._inbox(message):
            return
        self._aside(self._show_menu(message.chat.id))
        if press := update.get("callback_query"):
            self._aside(self._api.call("answerCallbackQuery", callback_query_id=press["id"]))
            if message.user_ids[0] in self._chats.roster.owners:
                question = {"chat_id": press["message"]["chat"]["id"], "message_id": press["message"]["message_id"]}
                self._aside(self._api.call("editMessageReplyMarkup", **question))

    async def _show_menu(self, *chat_ids: str) -> None:
        """Chat by chat, so that a stranger sees none. Telegram takes it only for somebody who has written."""
        for chat_id in chat_ids:
            if (number := self._chats.address(chat_id)["chat_id"]) not in self._has_menu:
                with suppress(SymbioteError):
                    await self._api.call("setMyCommands", commands=MENU, scope={"type": "chat", "chat_id": number})
                    self._has_menu.add(number)

    def _aside(self, work: Coroutine[Any, Any, Any]) -> None:
        """Run what no message should wait for, and what may fail."""

        def ended(task: asyncio.Task[None]) -> None:
            self._asides.discard(task)
            if not task.cancelled() and task.exception():
                log.debug("A call to Telegram failed: %r", task.exception())

        self._asides.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)
