"""The copies, the last known state of each file, and each turn's changes: one SQLite file, so all agree after a crash.

Paths are stored as bytes, since a file's name need not be text.
"""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from symbiote.security.checkpoints.changes import Change, Checkpoint, Entry, Turn, same

KEPT_SECONDS = 14 * 86400
MOST_CHECKPOINTS = 1000
HISTORY_BYTES = 1_000_000_000

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA journal_size_limit = 4000000;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
PRAGMA foreign_keys = ON;
CREATE TABLE IF NOT EXISTS contents (id INTEGER PRIMARY KEY, digest TEXT UNIQUE, size INTEGER);
CREATE TABLE IF NOT EXISTS chunks (content INTEGER REFERENCES contents ON DELETE CASCADE, data BLOB);
CREATE INDEX IF NOT EXISTS chunks_by_content ON chunks (content);
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp INTEGER, entry TEXT, digest TEXT, saved INTEGER,
    size INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS checkpoints (id INTEGER PRIMARY KEY AUTOINCREMENT, turn TEXT, session TEXT, at REAL,
    undone_by TEXT, UNIQUE (turn, session));
CREATE TABLE IF NOT EXISTS changes (checkpoint INTEGER REFERENCES checkpoints ON DELETE CASCADE, path BLOB,
    old TEXT, new TEXT, digest TEXT, untold INTEGER, PRIMARY KEY (checkpoint, path)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS watches (id TEXT PRIMARY KEY, watch TEXT, alive REAL);
"""


class Watch(NamedTuple):
    """A call that may be changing files just now."""

    id: str
    turn: Turn
    tops: tuple[str, ...]
    tainted: bool
    background: bool = False


class CheckpointStore:
    """One thread uses it. The caller commits."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        self.db = sqlite3.connect(path, check_same_thread=False)
        self.db.executescript(_SCHEMA)

    def save(self, chunks: Iterable[bytes]) -> str:
        """Keep these bytes once, and return their digest."""
        digest, size = hashlib.sha256(), 0
        content = self.db.execute("INSERT INTO contents DEFAULT VALUES").lastrowid
        for chunk in chunks:
            digest.update(chunk)
            size += len(chunk)
            self.db.execute("INSERT INTO chunks VALUES (?, ?)", (content, chunk))
        named = "UPDATE OR IGNORE contents SET digest = ?, size = ? WHERE id = ?"
        if not self.db.execute(named, (digest.hexdigest(), size, content)).rowcount:
            self.db.execute("DELETE FROM contents WHERE id = ?", (content,))
        return digest.hexdigest()

    def load(self, digest: str) -> Iterator[bytes]:
        query = "SELECT data FROM chunks JOIN contents ON content = id WHERE digest = ? ORDER BY chunks.rowid"
        return (data for (data,) in self.db.execute(query, (digest,)))

    def files(self) -> Iterator[tuple[str, int, bool, int]]:
        """Each known path with its stamp, whether it is saved, and its size."""
        for path, stamp, saved, size in self.db.execute("SELECT path, stamp, saved, size FROM files"):
            yield os.fsdecode(path), stamp, saved, size

    def entry(self, path: str) -> Entry | None:
        row = self.db.execute("SELECT entry FROM files WHERE path = ?", (os.fsencode(path),)).fetchone()
        return _entry(row[0]) if row else None

    def put(self, path: str, stamp: int, entry: Entry) -> None:
        row = os.fsencode(path), stamp, json.dumps(entry), entry.content, entry.saved, entry.size
        self.db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", row)

    def remove(self, path: str) -> None:
        self.db.execute("DELETE FROM files WHERE path = ?", (os.fsencode(path),))

    def record(self, turn: Turn, changes: Iterable[Change], tainted: bool) -> int:
        """Add to the turn's checkpoint, and return its number."""
        key = turn.id, turn.session_id
        find = "SELECT id FROM checkpoints WHERE turn = ? AND session = ?"
        if not self.db.execute(find, key).fetchone():
            self.db.execute("INSERT INTO checkpoints (turn, session) VALUES (?, ?)", key)
        number: int = self.db.execute(find, key).fetchone()[0]
        self.db.execute("UPDATE checkpoints SET at = ?, undone_by = NULL WHERE id = ?", (time.time(), number))
        for path, before, after in changes:
            where = number, os.fsencode(path)
            query = "SELECT old, new, untold FROM changes WHERE checkpoint = ? AND path = ?"
            untold = tainted
            if earlier := self.db.execute(query, where).fetchone():
                self.db.execute("DELETE FROM changes WHERE checkpoint = ? AND path = ?", where)
                old, new, was_untold = earlier
                untold |= bool(was_untold)
                if same(_entry(new), before):  # Else someone changed it between two calls, and theirs is to keep.
                    before = _entry(old)
            if not same(before, after):
                row = json.dumps(before), json.dumps(after), before.content if before else "", untold
                self.db.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", (*where, *row))
        return number

    def changes(self, number: int, only_untold: bool = False) -> list[Change]:
        """Each folder comes before what it holds."""
        query = "SELECT path, old, new FROM changes WHERE checkpoint = ? AND untold >= ? ORDER BY path"
        rows = self.db.execute(query, (number, only_untold))
        return [Change(os.fsdecode(path), _entry(old), _entry(new)) for path, old, new in rows]

    def checkpoints(self) -> list[Checkpoint]:
        """Those that hold a change, newest first."""
        rows = self.db.execute(
            "SELECT id, session, at, undone_by IS NOT NULL, count(*) FROM checkpoints JOIN changes ON checkpoint = id "
            "GROUP BY id ORDER BY id DESC"
        )
        return [Checkpoint(number, session, at, bool(undone), files) for number, session, at, undone, files in rows]

    def turn_of(self, number: int) -> Turn:
        return Turn(*self.db.execute("SELECT turn, session FROM checkpoints WHERE id = ?", (number,)).fetchone())

    def untold(self) -> list[tuple[int, str]]:
        """The checkpoints with tainted changes that no reply has mentioned, each with its session."""
        query = "SELECT DISTINCT id, session FROM checkpoints JOIN changes ON checkpoint = id WHERE untold"
        return self.db.execute(query).fetchall()

    def mark_told(self, number: int) -> None:
        self.db.execute("UPDATE changes SET untold = 0 WHERE checkpoint = ?", (number,))

    def mark_undone(self, number: int, request: str) -> None:
        self.db.execute("UPDATE checkpoints SET undone_by = ? WHERE id = ?", (request, number))
        self.mark_told(number)

    def undone_by(self, request: str) -> int | None:
        row = self.db.execute("SELECT id FROM checkpoints WHERE undone_by = ?", (request,)).fetchone()
        return row[0] if row else None

    def add_watch(self, watch: Watch) -> None:
        fields = watch.turn.id, watch.turn.session_id, watch.tops, watch.tainted, watch.background
        self.db.execute("REPLACE INTO watches VALUES (?, ?, ?)", (watch.id, json.dumps(fields), time.time()))

    def remove_watch(self, watch: Watch) -> None:
        self.db.execute("DELETE FROM watches WHERE id = ?", (watch.id,))

    def watches(self) -> list[tuple[Watch, float]]:
        """Each with the time at which it was last known to be running."""
        found = []
        for name, fields, alive in self.db.execute("SELECT * FROM watches"):
            turn, session, tops, tainted, background = json.loads(fields)
            found.append((Watch(name, Turn(turn, session), tuple(tops), tainted, background), alive))
        return found

    def prune(self) -> None:
        """Drop what is too old, then the oldest until the rest fits. The newest is never dropped for its size."""
        self.db.execute("DELETE FROM checkpoints WHERE at < ?", (time.time() - KEPT_SECONDS,))
        sizes = self.db.execute(
            "SELECT checkpoint, total(size) + 300 * count(*) FROM changes LEFT JOIN contents USING (digest) "
            "GROUP BY checkpoint ORDER BY checkpoint DESC"
        )
        total = 0
        for count, (number, size) in enumerate(sizes.fetchall()):
            total += size
            if count and (total > HISTORY_BYTES or count >= MOST_CHECKPOINTS):
                self.db.execute("DELETE FROM checkpoints WHERE id <= ?", (number,))
                break
        self.db.execute(
            "DELETE FROM contents WHERE digest IS NULL "
            "OR digest NOT IN (SELECT digest FROM files UNION SELECT digest FROM changes)"
        )
        self.db.commit()
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # The log would still hold the dropped copies.


def _entry(text: str) -> Entry | None:
    fields = json.loads(text)
    return Entry(*fields) if fields else None
