"""One provider in the chain: its health, what it has taught us, and a single metered attempt."""

import asyncio
import ipaddress
import math
import time
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from symbiote.config.settings import ProviderSettings
from symbiote.core.backoff import Backoff
from symbiote.core.messages import AssistantMessage, Message
from symbiote.core.models import Draft, Meter, ModelReply, ModelRequest, ProviderError, Tariff, TooLong, Usage
from symbiote.providers import failures
from symbiote.providers.adapter import Adapter
from symbiote.providers.limits import Limits
from symbiote.providers.repair import repaired_reply
from symbiote.providers.small import small_reply
from symbiote.providers.table import find_row

FIRST_REST, LONGEST_REST = 15.0, 300.0
REMOTE_BEGIN_SECONDS = 120
LARGEST_REPLY = 2 * 2**20
LAST_RESORT = 3  # With nobody to turn to, a silence is borne this many times as long.
SHORT_LIMIT = 65  # A limit by the minute passes within so many seconds.
UNSEEN_TOKENS_A_SECOND = 500  # The most that a model is taken to write without showing it.


@dataclass(frozen=True)
class ProviderStatus:
    name: str
    state: str
    detail: str = ""


class Link:
    def __init__(self, entry: ProviderSettings, provider: Adapter, label: str) -> None:
        self.provider, self.label = provider, label
        endpoint = provider.endpoint
        self._made_from = entry, label, endpoint.url, endpoint.key, endpoint.proxies.environment()
        self.rests_until = self.not_before = 0.0
        """The first is our own cool-down; the second is the service's Retry-After."""
        self.rate_limited = False
        """Its last answer was a rate limit that is short enough to wait out."""
        self._temperature, self._profile = entry.temperature, entry.profile
        self._stall_seconds = entry.stall_seconds or find_row(entry.type).stall_seconds
        self._limits = Limits()
        self._backoff, self._rest = Backoff(FIRST_REST, LONGEST_REST), FIRST_REST
        self._last = ProviderStatus(label, "untried")
        local = provider.endpoint.local and _is_nearby(provider.endpoint.url) and not provider.model.endswith("cloud")
        price = (entry.price.input, entry.price.output) if entry.price else None
        self._tariff = Tariff(label=provider.label, type=entry.type, model=provider.model, local=local, price=price)

    @property
    def resting(self) -> bool:
        return time.monotonic() < self.rests_until

    def is_like(self, other: "Link") -> bool:
        return self._made_from == other._made_from

    def status(self) -> ProviderStatus:
        if (wait := self.not_before - time.monotonic()) > 0:
            detail = f"It asks for a wait of {math.ceil(wait)} s more. {self._last.detail}"
            return ProviderStatus(self.label, "cooling down", detail)
        return replace(self._last, state="cooling down") if self.resting else self._last

    async def window(self) -> int:
        return self._limits.window(await self.provider.window())

    async def ask(self, request: ModelRequest, draft: Draft, meter: Meter, hurry: bool) -> ModelReply:
        """With `hurry` there is another provider to turn to, so a stall is given less time."""
        try:
            reply = await self._adapted(request, draft, meter, hurry)
        except (TooLong, NoVision, ReasoningOnly):
            raise
        except ProviderError as error:
            self._note(error)
            raise
        self._backoff.reset()
        self.rests_until, self.not_before, self._last = 0, 0, ProviderStatus(self.label, "ok")
        return reply

    async def _adapted(self, request: ModelRequest, draft: Draft, meter: Meter, hurry: bool) -> ModelReply:
        """Fit the request to this provider, and mend what its refusal shows to be mendable."""
        if request.needs_sight and not self.provider.endpoint.profile.images:
            raise NoVision("It cannot see pictures.")
        window = await self.window()
        if request.input_tokens > window * 0.95:
            raise TooLong(f"The request is longer than the {window:,} tokens that {self.label} takes.", window)
        if small := await self._small(request):
            request = replace(request, temperature=0)
        wanted = request.max_tokens + self.provider.thinking_tokens()
        fitted = replace(
            request,
            max_tokens=self._limits.reply(wanted, request.input_tokens, window),
            temperature=request.temperature if self._temperature is None else self._temperature,
        )
        try:
            return await self._metered(fitted, draft, meter, hurry, small)
        except ProviderError as error:
            kind, longest = failures.sort(error), failures.stated_reply_limit(error)
            pictures = any(not isinstance(each, AssistantMessage) and each.images for each in request.messages)
            self._limits.learn(error, request.input_tokens)
            if longest and longest < fitted.max_tokens:
                return await self._adapted(request, draft, meter, hurry)
            if pictures and (kind == "request" or "image" in str(error).lower()):
                if request.needs_sight:
                    raise NoVision(f"It refused the picture. {error}") from error
                request = replace(request, messages=[_without_images(each) for each in request.messages])
            elif kind == "too long":
                learned = self._limits.window(window)
                if allowance := failures.stated_allowance(error):
                    prompt = max(request.input_tokens, allowance.requested - fitted.max_tokens)
                    request = replace(request, input_tokens=prompt)
                    mended = self._limits.reply(wanted, prompt, learned) < fitted.max_tokens
                else:
                    mended = learned < window and request.input_tokens <= learned * 0.7
                if not mended:
                    raise TooLong(str(error), learned) from error
            else:
                raise
        return await self._adapted(request, draft, meter, hurry)

    async def _small(self, request: ModelRequest) -> bool:
        """Whether the small profile applies. A summary, or a look at a picture, has no actions to choose from."""
        if not (request.tools or request.short_system):
            return False
        return self._profile == "small" if self._profile else await self.provider.reports_small()

    async def _metered(self, request: ModelRequest, draft: Draft, meter: Meter, hurry: bool, small: bool) -> ModelReply:
        await self.provider.prepare()
        ask = small_reply if small else repaired_reply
        clock = asyncio.get_running_loop().time
        written, heard, due = 0, False, 0.0

        def on_text(text: str) -> None:
            nonlocal written, heard, due
            written, heard = written + len(text.encode(errors="replace")), True
            _check_size(written)
            if clock() >= due and not stall.expired():  # A new timer for every piece would be dear.
                due = clock() + self._stall_seconds / 10
                stall.reschedule(due + self._stall_seconds * (1 if hurry else LAST_RESORT))
            if text:
                draft.add(text)

        hold = await meter.hold(self._tariff, request)
        usage: Usage | None = None
        began = clock()
        try:
            # A model on this machine may take minutes to load and to read the prompt.
            async with asyncio.timeout(REMOTE_BEGIN_SECONDS if hurry and not self._tariff.local else None) as stall:
                reply = await ask(self.provider, request, on_text)
            written += sum(len(call.arguments) for call in reply.message.calls)
            _check_size(written)
            usage = reply.usage if reply.usage.input_tokens or reply.usage.usd is not None else None
        except TimeoutError:
            raise ProviderError("The answer stalled.") from None
        except ProviderError as error:
            usage = None if heard or failures.may_be_billed(error) else Usage()
            draft.reset()
            raise
        finally:
            if usage:
                hold.settle(usage)
            else:  # A request that was cut short is billed all the same.
                most = min(request.max_tokens, written + round((clock() - began) * UNSEEN_TOKENS_A_SECOND))
                hold.settle_unreported(Usage(request.input_tokens, written // 4), most)
        if not (reply.message.calls or reply.message.text.strip()):
            if reply.cut:
                raise ReasoningOnly(
                    f"The model used all of its {request.max_tokens:,} tokens on thinking. Ask for less at once, "
                    "or lower the provider's reasoning setting. If the window and the plan allow more, "
                    "raise sessions.maxReplyTokens."
                )
            raise EmptyAnswer("The model gave an empty answer.")
        return reply

    def _note(self, error: ProviderError) -> None:
        kind, now = failures.sort(error), time.monotonic()
        self._last = ProviderStatus(self.label, "failing", str(error))
        self.rate_limited = error.status == 429 and 0 < (error.retry_after or 0) <= SHORT_LIMIT
        if kind in ("passing", "lasting") and not isinstance(error, EmptyAnswer):
            if not self.resting:  # The failures of one outage count once.
                self._rest = self._backoff.next()
            rest = LONGEST_REST if kind == "lasting" else self._rest
            self.not_before = now + (error.retry_after or 0)
            self.rests_until = self.not_before if error.retry_after else now + rest


class EmptyAnswer(ProviderError):
    """Worth one more try, and no sign of an outage."""


class ReasoningOnly(ProviderError):
    """The reply was cut before its first word. The same request would cost as much again, and end the same way."""


class NoVision(ProviderError):
    """The model takes no pictures, which says nothing of its health."""


def _without_images(message: Message) -> Message:
    if isinstance(message, AssistantMessage) or not message.images:
        return message
    return replace(message, images=(), text=f"{message.text}\n[A picture was here, which this model refused.]")


def _is_nearby(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".lan", ".internal", ".localhost", ".home.arpa", ".ts.net"))


def _check_size(written: int) -> None:
    """A server may ignore the limit of tokens that it was given."""
    if written > LARGEST_REPLY:
        raise ProviderError(f"The answer is larger than the limit of {LARGEST_REPLY >> 20} MB.")
