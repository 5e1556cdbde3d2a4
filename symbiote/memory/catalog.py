"""The derived tables: where each record lies, its neighbours, its use, and each audience's term counts."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from itertools import permutations
from pathlib import Path
from typing import get_args

from symbiote.core.memory import Source
from symbiote.memory.entry import Entry, Row
from symbiote.memory.log import Use, Verdict
from symbiote.memory.retention import fading, is_lasting
from symbiote.memory.term_counts import TermCounts

CACHED_ENTRIES = 1_500
WORKING = 3600
"""Seconds for which talk counts as part of the present session."""
_SCHEMA = """
PRAGMA secure_delete = ON;
PRAGMA cache_size = -1000;
PRAGMA cache_spill = 750;
CREATE TABLE IF NOT EXISTS rows (key INTEGER PRIMARY KEY, id INTEGER UNIQUE, audience, thread, position, source, at,
    seq, traits, terms, marks, uses, last_used, votes);
CREATE INDEX IF NOT EXISTS by_thread ON rows (thread, position);
CREATE INDEX IF NOT EXISTS by_time ON rows (audience, source, at);
CREATE INDEX IF NOT EXISTS learned ON rows (audience) WHERE uses OR votes;
CREATE TABLE IF NOT EXISTS counts (term INTEGER PRIMARY KEY, n);
CREATE TABLE IF NOT EXISTS links (key, other, strength, at, PRIMARY KEY (key, other)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS audiences (name PRIMARY KEY);
CREATE TABLE IF NOT EXISTS cursor (one INTEGER PRIMARY KEY, key, seal, records);
"""
EACH = "(SELECT value FROM json_each(?))"
"""Follows `IN`, and takes a JSON list as its parameter."""


class Catalog:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, check_same_thread=False)
        try:
            self._db.executescript(_SCHEMA)
            self._db.execute("BEGIN")  # Outside a transaction, every statement locks and checks the file anew.
            self.audiences: set[str] = {name for (name,) in self._db.execute("SELECT name FROM audiences")}
            saved = self._db.execute("SELECT key, seal, records FROM cursor").fetchone()
        except sqlite3.Error:
            self._db.close()
            raise
        self.saved: tuple[int, int, int] = saved or (0, 0, 0)
        """The cursor, the seal of the log up to it, and the number of records, at the last commit."""
        self.size = self.saved[2]
        self._entries: dict[int, Entry] = {}
        self._positions: dict[int, int] = {}
        """The last in each thread that has grown since the commit."""
        self.counts = TermCounts(self._db)

    def close(self) -> None:
        self._db.close()

    def commit(self, cursor: int, seal: int) -> None:
        self.counts.write()
        self._db.execute("REPLACE INTO cursor VALUES (1, ?, ?, ?)", (cursor, seal, self.size))
        self._db.commit()
        self._db.execute("BEGIN")
        self._positions.clear()
        self.saved = cursor, seal, self.size

    def insert(self, row: Row, audience: str) -> Row | None:
        """The row with its position, or None if its id is taken."""
        if (last := self._positions.get(row.thread)) is None:
            (last,) = self._db.execute("SELECT max(position) FROM rows WHERE thread = ?", (row.thread,)).fetchone()
        row = row if last is None else row._replace(position=last + 1)
        if not self._db.execute("INSERT OR IGNORE INTO rows VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)", row).rowcount:
            return None
        if audience not in self.audiences:
            self.audiences.add(audience)
            self._db.execute("INSERT INTO audiences VALUES (?)", (audience,))
        self._positions[row.thread] = row.position
        self.counts.add(row)
        self.size += 1
        if len(self._entries) < CACHED_ENTRIES:  # The next turn is likely to ask for it.
            self._entries[row.key] = Entry(row)
        return row

    def delete(self, keys: Collection[int]) -> None:
        for row in [entry.row for entry in self.entries(keys)]:
            self._db.execute("DELETE FROM rows WHERE key = ?", (row.key,))
            self.counts.subtract(row)
            self.size -= 1
        self._db.execute(f"DELETE FROM links WHERE key IN {EACH} OR other IN {EACH}", (str(list(keys)),) * 2)
        self._entries.clear()
        self._positions.clear()

    def learn(self, line: Use | Verdict) -> None:
        keys = self.find(line.used if isinstance(line, Use) else [line.judged]).values()
        rows = [entry.row for entry in self.entries(keys)]
        for row in rows:
            if isinstance(line, Use):
                self._db.execute("UPDATE rows SET uses = uses + 1, last_used = ? WHERE key = ?", (line.at, row.key))
            else:
                votes = max(-3, min(3, row.votes + (1 if line.helpful else -1)))
                self._db.execute("UPDATE rows SET votes = ? WHERE key = ?", (votes, row.key))
            self._entries.pop(row.key, None)
        if isinstance(line, Use):
            for one, other in permutations(rows[:6], 2):
                if one.audience == other.audience:
                    self._link(one.key, other.key, line.at)

    def _link(self, key: int, other: int, now: float) -> None:
        old = self._db.execute("SELECT strength, at FROM links WHERE key = ? AND other = ?", (key, other)).fetchone()
        strength = old[0] * fading(now - old[1]) if old else 0
        self._db.execute("REPLACE INTO links VALUES (?, ?, ?, ?)", (key, other, strength + (1 - strength) / 4, now))

    def associates(self, key: int, now: float) -> dict[int, float]:
        """The keys of records that were shown with this one, and how strong each tie still is, from 0 to 1."""
        found = self._db.execute("SELECT other, strength, at FROM links WHERE key = ? ORDER BY at DESC LIMIT 8", (key,))
        return {other: strength * fading(now - at) for other, strength, at in found}

    def find(self, ids: Iterable[int]) -> dict[int, int]:
        """Keys by the digests of ids."""
        return dict(self._select("rows.id, rows.key", "id", ids))

    def entries(self, keys: Collection[int]) -> list[Entry]:
        if len(self._entries) > CACHED_ENTRIES:
            self._entries.clear()
        held = self._entries
        if missing := [key for key in keys if key not in held]:
            for row in self._select("rows.*", "key", missing):
                held[row[0]] = Entry(Row._make(row))
        return [held[key] for key in keys if key in held]

    def around(self, row: Row, before: int, after: int, traits: int = 0) -> list[Entry]:
        """Its neighbours in the conversation that have these traits, in order."""
        select = "SELECT key FROM rows WHERE thread = ? AND position BETWEEN ? AND ? AND traits & ? = ?"
        found = self._db.execute(select, (row.thread, row.position - before, row.position + after, traits, traits))
        keys = [key for (key,) in found if key != row.key]
        return self.entries(keys) if keys else []

    def between(self, audience: int, sources: Sequence[Source], start: float, end: float, k: int) -> list[int]:
        """Up to `k` keys for each source, the newest first."""
        select = "SELECT key FROM rows WHERE audience = ? AND source = ? AND at BETWEEN ? AND ?"
        select += " ORDER BY at DESC, key DESC LIMIT ?"
        return [key for source in sources for (key,) in self._db.execute(select, (audience, source, start, end, k))]

    def stats(self, audiences: Sequence[int], now: float) -> dict[str, int]:
        whose = (str(list(audiences)),)
        counts = dict.fromkeys(get_args(Source), 0)
        counts |= self._db.execute(f"SELECT source, count(*) FROM rows WHERE audience IN {EACH} GROUP BY 1", whose)
        recent = f"SELECT count(*) FROM rows WHERE audience IN {EACH} AND source = 'chat' AND at > ?"
        (working,) = self._db.execute(recent, (*whose, now - WORKING)).fetchone()
        lasting = counts["comb"] + counts["archival"]
        learned = f"SELECT source, votes, uses, at, last_used FROM rows WHERE audience IN {EACH} AND (uses OR votes)"
        for source, votes, uses, at, last_used in self._db.execute(learned, whose):
            if source != "chat" or at <= now - WORKING:
                lasting += is_lasting(source, votes, uses, now - max(at, last_used)) - (source in ("comb", "archival"))
        records = sum(counts.values())
        tiers = {"working": working, "episodic": records - working - lasting, "semantic": lasting}
        return {"records": records} | counts | tiers

    def is_sound(self) -> bool:
        return bool(self._db.execute("PRAGMA quick_check").fetchone() == ("ok",))

    def _select(self, columns: str, by: str, values: Iterable[int]) -> sqlite3.Cursor:
        """A join takes half the time of `IN`, which first makes a table of the list."""
        select = f"SELECT {columns} FROM json_each(?) CROSS JOIN rows ON rows.{by} = value"
        return self._db.execute(select, (str(list(values)),))
