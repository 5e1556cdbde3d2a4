"""The child's work: neonize's events become reports, and requests become neonize's calls."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from neonize.aioze import events
from neonize.aioze.client import NewAClient
from neonize.proto.Neonize_pb2 import UndecryptableMessage
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message
from neonize.utils.enum import Presence

from symbiote.channels.whatsapp import ids
from symbiote.channels.whatsapp.account import Account, written
from symbiote.channels.whatsapp.client import Client
from symbiote.channels.whatsapp.hearing import hear, withheld
from symbiote.channels.whatsapp.hold import EXPLANATION, Hold
from symbiote.channels.whatsapp.refusals import LOGIN_CURE, MAY_NOT_START, REFUSED, TOO_FAST, down, ending, link_failure
from symbiote.channels.whatsapp.sending import Sender
from symbiote.channels.whatsapp.wire import SPOOL, Link, Report, Request, Result, Setup
from symbiote.config.files import replace_file
from symbiote.core.channels import ChannelStatus, Undeliverable
from symbiote.core.errors import SymbioteError

QR_SECONDS = 65
"""WhatsApp's first code lasts a minute and the later ones less."""
EXPIRED = Link(status=ChannelStatus("connecting", "Asking for a new QR code."), end="expired")
QUIET_SECONDS = 300
Connect = Callable[[NewAClient], Awaitable[None]]


class Bridge:
    def __init__(self, setup: Setup, report: Callable[[Report], None], spooling: threading.Lock) -> None:
        self._setup, self._report, self._spooling = setup, report, spooling
        self._loop = asyncio.get_running_loop()
        self._account = Account(setup)
        self._hold = Hold(setup.folder)
        self._client = Client(setup.name, lambda step: self._loop.call_soon_threadsafe(self._link_step, step))
        self._sender = Sender(self._client, self._account)
        self._expiry: asyncio.TimerHandle | None = None
        """Ends the state that was told last: a QR code, or a hold."""
        self._quiet_until = 0.0

    async def run(self, connect: Connect) -> None:
        on = self._client.event
        on.qr(self._qr)
        on(events.MessageEv)(self._message)
        on(UndecryptableMessage)(self._undecryptable)
        on(events.ConnectedEv)(self._connected)
        on(events.PairStatusEv)(self._paired)
        for kind in (
            events.DisconnectedEv,
            events.KeepAliveTimeoutEv,
            events.LoggedOutEv,
            events.StreamReplacedEv,
            events.ClientOutdatedEv,
            events.TemporaryBanEv,
            events.ConnectFailureEv,
        ):
            on(kind)(self._trouble)
        on(events.KeepAliveRestoredEv)(self._connected)
        try:
            await connect(self._client)
        except Exception as error:
            self._tell(down(f"Cannot reach WhatsApp: {error}. Check this machine's network."))
        else:
            self._tell(down("The connection to WhatsApp ended."))

    async def serve(self, request: Request) -> None:
        chat = ""
        try:
            if typed := request.send.chat.id if request.send else request.act and request.act.chat_id:
                chat = ids.written(*ids.address(typed))
            if chat and not self._hold.allows(chat, established=self._account.has_talked(chat)):
                raise Undeliverable(EXPLANATION)
            if chat and self._loop.time() < self._quiet_until:
                result = Result(error="WhatsApp asked for fewer messages, so sending pauses for a few minutes.")
            else:
                result = await self._do(request)
        except SymbioteError as error:
            result = Result(error=str(error), lasting=True)
        except Exception as error:
            result = self._failure(str(error), chat)
        result.number = request.number
        self._report(Report(result=result))

    def _failure(self, error: str, chat: str) -> Result:
        if chat and MAY_NOT_START.search(error):
            self._hold.note_refused(chat)
            self._tell_connected(notice=f"A WhatsApp message to {chat} was not sent. {EXPLANATION}")
            return Result(error=EXPLANATION, lasting=True)
        if TOO_FAST.search(error):
            self._quiet_until = self._loop.time() + QUIET_SECONDS
        return Result(error=f"WhatsApp: {error}", lasting=bool(REFUSED.search(error)))

    async def _do(self, request: Request) -> Result:
        if request.send:
            return Result(text=await self._sender.send(request.send))
        if request.act:
            return Result(text=await self._sender.act(request.act))
        if request.download:
            data = await self._client.download_any(Message.FromString(request.download.pointer))
            if len(data) > request.download.size > 0:
                raise Undeliverable("The file is larger than its sender declared.")
            return Result(data=data)
        if request.pair:
            return Result(text=await self._client.PairPhone(request.pair, show_push_notification=True))
        return Result(groups=await self._groups())

    async def _groups(self) -> dict[str, str]:
        self._account.titles = {
            written(each.JID): each.GroupName.Name for each in await self._client.get_joined_groups()
        }
        return self._account.titles

    def _undecryptable(self, client: NewAClient, event: Any) -> Coroutine[None, None, None]:
        return self._message(client, message) if (message := withheld(event)) else asyncio.sleep(0)

    def _message(self, _: NewAClient, event: Any) -> Coroutine[None, None, None]:
        """Not a coroutine, so it runs in the library's thread and holds it until the message is on disk."""
        with self._spooling:
            asyncio.run_coroutine_threadsafe(self._spool(event), self._loop).result()
        return asyncio.sleep(0)

    async def _spool(self, event: Any) -> None:
        if not self._account.ids:  # Waiting messages can come before the word that we are connected.
            await self._identify()
        if heard := await hear(self._client, self._account, event):
            self._hold.note_heard(heard.chat_id)
            with suppress(OSError):  # On a full disk, the daemon still gets it.
                replace_file(self._setup.folder / SPOOL / heard.file, heard.encode())
            self._report(Report(heard=heard))

    async def _identify(self) -> None:
        self._account.device = await self._client.get_me()
        if not self._account.linked_at:
            self._account.link()

    async def _qr(self, _: NewAClient, code: bytes) -> None:
        self._tell(Link(status=ChannelStatus("linking", f"No phone is linked. {LOGIN_CURE}"), qr=code.decode()))
        self._expiry = self._loop.call_later(QR_SECONDS, self._tell, EXPIRED)

    def _link_step(self, step: str) -> None:
        if step != "success":
            self._tell(EXPIRED if step == "timeout" else link_failure(step))

    async def _paired(self, _: NewAClient, event: Any) -> None:
        if event.Status != event.SUCCESS:
            self._tell(link_failure(event.Error))
            return
        self._account.link()
        self._tell(Link(status=ChannelStatus("connecting", "Linked.")))

    async def _connected(self, *_: object) -> None:
        await self._identify()
        self._tell_connected()
        # Typing shows only while online, but being online would silence the owner's own phone.
        if not self._account.is_owners:
            await self._client.send_presence(Presence.AVAILABLE)
        if self._setup.roster.groups and not self._account.titles:
            await self._groups()

    def _tell_connected(self, notice: str = "") -> None:
        account, own, held = self._account, self._account.is_owners, self._hold.seconds_left
        detail = f"+{account.device.JID.User}, " + ("the owner's own number" if own else "a separate number")
        status = ChannelStatus("connected", f"{detail}. {EXPLANATION}" if held else detail, impaired=bool(held))
        self._tell(Link(status=status, owner_ids=account.ids if own else (), notice=notice, refused=self._hold.refused))
        if held:
            self._expiry = self._loop.call_later(held, self._tell_connected)

    async def _trouble(self, _: NewAClient, event: Any) -> None:
        if link := ending(event):
            self._tell(link)
        elif self._account.ids:
            self._tell(Link(status=ChannelStatus("connecting", "The connection was lost. Reconnecting.")))

    def _tell(self, link: Link) -> None:
        if self._expiry:
            self._expiry.cancel()
        self._report(Report(link=link))
