"""Mail rules: keeps them, and starts a run for what is new. The IMAP client is loaded with the first rule."""

import asyncio
import importlib
import logging
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from symbiote.config.extras import missing
from symbiote.config.mail import MailSettings
from symbiote.core.backoff import Backoff
from symbiote.core.erasure import Erasure, Item
from symbiote.core.errors import Busy, Invalid, NotFound, SymbioteError
from symbiote.core.jobs import Jobs
from symbiote.core.mail_rules import MailRuleView, Terms
from symbiote.core.text import shorten
from symbiote.mail.errors import MailError
from symbiote.mail.rule_rows import Cursor, MailRule, News
from symbiote.storage.interface import Storage
from symbiote.storage.stores import Store

if TYPE_CHECKING:
    from symbiote.mail.new_mail import Lookout

log = logging.getLogger(__name__)

POLL_SECONDS, LONGEST_PAUSE, HOUR = 30, 900, 3600
MOST_RULES, RUNS_AN_HOUR, MOST_WAITING = 50, 20, 20
LONGEST_PROMPT, LONGEST_FILTER = 10_000, 200


class MailWatch(Store):
    def __init__(self, settings: MailSettings | None, storage: Storage, jobs: Jobs, now: Callable[[], float]) -> None:
        self._settings, self._table, self._jobs, self._now = settings, storage.table("mail-rules"), jobs, now
        self._lookout: Lookout | None = None
        self._problems: dict[str, str] = {}
        """By rule, from its last look. Empty if that went well."""
        self._lock, self._made = asyncio.Lock(), asyncio.Event()
        self._moved = asyncio.Event()
        """The settings have changed since the connection was made."""

    def follow(self, settings: MailSettings | None) -> None:
        self._settings = settings
        self._moved.set()

    async def create(self, terms: Terms, source: str = "") -> MailRuleView:
        _check(terms)
        async with self._lock:
            if not (rule := next((each for each in self._rules.values() if each.terms == terms), None)):
                if len(self._rules) >= MOST_RULES:
                    raise Busy(f"The limit is {MOST_RULES} mail rules. Delete one first.")
                rule = MailRule(secrets.token_hex(5), terms, self._now(), Cursor(), sources=(source,) if source else ())
                try:
                    news = await self._look(rule)
                except MailError as error:
                    raise Invalid(str(error)) from None
                if news.problem:
                    raise Invalid(f"folder: {news.problem}")
                self._table.put(replace(rule, cursor=news.cursor))
                self._problems[rule.key] = ""
                self._made.set()
            await self._table.sync()
            return self._view(rule)

    def all(self) -> list[MailRuleView]:
        return [self._view(rule) for rule in self._rules.values()]

    async def delete(self, rule_id: str) -> None:
        if not (rule := self._rules.get(rule_id)):
            raise NotFound(f"There is no mail rule {shorten(rule_id, 40)}.")
        self._table.remove(MailRule, rule_id)
        await self._jobs.drop(rule.job)
        await self._table.purge()

    async def check(self) -> None:
        async with self._lock:
            await self._leave_old_server()
            for key in list(self._rules):
                try:
                    await self._follow(key)
                except SymbioteError as error:  # The server or the disk, so the other rules would fare no better.
                    if self._problems.get(key) != str(error):
                        log.warning("Mail rules cannot look for mail. %s", error)
                    self._problems = dict.fromkeys(self._rules, str(error))
                    return
                except Exception:
                    log.exception("The mail rule %s failed.", key)
                    self._problems[key] = "It failed. The log has the cause."

    async def run(self) -> None:
        backoff = Backoff(POLL_SECONDS, LONGEST_PAUSE, jitter=0.1)
        while True:
            self._made.clear()
            if not self._rules:
                await self._hang_up()
                await self._made.wait()
            await self.check()
            if not all(map(self._problems.get, self._rules)):
                backoff.reset()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._moved.wait(), backoff.next())
                backoff.reset()

    def items(self) -> Iterable[Item]:
        return [
            Item(
                id=rule.job,
                kind="mail rule",
                text=f"{rule.terms.name}\n{rule.terms.filter_in_words()}\n{rule.terms.prompt}".strip(),
                audience="owner",
                sources=rule.sources,
            )
            for rule in self._rules.values()
        ]

    async def erase(self, erasure: Erasure) -> None:
        for rule in [rule for rule in self._rules.values() if rule.job in erasure.ids]:
            await self.delete(rule.key)

    @property
    def _rules(self) -> dict[str, MailRule]:
        return self._table.rows(MailRule)

    async def _follow(self, key: str) -> None:
        """The rule may be deleted at any await."""
        if not (rule := self._rules.get(key)) or self._waits(rule):
            return
        news = await self._look(rule)
        self._problems[key] = news.problem
        if news.wakes and key in self._rules:
            self._table.put(replace(rule, cursor=replace(rule.cursor, through=news.cursor.uid)))
            await self._table.sync()
        terms, started = rule.terms, list(rule.started)
        for wake in news.wakes:
            if key in self._rules:
                await self._jobs.start(
                    rule.job,
                    terms.name or shorten(terms.filter_in_words(), 60),
                    terms.prompt,
                    input=wake.text,
                    source="mail",
                    delivery=wake.delivery,
                    keeps_quiet_hours=terms.quiet_hours,
                )
                started.append(self._now())
        if news.cursor != rule.cursor and key in self._rules:
            self._table.put(replace(rule, cursor=news.cursor, started=tuple(started[-RUNS_AN_HOUR:])))

    def _waits(self, rule: MailRule) -> str:
        """Why it leaves new letters on the server for now. They come together afterwards."""
        if sum(0 <= self._now() - each < HOUR for each in rule.started) >= RUNS_AN_HOUR:
            return f"It has started {RUNS_AN_HOUR} runs within an hour."
        if sum(run.outcome == "running" for run in self._jobs.runs(rule.job)) >= MOST_WAITING:
            return f"{MOST_WAITING} of its runs have not ended."
        return ""

    async def _look(self, rule: MailRule) -> News:
        await self._leave_old_server()
        if not self._lookout:
            if not (settings := self._settings):
                raise Invalid('No mailbox is set up. Add "mail" to the settings.')
            if command := missing("mail"):
                raise Invalid(f"Mail rules need the extra `mail`. Install it with: {command}")
            module = await asyncio.to_thread(importlib.import_module, "symbiote.mail.new_mail")
            self._lookout = module.Lookout(settings)
        return await asyncio.to_thread(self._lookout.look, rule)

    async def _leave_old_server(self) -> None:
        if self._moved.is_set():
            self._moved.clear()
            await self._hang_up()
            self._lookout = None

    async def _hang_up(self) -> None:
        if self._lookout:
            await asyncio.to_thread(self._lookout.close)

    def _view(self, rule: MailRule) -> MailRuleView:
        problem, waits = self._problems.get(rule.key), self._waits(rule)
        return MailRuleView(
            **vars(rule.terms),
            id=rule.key,
            filter=rule.terms.filter_in_words(),
            state="failing" if problem else "waiting" if waits else "starting" if problem is None else "watching",
            detail=problem or waits,
            runs=self._jobs.runs(rule.job),
            permits=self._jobs.permits(rule.job),
        )


def _check(terms: Terms) -> None:
    if not terms.prompt.strip() or len(terms.prompt) > LONGEST_PROMPT:
        raise Invalid(f"The prompt must be 1 to {LONGEST_PROMPT:,} characters, and not blank.")
    for key in "name", "sender", "to", "subject", "words", "folder":
        text = getattr(terms, key)
        if len(text) > LONGEST_FILTER or not text.isprintable() or text.isspace():
            raise Invalid(f"{key} must be one line of at most {LONGEST_FILTER} characters, and not blank.")
