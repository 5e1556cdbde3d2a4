"""Counts what every model request costs, and holds the day's spend under the cap."""

import asyncio
import logging
import math
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from symbiote.config.load import Config
from symbiote.core.errors import StorageError
from symbiote.core.models import Hold, ModelRequest, OverBudget, Tariff, Usage
from symbiote.usage.book import Book, Day
from symbiote.usage.bound import Bounds, Prefix
from symbiote.usage.prices import Rate, find_rate
from symbiote.usage.records import Refused, Spent, Totals, Warned, billed
from symbiote.usage.report import Report, fill
from symbiote.usage.wording import dollars, no_price

log = logging.getLogger(__name__)

WARN_PERCENT = 80


@dataclass(frozen=True)
class _Hold:
    spent: Spent
    rate: Rate
    most_input: int
    book: Callable[[Spent, bool], None]
    """Takes the final record, and whether its tokens are the service's own count."""
    own_price: bool

    def settle(self, usage: Usage) -> None:
        counts = usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.cache_write_tokens
        tokens_in, tokens_out, read, written = (max(count or 0, 0) for count in counts)
        stated = usage.usd if usage.usd is not None and 0 <= usage.usd < math.inf and not self.own_price else None
        usage = Usage(tokens_in, tokens_out, read, written, stated)
        if stated is None:
            self.book(replace(self.spent, usage=usage, usd=self.rate.cost(usage)), True)
        else:
            self.book(replace(self.spent, usage=usage, usd=stated, unpriced=False), True)

    def settle_unreported(self, estimate: Usage, most_output: int) -> None:
        self.book(replace(self.spent, usage=estimate, usd=self.rate.most(self.most_input, most_output)), False)


class Ledger:
    def __init__(self, config: Config, tell_owner: Callable[[str], None]) -> None:
        self._config = config
        self._tell_owner = tell_owner
        self._cure = f"raise budget.dailyUsd in the console's Settings or in {config.path.name}"
        self._in_flight: dict[str, float] = {}
        """The most that each priced request under way can cost."""
        self._guests_in_flight: dict[str, float] = {}
        self._book = Book(config, self._in_flight)
        self._rates: dict[Tariff, Rate] = {}
        self._unpriced: dict[str, bool] = {}
        self._bounds = Bounds(self._book.last_counted)
        self._settled = asyncio.Event()

    @property
    def cap(self) -> float:
        return self._config.settings.budget.daily_usd

    @property
    def guest_cap(self) -> float:
        return round(self.cap * self._config.settings.guests.budget_share, 10)

    def wake(self) -> None:
        """The requests that wait for room under the cap look again."""
        self._settled.set()
        self._settled = asyncio.Event()

    async def hold(self, tariff: Tariff, request: ModelRequest) -> Hold:
        if tariff not in self._rates:
            self._rates[tariff] = await find_rate(tariff)
        rate = self._rates[tariff]
        chat, most_input = Prefix(), 0
        if not rate.free:
            chat = await self._bounds.messages(tariff, request)
            most_input = max(self._bounds.overhead(request) + chat.tokens, request.input_tokens)
        spent = Spent(
            id=secrets.token_hex(8),
            model=tariff.label,
            session=request.session_id,
            cause=request.cause,
            usage=Usage(max(request.input_tokens, 1)),
            usd=rate.most(most_input, request.max_tokens),
            unpriced=not rate.known,
            for_guest=request.for_guest,
            until=0,
        )

        def book(final: Spent, reported: bool) -> None:
            counted = final.usage.input_tokens if reported else 0
            if chat.length:
                self._bounds.remember(tariff, request, chat, counted)
            final.messages, final.at = chat.mark if counted and chat.length > 1 else "", time.time()
            self._settle(final)

        hold = _Hold(spent, rate, most_input, book, own_price=tariff.price is not None)
        if spent.usd:
            while not self._has_room(spent):
                await self._settled.wait()
            # Nothing is awaited between the check and the reservation, so two requests cannot share the last dollar.
            day = self._book.today()
            reserved = replace(spent, provisional=True, until=day.ends, at=time.time())
            journal = self._book.write(reserved)
            day.note_need(reserved)
            self._in_flight[spent.id] = spent.usd
            if request.for_guest:
                self._guests_in_flight[spent.id] = spent.usd
            try:
                await journal.sync()
            except BaseException:
                hold.settle(Usage())
                raise
        return hold

    def today(self) -> Totals:
        return replace(self._book.today().totals)

    def day(self) -> Day:
        return self._book.today()

    def blocked(self) -> list[str]:
        """The limits that have no room for the latest request once more, or for one that they refused today."""
        day, found = self._book.today(), []
        need = max(day.needs.latest, day.needs.refused)
        if not self.cap:
            return ["Paid requests are blocked: the daily spend cap, budget.dailyUsd, is $0.00."]
        if day.totals.usd >= self.cap or round(day.totals.usd + need, 10) > self.cap:
            found.append(
                f"The daily spend cap blocks paid requests: {_shortfall(day.totals.usd, self.cap, need)}. "
                "To go on today, raise budget.dailyUsd."
            )
        need = max(day.guests_needs.latest, day.guests_needs.refused)
        if need and round(day.guests.usd + need, 10) > self.guest_cap:
            found.append(
                f"The guests' share blocks their paid requests: {_shortfall(day.guests.usd, self.guest_cap, need)}. "
                "To let them go on today, raise guests.budgetShare."
            )
        return found

    def problems(self) -> list[str]:
        found = sorted(no_price(label) for label, unpriced in self._unpriced.items() if unpriced)
        if self._book.unwritten:
            found.append("The latest spend could not be written to the disk. Free some space before a restart.")
        return found

    def describe(self, session_id: str, private: bool) -> str:
        day = self._book.today()
        here = f"This chat today: {_summary(day.sessions.get(session_id, Totals()))}."
        if not private:
            return here
        cap = f"The daily cap is {dollars(self.cap)}, and the day ends {self._end(day)}."
        return "\n".join([here, f"All chats today: {_summary(day.totals)}.", cap, *self.blocked(), *self.problems()])

    async def report(self, days: int) -> Report:
        book = self._book
        empty = Report(self.today(), self.cap, self.blocked())
        return await asyncio.to_thread(fill, empty, book, book.today().date, days, list(book.unwritten))

    def _has_room(self, wanted: Spent) -> bool:
        """False if only the requests under way stand in its way. Raises OverBudget if what is spent does."""
        day, most = self._book.today(), wanted.usd
        if wanted.for_guest:
            self._check_guests(day, most)
        self._check(day, wanted.model, most)
        if (
            wanted.for_guest
            and round(day.guests.usd + sum(self._guests_in_flight.values()) + most, 10) > self.guest_cap
        ):
            return False
        return round(day.totals.usd + sum(self._in_flight.values()) + most, 10) <= self.cap

    def _check_guests(self, day: Day, most: float) -> None:
        """A guest reads this refusal, so it names no sums."""
        if round(day.guests.usd + most, 10) > self.guest_cap:
            if round(day.guests.usd + day.guests_needs.refused, 10) <= self.guest_cap:
                self._refuse(day, most, for_guest=True)
            raise OverBudget(
                f"This would pass the guests' share of the daily budget. The day ends {self._end(day)}. "
                "The owner can raise guests.budgetShare."
            )

    def _check(self, day: Day, model: str, most: float) -> None:
        used = day.totals.usd
        if round(used + most, 10) <= self.cap:
            return
        if round(used + day.needs.refused, 10) <= self.cap:
            self._refuse(day, most, for_guest=False)
        state = f"{dollars(used)} of the daily spend cap of {dollars(self.cap)} is spent"
        cost = f"This request to {model} could cost {dollars(most)}"
        if most > self.cap:
            shorter = ", or lower sessions.maxReplyTokens" if self.cap else ""
            text = f"{cost}, which is more than a whole day's budget: {state}. To allow it, {self._cure}{shorter}."
        else:
            text = (
                f"{state}. {cost}, which would pass the cap. The day ends {self._end(day)}. "
                f"To go on sooner, {self._cure}."
            )
        self._warn(day, 100, f"The spend cap stopped a request. {text}")
        raise OverBudget(text)

    def _refuse(self, day: Day, most: float, for_guest: bool) -> None:
        """Kept so that a restart still knows of the block. Repeats are not, or they could fill the disk."""
        refused = Refused(usd=most, for_guest=for_guest, until=day.ends, at=time.time())
        day.note_need(refused)
        self._book.keep(refused)

    def _settle(self, spent: Spent) -> None:
        self.wake()
        try:
            day = self._book.today()
        except StorageError as error:
            log.warning("%s", error)
            self._book.keep(spent)
            return
        finally:
            self._in_flight.pop(spent.id, None)
            self._guests_in_flight.pop(spent.id, None)
        spent.until = day.ends
        for used in billed([spent]):
            day.add(used)
            self._unpriced[used.model] = used.unpriced
        self._book.keep(spent)
        if spent.usd and day.totals.usd >= round(self.cap * WARN_PERCENT / 100, 10):
            percent = 100 if day.totals.usd >= self.cap else WARN_PERCENT
            self._warn(
                day,
                percent,
                f"Today's spend has reached {percent}% of the daily cap: {dollars(day.totals.usd)} of "
                f"{dollars(self.cap)}. At the cap, paid models stop until the day ends {self._end(day)}. "
                f"For more, {self._cure}.",
            )

    def _warn(self, day: Day, percent: int, text: str) -> None:
        if (percent, self.cap) in day.warned:
            return
        try:
            self._tell_owner(text)
        except Exception:
            log.exception("The owner could not be told: %s", text)
            return
        day.warned.add((percent, self.cap))
        self._book.keep(Warned(percent=percent, cap=self.cap, until=day.ends, at=time.time()))

    def _end(self, day: Day) -> str:
        end = datetime.fromtimestamp(day.ends, self._book.zone)
        hours, minutes = divmod(int(day.ends - time.time()) // 60 + 1, 60)
        return f"at {end:%H:%M %Z}, in {hours} h {minutes} min"


def _shortfall(used: float, limit: float, need: float) -> str:
    spent = f"{dollars(used)} of {dollars(limit)} is spent"
    return spent if used >= limit else f"{spent}, and a request could cost {dollars(need)}"


def _summary(totals: Totals) -> str:
    return (
        f"{dollars(totals.usd)} for {totals.requests:,} request{'' if totals.requests == 1 else 's'}, "
        f"{totals.input_tokens:,} tokens in ({totals.cached_tokens:,} cached) and {totals.output_tokens:,} out"
    )
