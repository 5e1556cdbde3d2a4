"""Counts what every model request costs, and holds the day's spend under the cap."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from symbiote.config.load import Config
from symbiote.core.errors import StorageError
from symbiote.core.models import Hold, ModelRequest, OverBudget, Tariff, Usage
from symbiote.usage.book import Book, Day
from symbiote.usage.prices import Rate, find_rate, no_price
from symbiote.usage.records import Spent, Totals, Warned, billed, dollars
from symbiote.usage.report import Report, fill

log = logging.getLogger(__name__)

WARN_PERCENT = 80


@dataclass(frozen=True)
class _Hold:
    book: Callable[[Usage], None]

    def settle(self, usage: Usage) -> None:
        self.book(usage)


class Ledger:
    def __init__(self, config: Config, tell_owner: Callable[[str], None]) -> None:
        self.cap = config.settings.budget.daily_usd
        self._guest_cap = round(self.cap * config.settings.guests.budget_share, 10)
        self._tell_owner = tell_owner
        self._cure = f"raise budget.dailyUsd in {config.path.name} and run `symbiote restart`"
        self._in_flight: dict[str, float] = {}
        """The most that each priced request under way can cost."""
        self._guests_in_flight: dict[str, float] = {}
        self._book = Book(config, self._in_flight)
        self._rates: dict[Tariff, Rate] = {}

    async def hold(self, tariff: Tariff, request: ModelRequest) -> Hold:
        if tariff not in self._rates:
            self._rates[tariff] = await find_rate(tariff)
        rate = self._rates[tariff]
        prompt = Usage(request.input_tokens)
        spent = Spent(
            id=secrets.token_hex(8),
            model=tariff.label,
            session=request.session_id,
            cause=request.cause,
            usage=prompt,
            usd=rate.cost(prompt),
            unpriced=not rate.known,
            for_guest=request.for_guest,
            until=0,
        )
        hold = _Hold(partial(self._settle, spent, rate))
        if most := rate.cost(Usage(max(request.input_tokens, 1), request.max_tokens)):
            # Nothing is awaited between the check and the reservation, so two requests cannot share the last dollar.
            day = self._book.today()
            if request.for_guest:
                self._check_guests(day, most)
            self._check(day, tariff, most)
            journal = self._book.write(replace(spent, provisional=True, until=day.ends))
            self._in_flight[spent.id] = most
            if request.for_guest:
                self._guests_in_flight[spent.id] = most
            try:
                await journal.sync()
            except BaseException:
                hold.settle(Usage())
                raise
        return hold

    def today(self) -> Totals:
        return replace(self._book.today().totals)

    def problems(self) -> list[str]:
        found = sorted({no_price(tariff.label) for tariff, rate in self._rates.items() if not rate.known})
        if self._book.unwritten:
            found.append("The latest spend could not be written to the disk. Free some space before a restart.")
        return found

    def describe(self, session_id: str, private: bool) -> str:
        day = self._book.today()
        here = f"This chat today: {_summary(day.sessions.get(session_id, Totals()))}."
        if not private:
            return here
        cap = f"The daily cap is {dollars(self.cap)}, and the day ends {self._end(day)}."
        return "\n".join([here, f"All chats today: {_summary(day.totals)}.", cap, *self.problems()])

    async def report(self, days: int) -> Report:
        book = self._book
        empty = Report(self.today(), self.cap)
        return await asyncio.to_thread(fill, empty, book, book.today().date, days, list(book.unwritten))

    def _check_guests(self, day: Day, most: float) -> None:
        """A guest reads this refusal, so it names no sums."""
        if round(day.guests.usd + most, 10) > self._guest_cap:
            raise OverBudget(
                f"This would pass the guests' share of the daily budget. The day ends {self._end(day)}. "
                "The owner can raise guests.budgetShare."
            )
        if round(day.guests.usd + sum(self._guests_in_flight.values()) + most, 10) > self._guest_cap:
            raise OverBudget("Requests under way hold the guests' share of the daily budget. Try again in a moment.")

    def _check(self, day: Day, tariff: Tariff, most: float) -> None:
        used, held = day.totals.usd, sum(self._in_flight.values())
        if round(used + held + most, 10) <= self.cap:
            return
        state = f"{dollars(used)} of the daily spend cap of {dollars(self.cap)} is spent"
        cost = f"This request to {tariff.label} could cost {dollars(most)}"
        if most > self.cap:
            shorter = ", or lower sessions.maxReplyTokens" if self.cap else ""
            text = f"{cost}, which is more than a whole day's budget: {state}. To allow it, {self._cure}{shorter}."
        elif round(used + most, 10) <= self.cap:
            raise OverBudget(
                f"{state}, and {dollars(held)} is set aside for requests under way. {cost}. Try again in a moment, "
                f"or {self._cure}. The day ends {self._end(day)}."
            )
        else:
            text = (
                f"{state}. {cost}, which would pass the cap. The day ends {self._end(day)}. "
                f"To go on sooner, {self._cure}."
            )
        self._warn(day, 100, f"The spend cap stopped a request. {text}")
        raise OverBudget(text)

    def _settle(self, held: Spent, rate: Rate, usage: Usage) -> None:
        usage = Usage(*(max(count or 0, 0) for count in vars(usage).values()))
        spent = replace(held, usage=usage, usd=rate.cost(usage), at=time.time())
        try:
            day = self._book.today()
        except StorageError as error:
            log.warning("%s", error)
            self._book.keep(spent)
            return
        finally:
            self._in_flight.pop(held.id, None)
            self._guests_in_flight.pop(held.id, None)
        spent.until = day.ends
        for used in billed([spent]):
            day.add(used)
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


def _summary(totals: Totals) -> str:
    return (
        f"{dollars(totals.usd)} for {totals.requests:,} request{'' if totals.requests == 1 else 's'}, "
        f"{totals.input_tokens:,} tokens in ({totals.cached_tokens:,} cached) and {totals.output_tokens:,} out"
    )
