"""How many of each audience's records hold each term: a table of the catalog."""

import sqlite3
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from symbiote.memory.entry import LENGTH, RECORDS, Row

CACHED = 8_000


class TermCounts:
    """A term is stored under `term ^ audience`, so that no audience's figures depend on another's."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._saved: defaultdict[int, dict[int, int]] = defaultdict(dict)
        self._unsaved: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._cached = 0

    def __call__(self, terms: Collection[int], audiences: Sequence[int]) -> dict[int, int]:
        if len(audiences) == 1:
            return self._of(terms, audiences[0])
        each = [self._of(terms, audience) for audience in audiences]
        return {term: sum(counts[term] for counts in each) for term in terms}

    def add(self, row: Row) -> None:
        self._unsaved[row.audience].update(_counted(row))
        self._unsaved[row.audience][LENGTH] += len(row.terms) // 8

    def subtract(self, row: Row) -> None:
        self._unsaved[row.audience].subtract(_counted(row))
        self._unsaved[row.audience][LENGTH] -= len(row.terms) // 8

    def write(self) -> None:
        """Into the catalog's open transaction."""
        changes = sorted((term ^ whose, n) for whose, counts in self._unsaved.items() for term, n in counts.items())
        self._db.executemany("INSERT INTO counts VALUES (?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n", changes)
        self._db.executemany("DELETE FROM counts WHERE term = ? AND n <= 0", [(term,) for term, n in changes if n <= 0])
        for audience, unsaved in self._unsaved.items():
            saved = self._saved.get(audience, {})
            for term in unsaved.keys() & saved.keys():
                saved[term] += unsaved[term]
        self._unsaved.clear()

    def _of(self, terms: Collection[int], audience: int) -> dict[int, int]:
        if self._cached > CACHED:
            self._saved.clear()
            self._cached = 0
        saved, unsaved = self._saved[audience], self._unsaved[audience].get
        if missing := [term for term in terms if term not in saved]:
            select = "SELECT term, n FROM json_each(?) CROSS JOIN counts ON term = value"
            stored = dict(self._db.execute(select, (str([term ^ audience for term in missing]),)))
            for term in missing:
                saved[term] = stored.get(term ^ audience, 0)
            self._cached += len(missing)
        return {term: saved[term] + unsaved(term, 0) for term in terms}


def _counted(row: Row) -> set[int]:
    return {RECORDS, *array("q", row.terms + row.marks)}
