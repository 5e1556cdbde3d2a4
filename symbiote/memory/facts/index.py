"""The log of facts, with a copy in SQLite that answers questions about it. One thread uses it at a time.

The log's snapshot names the commit of the copy that matches it. Without such a match the copy is built again.
"""

import json
import secrets
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar, cast

from symbiote.core.events import Event
from symbiote.memory.catalog import EACH
from symbiote.memory.facts.finding import ESSENTIAL
from symbiote.memory.facts.rows import Cursor, Kept, Reflected, wording
from symbiote.memory.words import digest
from symbiote.storage.codec import decode, to_json
from symbiote.storage.interface import Log, Row

R = TypeVar("R", bound=Row)
K = TypeVar("K")
CACHED_ROWS = 500
_SCHEMA = """
PRAGMA secure_delete = ON;
PRAGMA cache_size = -1000;
BEGIN;
CREATE TABLE IF NOT EXISTS facts (seq INTEGER PRIMARY KEY, id TEXT UNIQUE, audience, wording, at, weight, change,
    secret, retired, origin, conversation, sources, text, row);
CREATE INDEX IF NOT EXISTS by_audience ON facts (audience);
CREATE INDEX IF NOT EXISTS by_wording ON facts (wording, at);
CREATE INDEX IF NOT EXISTS weighty ON facts (audience, weight, at) WHERE weight AND NOT secret;
CREATE INDEX IF NOT EXISTS changes ON facts (audience) WHERE change;
CREATE TABLE IF NOT EXISTS replaced (old TEXT, id TEXT, PRIMARY KEY (old, id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS vectors (seq INTEGER, model INTEGER, vector, PRIMARY KEY (seq, model));
CREATE VIEW IF NOT EXISTS current AS SELECT * FROM facts AS fact WHERE NOT retired
    AND NOT EXISTS (SELECT 1 FROM replaced WHERE old = fact.id)
    AND NOT EXISTS (SELECT 1 FROM facts WHERE wording = fact.wording AND (at, seq) > (fact.at, fact.seq));
"""


def delete_copy(path: Path) -> None:
    for each in path, path.with_name(f"{path.name}-journal"):
        each.unlink(missing_ok=True)


class FactIndex:
    """A fact is current until it is retired, replaced or said again."""

    def __init__(self, journal: Log, path: Path) -> None:
        self.journal = journal
        self.cursor = Cursor("", 0)
        self._marks: dict[tuple[str, str], Row] = {}
        self._by_id: dict[str, Kept] = {}
        self._current: dict[int, Kept] = {}
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._connect(path)
        try:
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            snapshot, events = journal.load_snapshot() or (b"", [])
            named, *marks = snapshot.split(b"\n")
            if named == b"%d" % version:
                self._follow([*map(decode, marks), *events])
            else:
                self.close()
                delete_copy(path)
                self._connect(path)
                self._follow(journal.load())
        except BaseException:
            self.close()
            raise

    def _connect(self, path: Path) -> None:
        self._db = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._saved = 0
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    @property
    def unsaved(self) -> int:
        """The changes that the next start would make again."""
        return self._db.total_changes - self._saved

    def commit(self, compact: bool = False) -> None:
        version = 1 + secrets.randbelow(2**31 - 1)
        self._db.execute(f"PRAGMA user_version = {version}")
        self._db.execute("COMMIT")
        if compact:
            self._db.execute("VACUUM")
        self._db.execute("BEGIN")
        self._saved = self._db.total_changes
        self.journal.save_snapshot(b"\n".join([b"%d" % version, *map(to_json, (self.cursor, *self._marks.values()))]))

    def put(self, *rows: Row) -> tuple[list[Kept], set[str]]:
        """Returns the new current facts as they are stored, and the ids of those that no longer are current."""
        stored = self.journal.append(*rows)
        facts = [row for row in stored if isinstance(row, Kept)]
        # A fact that is said again can only displace the latest of its earlier copies.
        latest = "SELECT id FROM facts WHERE wording = ? ORDER BY at DESC, seq DESC LIMIT 1"
        touched = {each for row in facts for (each,) in self._db.execute(latest, (_wording(row),))}
        touched.update(each for row in facts for each in row.replaces)
        self._follow(stored)
        if not touched and len({_wording(row) for row in facts if not row.retired}) == len(facts):
            self._current = _bounded(self._current)
            self._current.update((row.seq, row) for row in facts)
            return facts, touched
        touched.update(row.key for row in facts)
        current = {each for (each,) in self._db.execute(f"SELECT id FROM current WHERE id IN {EACH}", _list(touched))}
        gone = touched - current
        self._current = {seq: row for seq, row in self._current.items() if row.key not in gone}
        return [row for row in facts if row.key in current], gone

    def delete(self, ids: Collection[str]) -> None:
        """For those that the log no longer holds. No free page keeps a copy. Close the index afterwards."""
        for table in "facts", "replaced":
            self._db.execute(f"DELETE FROM {table} WHERE id IN {EACH}", _list(ids))
        self._db.execute("DELETE FROM vectors WHERE seq NOT IN (SELECT seq FROM facts)")
        self.commit(compact=True)

    def mark(self, kind: type[R], audience: str) -> R | None:
        return cast(R | None, self._marks.get((kind.name, audience)))

    def get(self, ids: Collection[str]) -> list[Kept]:
        """Those that exist, current or not, in this order."""
        held = self._by_id = _bounded(self._by_id)
        if missing := [each for each in ids if each not in held]:
            held |= {row.key: row for row in self._rows(f"facts WHERE id IN {EACH}", *_list(missing))}
        return [held[each] for each in ids if each in held]

    def current(self, seq: int) -> Kept | None:
        if held := self._current.get(seq):
            return held
        self._current = _bounded(self._current)
        self._current.update((seq, row) for row in self._rows("current WHERE seq = ?", seq))
        return self._current.get(seq)

    def newest(self, audience: str, limit: int = -1) -> list[Kept]:
        """The current ones, the last to be made first."""
        return self._rows("current WHERE audience = ? ORDER BY seq DESC LIMIT ?", audience, limit)

    def newest_changes(self, audience: str, limit: int) -> list[Kept]:
        return self._rows("current WHERE audience = ? AND change ORDER BY seq DESC LIMIT ?", audience, limit)

    def weightiest(self, audience: str, ranked: Collection[str], ranked_at: int, limit: int) -> list[Kept]:
        """Current ones that may lead a profile: by weight, by the last ranking, and as essentials newer than it."""
        weighty = "current WHERE audience = ? AND weight AND NOT secret {} ORDER BY weight DESC, at DESC LIMIT ?"
        rows = self._rows(weighty.format(""), audience, limit)
        if ranked:
            rows += self._rows(weighty.format("AND weight = ? AND seq > ?"), audience, ESSENTIAL, ranked_at, limit)
            rows += self._rows(f"current WHERE id IN {EACH}", *_list(ranked))
        return sorted({row.key: row for row in rows}.values(), key=lambda row: row.seq)

    def latest_said(self, limit: int) -> list[Kept]:
        """Of any audience, the oldest first."""
        return self._rows("facts WHERE origin IN ('chat', 'import') ORDER BY seq DESC LIMIT ?", limit)[::-1]

    def has_news(self, audience: str) -> bool:
        last = self.mark(Reflected, audience)
        newer = "current WHERE audience = ? AND seq > ? AND origin != 'reflection' LIMIT 1"
        return bool(self._rows(newer, audience, last.seq if last else 0))

    def with_repeats(self, rows: Iterable[Kept]) -> list[Kept]:
        """What was said twice is shown once, and its other copy must not take its place."""
        return self._rows(f"facts WHERE wording IN {EACH} ORDER BY seq", *_list(map(_wording, rows)))

    def drawn_from(self, sources: Collection[str]) -> set[str]:
        select = f"SELECT facts.id FROM facts, json_each(sources) AS source WHERE source.value IN {EACH}"
        return {each for (each,) in self._db.execute(select, _list(sources))}

    def said_in(self, session_id: str) -> set[str]:
        select = "SELECT id FROM facts WHERE conversation = ? AND origin != 'import'"
        return {each for (each,) in self._db.execute(select, (session_id,))}

    def vectors(self, audience: str, model: int, after: int) -> Iterator[tuple[int, bytes | str]]:
        """Each later current fact's number, with its vector or else its text."""
        select = """SELECT current.seq, coalesce(vector, text) FROM current
            LEFT JOIN vectors ON vectors.seq = current.seq AND model = ?
            WHERE audience = ? AND current.seq > ? ORDER BY current.seq"""
        return self._db.execute(select, (model, audience, after))

    def stored_vectors(self, model: int, seqs: Collection[int]) -> dict[int, bytes]:
        select = f"SELECT seq, vector FROM vectors WHERE seq IN {EACH} AND model = ?"
        return dict(self._db.execute(select, (*_list(seqs), model)))

    def keep_vectors(self, model: int, vectors: Mapping[int, bytes]) -> None:
        """That of a fact which has been forgotten meanwhile is not kept."""
        insert = "REPLACE INTO vectors SELECT seq, ?, ? FROM facts WHERE seq = ?"
        self._db.executemany(insert, [(model, vector, seq) for seq, vector in vectors.items()])

    def _follow(self, events: Iterable[Event]) -> None:
        for row in events:
            if isinstance(row, Kept):
                self._db.execute("REPLACE INTO facts VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)", _columns(row))
                for old in row.replaces:
                    self._db.execute("REPLACE INTO replaced VALUES (?, ?)", (old, row.key))
                self._by_id.pop(row.key, None)
            elif isinstance(row, Cursor):
                self.cursor = row
            elif isinstance(row, Row):
                self._marks[row.name, row.key] = row

    def _rows(self, where: str, *values: object) -> list[Kept]:
        return [cast(Kept, decode(line)) for (line,) in self._db.execute(f"SELECT row FROM {where}", values)]


def _columns(row: Kept) -> tuple[object, ...]:
    fact = row.fact
    place = row.seq, row.key, fact.audience, _wording(row), fact.at
    traits = row.weight, row.change, fact.secret, row.retired
    return *place, *traits, fact.origin, fact.conversation, json.dumps(fact.sources), fact.text, to_json(row)


def _wording(row: Kept) -> int:
    return digest(f"{row.fact.audience}\0{wording(row.fact)}")


def _list(values: Iterable[object]) -> tuple[str]:
    return (json.dumps(list(values)),)


def _bounded(cache: dict[K, Kept]) -> dict[K, Kept]:
    return cache if len(cache) < CACHED_ROWS else {}
