"""The channel between agents: a signed chat request, whose answer comes back in the response."""

import asyncio
import hmac
import json
from dataclasses import dataclass

import aiohttp
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from symbiote.channels.http import HttpChannel
from symbiote.config.agents import IpcSettings, PeerSettings
from symbiote.config.proxy import Proxies
from symbiote.config.section import Section
from symbiote.core.channels import Undeliverable
from symbiote.core.errors import Busy, Forbidden, NotFound
from symbiote.core.people import IPC
from symbiote.core.session_id import check_session_id
from symbiote.core.signing import sign, stamp
from symbiote.core.streams import read_bounded
from symbiote.core.text import shorten
from symbiote.security.peers import HEADERS

PAUSES = (0, 0.5, 1, 2, 4)
LARGEST_ANSWER = 2 * 2**20


class Envelope(Section):
    sender: str = Field(default="", alias="from", description="The signer's ipc.id.")
    to: str = Field(default="", description="The receiver's ipc.id.")
    hops: int = Field(default=1, ge=1, description="This message's place in a chain of messages between agents.")
    untrusted: bool = Field(default=False, description="It was written after reading untrusted text.")


class _Answer(BaseModel):
    model_config = ConfigDict(defer_build=True)

    text: str = ""
    error: str = ""
    outcome: str = ""


@dataclass
class IpcChannel(HttpChannel):
    settings: IpcSettings
    most_turns: int
    proxies: Proxies
    _waiting: int = 0

    def session_for(self, name: str, asked: str | None, hops: int) -> str:
        """Where a peer's message goes, if it is taken. Each peer has session ids of its own."""
        self._check_hops(hops)
        if self._waiting >= self.most_turns:
            raise Busy("Every turn here is waiting for another agent, so this message would never be answered.")
        own = f"{IPC}:{name}"
        if asked is None or asked == own:
            return own
        return check_session_id(f"{own}:{check_session_id(asked).removeprefix(f'{own}:')}")

    async def ask(self, name: str, text: str, *, origin: str, message_id: str, hops: int, untrusted: bool) -> str:
        """Send a message from the session `origin`, and return the peer's answer."""
        peer = self.settings.keyring.get(name)
        if not (peer and peer.url):
            known = ", ".join(each for each, entry in self.settings.keyring.items() if entry.url) or "none"
            raise NotFound(f"ipc.keyring has no url for {shorten(name, 64)}. Agents that can be reached: {known}.")
        self._check_hops(hops)
        # A session there for each one here: a question asked back then never queues behind the turn that awaits it.
        session_id = hmac.new(peer.secret.encode(), f"session {origin}".encode(), "sha256").hexdigest()[:16]
        envelope = {"from": self.settings.id, "to": name, "hops": hops, "untrusted": untrusted}
        body = json.dumps({"text": text, "sessionId": session_id, "messageId": message_id, IPC: envelope}).encode()
        self._waiting += 1
        try:
            async with asyncio.timeout(self.settings.timeout_seconds):
                return await self._deliver(name, peer, body)
        except TimeoutError:
            seconds = self.settings.timeout_seconds
            raise Undeliverable(f"{name} did not answer in {seconds:g} s. It may still act on the message.") from None
        finally:
            self._waiting -= 1

    def _check_hops(self, hops: int) -> None:
        if hops > self.settings.max_hops:
            raise Forbidden(
                f"The hop limit of {self.settings.max_hops} (ipc.maxHops) is reached. Answer with what you have."
            )

    async def _deliver(self, name: str, peer: PeerSettings, body: bytes) -> str:
        """Every attempt has the same messageId, so the peer runs one turn however many arrive."""
        timeout = aiohttp.ClientTimeout(sock_connect=10)
        async with aiohttp.ClientSession(connector=self.proxies.connector(), timeout=timeout) as http:
            for pause in PAUSES:
                await asyncio.sleep(pause)
                now = stamp()
                values = self.settings.id or "", str(now), sign(peer.secret, now, body)
                headers = dict(zip(HEADERS, values, strict=True)) | {"Content-Type": "application/json"}
                try:
                    url = f"{peer.url}/api/v1/chat"
                    async with http.post(url, data=body, headers=headers, allow_redirects=False) as response:
                        if response.status != 503:
                            return await _read(name, response)
                        cause = "it is stopping"
                except aiohttp.ClientError as error:
                    cause = str(error).removesuffix(".")
        raise Undeliverable(f"{name} could not be reached: {cause}. The message may or may not have arrived.")


async def _read(name: str, response: aiohttp.ClientResponse) -> str:
    too_large = Undeliverable(f"The answer of {name} is larger than {LARGEST_ANSWER // 2**20} MB.")
    data = await read_bounded(response.content.iter_any(), LARGEST_ANSWER, too_large)
    try:
        answer = _Answer.model_validate_json(data)
    except ValidationError:
        answer = _Answer()
    if response.status != 200 or not answer.outcome:
        cause = shorten(answer.error, 500) or "that is not an agent's answer. Check its url in ipc.keyring."
        raise Undeliverable(f"{name} answered {response.status}: {cause}")
    if answer.outcome == "awaiting_approval":
        return f"({name} is waiting for its owner's approval. Ask again later.)"
    return answer.text or f"({name} took the message and said nothing.)"
