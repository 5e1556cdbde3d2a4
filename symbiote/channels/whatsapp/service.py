"""WhatsApp as the daemon sees it."""

import asyncio
import logging
import sys
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from pydantic import Field, ValidationError

from symbiote.channels import qr
from symbiote.channels.declaration import ChannelContext, ChannelSettings
from symbiote.channels.whatsapp import ids
from symbiote.channels.whatsapp.process import Child
from symbiote.channels.whatsapp.wire import LOGIN, SPOOL, Heard, Link, Media, Request, Result, Setup
from symbiote.core.channels import Action, Attachment, ChannelStatus, Inbox, Incoming, LinkState, Outgoing, Roster
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.people import Chat
from symbiote.security.children import python_module

log = logging.getLogger(__name__)

LINKED_ACCOUNT = "linked"
"""Stands for the owner's own linked account until the connection tells its ids, so that its work resumes at a start."""
STEPS = "On the phone, open WhatsApp > Linked devices > Link a device"
TYPING_SECONDS = 8
RETRY_SECONDS = 5
VIEW_ONCE = "I cannot open that: WhatsApp keeps view-once messages on the phone. Please send it as an ordinary message."


class WhatsAppSettings(ChannelSettings):
    command: list[str] = Field(default=[], description="Starts the child process, in place of the built-in one.")


class WhatsApp:
    def __init__(self, settings: WhatsAppSettings, context: ChannelContext) -> None:
        config = context.config
        try:
            owners = [form for each in settings.owners for form in ids.forms(each)]
            guests = [form for each in settings.guests for form in ids.forms(each)]
            roster = Roster(owners, guests, [ids.group(each) for each in settings.groups])
        except Invalid as error:
            raise Invalid(f"channels.whatsapp: {error}.") from None
        # The child keeps both the login and the spool, since it must save a message even when the daemon has died.
        folder = context.storage.local.kept("whatsapp")
        self._setup = Setup(folder=folder, name=config.settings.name, roster=roster)
        self._command = settings.command or python_module("symbiote.channels.whatsapp.child")
        self._proxies = config.proxies
        self._spool = self._setup.folder / SPOOL
        self._child: Child | None = None
        self._connected = asyncio.Event()
        self._owner_ids: tuple[str, ...] = (LINKED_ACCOUNT,)
        self._typing: dict[str, float] = {}
        self._tell_owner = context.tell_owner
        self._told: set[str] = set()
        self._not_before = 0.0
        self._link_failure = ""
        self.link = Link(status=ChannelStatus("connecting"))
        self.pairing_code = ""

    @property
    def roster(self) -> Roster:
        listed = self._setup.roster
        return Roster(list(dict.fromkeys([*self._owner_ids, *listed.owners])), listed.guests, listed.groups)

    def status(self) -> ChannelStatus:
        status = self.link.status
        if status.state == "linking" and self._link_failure:
            return replace(status, detail=f"{status.detail} The last try ended so: {self._link_failure}")
        return status

    async def run(self, inbox: Inbox) -> None:
        for folder in self._setup.folder, self._spool:
            folder.mkdir(mode=0o700, exist_ok=True)
        await asyncio.sleep(self._not_before - time.monotonic())
        while (last := await self._run_child(inbox)).end == "expired":
            pass
        self._not_before = time.monotonic() + last.pause
        if last.end == "unlinked":
            for file in self._setup.folder.glob(f"{LOGIN}*"):
                file.unlink()
        raise SymbioteError(last.status.detail)

    async def send(self, message: Outgoing) -> str:
        return (await self._ask(Request(send=message))).text

    async def act(self, action: Action) -> str:
        return (await self._ask(Request(act=action))).text

    async def working(self, chat: Chat, key: str, draft: str | None) -> None:
        now = time.monotonic()
        self._typing = {each: until for each, until in self._typing.items() if until > now and draft is not None}
        if key not in self._typing:
            self._typing[key] = now + TYPING_SECONDS
            with suppress(SymbioteError):
                await self.act(Action(kind="typing", chat_id=chat.id, value="off" if draft is None else ""))

    def link_state(self) -> LinkState:
        return LinkState(self.status(), self.link.qr, self.pairing_code)

    async def pair(self, phone: str) -> None:
        number = ids.person(phone)
        if not self._child or self.link.status.state != "linking":
            raise Invalid(f"WhatsApp is not waiting to be linked: it is {self.link.status.state}.")
        self.pairing_code = (await self._child.ask(Request(pair=number))).text

    async def groups(self) -> dict[str, str]:
        return (await self._ask(Request(groups=True))).groups

    async def _ask(self, request: Request) -> Result:
        if not self._child or not self._connected.is_set():
            raise SymbioteError(f"WhatsApp is not connected. {self.link.status.detail}".strip())
        return await self._child.ask(request)

    async def _run_child(self, inbox: Inbox) -> Link:
        """Returns the reason why the child ended."""
        last = Link(status=ChannelStatus("down", "WhatsApp's process ended. It will be started again."), end="failed")
        order: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        tasks: set[asyncio.Task[None]] = set()

        def take(heard: Heard) -> None:
            task = asyncio.create_task(self._hand_over(inbox, heard, order[heard.chat_id]))
            tasks.add(task)
            task.add_done_callback(tasks.discard)

        self._set(Link(status=ChannelStatus("connecting")))
        left = await asyncio.to_thread(self._left_over)
        async with Child.start(self._command, self._setup, self._proxies) as child:
            self._child = child
            try:
                for heard in left:
                    take(heard)
                async for report in child.reports():
                    if report.heard:
                        take(report.heard)
                    elif report.link and report.link.end:
                        last = report.link
                        break
                    elif report.link:
                        self._set(report.link)
                        if report.link.qr and sys.stdout and sys.stdout.isatty():
                            with suppress(OSError, UnicodeError):
                                print(await asyncio.to_thread(qr.for_terminal, report.link.qr, STEPS), flush=True)
            finally:
                # Before their downloads fail, so that those messages stay in the spool.
                for task in tasks:
                    task.cancel()
                self._child = None
                self._set(last)
                await asyncio.gather(*tasks, return_exceptions=True)
        return last

    def _set(self, link: Link) -> None:
        if self.link.status.state == "linking" and link.end == "failed" and link.pause:
            self._link_failure = link.status.detail
        if link.qr or (self.link.status.impaired and link.status.state == "connected" and not link.status.impaired):
            self._told.clear()  # A new link, or the end of a hold: the same trouble would be news again.
        self.link = link
        if link.notice and link.notice not in self._told:
            self._told.add(link.notice)
            self._tell_owner(link.notice, self._is_broken)
        if link.status.state != "linking":
            self.pairing_code = ""
        if link.status.state == "connected":
            self._owner_ids, self._link_failure = link.owner_ids, ""
            self._connected.set()
        else:
            self._connected.clear()

    def _is_broken(self, chat: Chat) -> bool:
        return chat.channel == "whatsapp" and (self.link.status.state != "connected" or chat.id in self.link.refused)

    def _left_over(self) -> list[Heard]:
        left = []
        for file in sorted(self._spool.iterdir(), key=lambda file: (file.suffix, file.name)):
            try:
                left.append(Heard.model_validate_json(file.read_bytes()))
                file.replace(self._spool / left[-1].file)  # The child may have died before it named the file.
            except ValidationError:
                log.warning("A half-written WhatsApp message was dropped from the spool.")
                file.unlink()
        return left

    async def _hand_over(self, inbox: Inbox, heard: Heard, order: asyncio.Lock) -> None:
        if heard.from_account:
            self._owner_ids = heard.user_ids
        async with order:
            while True:
                try:
                    admitted = await inbox(self._incoming(heard))
                    break
                except SymbioteError as error:
                    log.warning("A WhatsApp message waits: %s", error)
                    await asyncio.sleep(RETRY_SECONDS)
                except Exception:
                    log.exception("A WhatsApp message could not be taken in. It waits for the next start.")
                    return
            (self._spool / heard.file).unlink(missing_ok=True)
        if admitted and heard.wants_receipt:
            await self._connected.wait()
            with suppress(SymbioteError):
                await self.act(Action(kind="mark_read", chat_id=heard.chat_id, message_id=heard.id))

    def _incoming(self, heard: Heard) -> Incoming:
        return Incoming(
            # An id of its own, so that the content is still answered if the phone sends it after all.
            id=f"{heard.id}-withheld" if heard.view_once else heard.id,
            chat=Chat("whatsapp", heard.chat_id, heard.shared),
            user_ids=(*heard.user_ids, LINKED_ACCOUNT) if heard.from_account else heard.user_ids,
            name=heard.name,
            text=heard.text,
            addressed=heard.addressed,
            quoted=heard.quoted,
            attachments=(self._attachment(heard.media),) if heard.media else (),
            reaction=heard.reaction,
            unreadable=VIEW_ONCE if heard.view_once else "",
            group_title=heard.group_title,
        )

    def _attachment(self, media: Media) -> Attachment:
        async def download() -> bytes:
            await self._connected.wait()
            return (await self._ask(Request(download=media))).data

        return Attachment(name=media.name, mime=media.mime, size=media.size, download=download, voice=media.voice)
