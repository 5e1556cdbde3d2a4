"""What `symbiote sessions` reads from the journals, and how it prints them."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, TextIO

from symbiote.agent.session import views
from symbiote.agent.session.search import search
from symbiote.agent.session.store import SessionStore
from symbiote.agent.session.timeline import Step, Timeline
from symbiote.api.camel import camel_fields
from symbiote.cli.offline import catch_up, with_database
from symbiote.cli.terminal import local_time, print_plain
from symbiote.config.home import Home
from symbiote.config.load import Config
from symbiote.core.errors import NotFound
from symbiote.core.events import Event
from symbiote.core.people import OWNER
from symbiote.core.session_id import check_session_id
from symbiote.core.text import shorten
from symbiote.storage import open_storage
from symbiote.storage.codec import to_json
from symbiote.storage.system import Title, open_system
from symbiote.usage.book import NEARBY_DAYS, journal_of
from symbiote.usage.records import Spent, Totals, billed
from symbiote.usage.wording import dollars

POLL_SECONDS = 0.2
LONGEST_DETAIL = 200


def show(session_id: str, turns: int | None, full: bool, as_json: bool) -> None:
    about, timeline = _about(session_id), Timeline()
    _catch_up(timeline, session_id)
    if as_json:
        print_plain(_document(about, timeline, turns))
        return
    print_plain(f"{about.id}: {about.title}\n")
    for step in _last(timeline, turns):
        print_plain(_line(step, full))
    print_plain(
        f"Whole session: {len(timeline.turns)} turn(s), {timeline.spent.requests} request(s), {_cost(timeline.spent)}"
    )


def tail(session_id: str, full: bool, as_json: bool) -> None:
    _about(session_id)
    timeline = Timeline()
    _catch_up(timeline, session_id)
    steps = _last(timeline, 1)
    try:
        while True:
            for step in steps:
                print_plain(_json(step, indent=None) if as_json else _line(step, full))
            time.sleep(POLL_SECONDS)
            catch_up(_database())
            steps = _catch_up(timeline, session_id)
    except KeyboardInterrupt:
        return


def export(session_id: str, kind: str, as_json: bool, output: TextIO) -> None:
    about, journal = _about(session_id), _sessions().journal(session_id)
    if as_json or kind == "json":
        _catch_up(timeline := Timeline(), session_id)
        print_plain(_document(about, timeline, None), output)
    elif kind == "jsonl":
        for event in journal.forwards():
            print_plain(_json(json.loads(to_json(event)), indent=None), output)
    else:
        print_plain(views.as_markdown(about, list(views.said(journal))[::-1]).rstrip("\n"), output)


def has_begun(session_id: str) -> bool:
    return bool(_sessions().journal(session_id).modified())


def listings(words: str) -> list[dict[str, Any]]:
    found = _titled(views.listings(_sessions(), OWNER))
    if words:
        found = search(_sessions(), found, words)
    return [camel_fields(each) for each in found]


@cache
def _database() -> Config | None:
    """The first call brings the cache up to date."""
    catch_up(config := with_database(Home.default()))
    return config


def _sessions() -> SessionStore:
    _database()
    return SessionStore(open_storage(Home.default()))


def _about(session_id: str) -> views.Listing:
    check_session_id(session_id)
    found = views.listing(_sessions(), _sessions().journal(session_id))
    if not found:
        raise NotFound(f"There is no session {session_id}. `symbiote sessions list` shows those that exist.")
    return _titled([found])[0]


def _titled(found: list[views.Listing]) -> list[views.Listing]:
    """Not through the table's rows: loading those repairs the file, which is the daemon's to do."""
    titles = {key: row.text for key, row in open_system(_sessions().storage).peek(Title).items()}
    return [replace(each, title=titles.get(each.id) or each.title) for each in found]


def _catch_up(timeline: Timeline, session_id: str) -> list[Step]:
    events = _sessions().journal(session_id).since(timeline.seq)
    if not events:
        return []
    began = timeline.steps[0].at if timeline.steps else views.iso(events[0].at)  # A deleted session's id may be reused.
    return timeline.extend(events, [each for each in _spend(session_id, events) if views.iso(each.at) >= began])


def _spend(session_id: str, events: Sequence[Event]) -> Iterator[Spent]:
    days = {datetime.fromtimestamp(each.at, UTC).date() for each in events}
    nearby = sorted({day + timedelta(n) for day in days for n in range(-NEARBY_DAYS, NEARBY_DAYS + 1)})
    books = (journal_of(_sessions().storage, day) for day in nearby)
    for spent in billed(event for book in books for event in book.forwards()):
        if spent.session == session_id and not (spent.provisional and _may_still_run(spent, events)):
            yield spent


def _may_still_run(spent: Spent, events: Sequence[Event]) -> bool:
    """A reservation stands as spend only if a crash kept it from being settled."""
    return not any(each.name == "turn.resumed" and each.at > spent.at for each in events)


def _last(timeline: Timeline, turns: int | None) -> list[Step]:
    skipped = len(timeline.turns) - turns if turns else 0
    start = max((at + 1 for at, step in enumerate(timeline.steps) if step.turn and step.turn <= skipped), default=0)
    return timeline.steps[start:]


def _document(about: views.Listing, timeline: Timeline, turns: int | None) -> str:
    shown = timeline.turns[-turns:] if turns else timeline.turns
    return _json({"session": about, "spent": timeline.spent, "turns": shown, "steps": _last(timeline, turns)})


def _line(step: Step, full: bool) -> str:
    facts = [step.name] if step.name else []
    if step.duration_ms is not None:
        facts.append(f"{step.duration_ms / 1000:.2f} s")
    if step.spent:
        facts.append(_cost(step.spent) + " (estimated)" * step.estimated)
    head = f"{local_time(step.at):%m-%d %H:%M:%S}  {step.kind:14}  {' '.join(', '.join(facts).split())}".rstrip()
    text = step.text if full or step.kind in ("message", "reply") else shorten(step.text, LONGEST_DETAIL)
    # Indented, so that no text can pass for a step.
    return "\n".join([head, *(f"{'':16}| {line}" for line in text.splitlines())]) + "\n" * (step.kind == "turn ended")


def _cost(spent: Totals) -> str:
    cached = f" ({spent.cached_tokens:,} cached)" * bool(spent.cached_tokens)
    return f"{spent.input_tokens:,} tokens in{cached}, {spent.output_tokens:,} out, {dollars(spent.usd)}"


def _json(value: object, indent: int | None = 2) -> str:
    return json.dumps(value, default=camel_fields, indent=indent)
