"""Makes facts of records."""

from collections.abc import Iterable
from dataclasses import replace

from symbiote.core.facts import Fact
from symbiote.core.memory import Record, record_id
from symbiote.memory.facts import cues, finding
from symbiote.memory.facts.rows import Kept

CORRECTED_WITHIN = 3600
MOST_CONVERSATIONS = 200


def new_id(*parts: str) -> str:
    return "f" + record_id("fact", " ".join(parts))[:11]


def kept(fact: Fact, replaces: Iterable[Kept] = (), least_weight: int = finding.OTHER) -> Kept:
    said, older, topics = finding.plain(fact.text), list(replaces), tuple(finding.topics(fact.text))
    secret = cues.PASSWORD(said) or cues.CODE(said)
    return Kept(
        fact.id,
        fact if secret == fact.secret else replace(fact, secret=secret),
        weight=max([least_weight, finding.weight(fact.text, topics), *(each.weight for each in older)]),
        topics=topics,
        change=bool(older) or cues.CHANGE(said),
        replaces=tuple(dict.fromkeys(name for each in older for name in (*each.replaces, each.key))),
    )


class Reader:
    def __init__(self, rows: Iterable[Kept]) -> None:
        self._last = {row.fact.conversation: row for row in rows}
        """By conversation, the fact in its latest message, which the next may correct."""

    def read(self, records: Iterable[Record]) -> list[Kept]:
        return [row for record in records if finding.is_own(record) for row in self._facts_in(record)]

    def _facts_in(self, record: Record) -> list[Kept]:
        last = self._last.pop(record.conversation, None)
        if last and _corrects(record, last.fact):
            text = " ".join(f"{last.fact.text} (Then: {record.text})".split())
            rows = [kept(_fact(record, new_id(record.id), text, last.fact.sources), [last])]
        else:
            found = enumerate(finding.statements(record.text))
            rows = [kept(_fact(record, new_id(record.id, str(at)), text)) for at, text in found]
            if rows and cues.PASSWORD(finding.plain(record.text)):  # "I changed the password. I use otter now."
                rows = [row if row.topics else replace(row, fact=replace(row.fact, secret=True)) for row in rows]
        if rows:
            self._last[record.conversation] = rows[-1]
            if len(self._last) > MOST_CONVERSATIONS:
                del self._last[next(iter(self._last))]
        return rows


def _fact(record: Record, fact_id: str, text: str, earlier_sources: tuple[str, ...] = ()) -> Fact:
    return Fact(
        id=fact_id,
        text=text,
        audience=record.audience,
        origin="chat" if record.source == "chat" else "import",
        at=record.at,
        sources=(*earlier_sources, record.id),
        conversation=record.conversation,
        speaker=_speaker(record),
        untrusted=record.untrusted,
    )


def _speaker(record: Record) -> str:
    return record.speaker if record.audience.startswith("group:") else ""


def _corrects(said: Record, last: Fact) -> bool:
    same_person = (said.audience, _speaker(said), said.untrusted) == (last.audience, last.speaker, last.untrusted)
    return same_person and 0 <= said.at - last.at < CORRECTED_WITHIN and finding.is_correction(said.text)
