"""The child's work: neonize's events become reports, and requests become neonize's calls."""

import asyncio
import re
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, Literal

from neonize.aioze import events
from neonize.aioze.client import NewAClient
from neonize.proto.Neonize_pb2 import ConnectFailureReason
from neonize.proto.waCompanionReg.WAWebProtobufsCompanionReg_pb2 import DeviceProps
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message
from neonize.utils.enum import Presence

from symbiote.channels.whatsapp.account import Account, written
from symbiote.channels.whatsapp.hearing import hear
from symbiote.channels.whatsapp.sending import Sender
from symbiote.channels.whatsapp.wire import LOGIN, SPOOL, Link, Report, Request, Result, Setup
from symbiote.config.files import replace_file
from symbiote.core.channels import ChannelStatus, Undeliverable
from symbiote.core.errors import SymbioteError

QR_SECONDS = 65
"""WhatsApp's first code lasts a minute and the later ones less. neonize does not say when they have run out."""
LOGIN_CURE = "Run `symbiote login whatsapp`."
OUTDATED = "WhatsApp refuses this client as outdated. Upgrade Symbiote, or run: pip install --upgrade neonize"
REFUSED = re.compile(r"error 40[0-4]\b|not participating|group does not exist|no LID found|unknown server")
Connect = Callable[[NewAClient], Awaitable[None]]


class Bridge:
    def __init__(self, setup: Setup, report: Callable[[Report], None], spooling: threading.Lock) -> None:
        self._setup, self._report, self._spooling = setup, report, spooling
        self._loop = asyncio.get_running_loop()
        self._account = Account(setup)
        # A bare name, since the child runs in its folder and neonize puts the name into a URL unescaped.
        self._client = NewAClient(LOGIN, props=DeviceProps(os=setup.name, platformType=DeviceProps.CHROME))
        self._sender = Sender(self._client, self._account)
        self._expiry: asyncio.TimerHandle | None = None
        self._banned = False

    async def run(self, connect: Connect) -> None:
        on = self._client.event
        on.qr(self._qr)
        on(events.MessageEv)(self._message)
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
            self._end(f"Cannot reach WhatsApp: {error}. Check this machine's network.")
        else:
            self._end("The connection to WhatsApp ended.")

    async def serve(self, request: Request) -> None:
        try:
            result = await self._do(request)
        except SymbioteError as error:
            result = Result(error=str(error), lasting=True)
        except Exception as error:
            result = Result(error=f"WhatsApp: {error!s}", lasting=bool(REFUSED.search(str(error))))
        result.number = request.number
        self._report(Report(result=result))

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
        return Result(
            groups={written(each.JID): each.GroupName.Name for each in await self._client.get_joined_groups()}
        )

    def _message(self, _: NewAClient, event: Any) -> Coroutine[None, None, None]:
        """Not a coroutine, so it runs in the library's thread and holds it until the message is on disk."""
        with self._spooling:
            asyncio.run_coroutine_threadsafe(self._spool(event), self._loop).result()
        return asyncio.sleep(0)

    async def _spool(self, event: Any) -> None:
        if not self._account.ids:  # Waiting messages can come before the word that we are connected.
            await self._identify()
        if heard := await hear(self._client, self._account, event):
            with suppress(OSError):  # On a full disk, the daemon still gets it.
                replace_file(self._setup.folder / SPOOL / heard.file, heard.encode())
            self._report(Report(heard=heard))

    async def _identify(self) -> None:
        self._account.device = await self._client.get_me()
        if not self._account.linked_at:
            self._account.link()

    async def _qr(self, _: NewAClient, code: bytes) -> None:
        self._tell(Link(status=ChannelStatus("linking", f"No phone is linked. {LOGIN_CURE}"), qr=code.decode()))
        fresh = Link(status=ChannelStatus("connecting", "Asking for a new QR code."), end="expired")
        self._expiry = self._loop.call_later(QR_SECONDS, self._tell, fresh)

    async def _paired(self, _: NewAClient, event: Any) -> None:
        if event.Status != event.SUCCESS:
            self._end(f"Linking failed: {event.Error}. {LOGIN_CURE}")
            return
        self._account.link()
        self._tell(Link(status=ChannelStatus("connecting", "Linked.")))

    async def _connected(self, *_: object) -> None:
        await self._identify()
        account, own = self._account, self._account.is_owners
        detail = f"+{account.device.JID.User}, " + ("the owner's own number" if own else "a separate number")
        self._tell(Link(status=ChannelStatus("connected", detail), owner_ids=account.ids if own else ()))
        if not own:  # Typing shows only while online, but being online would silence the owner's own phone.
            await self._client.send_presence(Presence.AVAILABLE)

    async def _trouble(self, _: NewAClient, event: Any) -> None:
        if isinstance(event, events.LoggedOutEv):
            self._end(f"WhatsApp logged this device out. {LOGIN_CURE}", "unlinked")
        elif isinstance(event, events.ClientOutdatedEv):
            self._end(OUTDATED)
        elif isinstance(event, events.StreamReplacedEv):
            self._end("Another program uses this WhatsApp login. Stop it, or give each its own link.")
        elif isinstance(event, events.TemporaryBanEv):
            seconds, self._banned = min(max(event.Expire, 3600), 86400), True
            detail = f"WhatsApp has banned this number for a time. Wait: the next try is in {seconds // 3600} h."
            self._tell(Link(status=ChannelStatus("down", detail)))
            self._loop.call_later(seconds, self._end, detail)
        elif isinstance(event, events.ConnectFailureEv):
            reason = ConnectFailureReason.Name(event.Reason)
            self._end(OUTDATED if reason == "CLIENT_OUTDATED" else f"WhatsApp refused the connection: {reason}.")
        elif not self._banned and self._account.ids:
            self._tell(Link(status=ChannelStatus("connecting", "The connection was lost. Reconnecting.")))

    def _end(self, detail: str, why: Literal["failed", "unlinked"] = "failed") -> None:
        self._tell(Link(status=ChannelStatus("down", detail), end=why))

    def _tell(self, link: Link) -> None:
        if self._expiry:
            self._expiry.cancel()
        self._report(Report(link=link))
