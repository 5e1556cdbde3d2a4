"""The tables, their version, and the lock that makes one daemon their writer.

Each file of a store is a row of `files`, and its bytes are rows of `chunks`. Commits are numbered. A term is one
daemon's time as the writer, and a commit that does not name the present term is refused.
"""

import hashlib
import os
import secrets
import socket
from dataclasses import dataclass

from symbiote.storage.format import FORMAT, NewerHome
from symbiote.storage.postgres.connection import BULK_SECONDS, LEASE, PARTED, Connection

VERSION = 1
TAKEN_OVER = "Another Symbiote has taken over the database, so this one stores nothing more."

_DEFINITIONS = (
    """CREATE TABLE home (
        version integer NOT NULL, format integer NOT NULL, identity text NOT NULL, moved_in boolean NOT NULL,
        term text NOT NULL, holder text NOT NULL, commits bigint NOT NULL)""",
    "CREATE TABLE past_terms (term text PRIMARY KEY, commits bigint NOT NULL)",
    """CREATE TABLE files (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL UNIQUE, size bigint NOT NULL,
        modified double precision NOT NULL, changed bigint NOT NULL, rewritten bigint NOT NULL)""",
    """CREATE TABLE chunks (
        file bigint REFERENCES files ON DELETE CASCADE, start bigint, data bytea NOT NULL,
        PRIMARY KEY (file, start))""",
    # Logical replication needs a key for each table that is updated.
    "ALTER TABLE home ADD PRIMARY KEY (identity)",
    f"""CREATE FUNCTION apply_steps(
        writer text, number bigint, kinds text[], names text[], starts bigint[], times float8[], parts bytea[]
    ) RETURNS void LANGUAGE plpgsql AS $$
    DECLARE
        target bigint;
        ending bigint;
    BEGIN
        UPDATE home SET commits = number WHERE term = writer AND commits IN (number - 1, number);
        IF NOT FOUND THEN
            RAISE '{TAKEN_OVER}' USING ERRCODE = '{PARTED}';
        END IF;
        FOR i IN 1 .. cardinality(kinds) LOOP
            ending := starts[i] + length(parts[i]);
            CASE kinds[i]
            WHEN 'remove' THEN
                DELETE FROM files WHERE name = names[i];
                CONTINUE;
            WHEN 'move' THEN
                UPDATE files SET name = convert_from(parts[i], 'UTF8'), changed = number, rewritten = number
                WHERE name = names[i] RETURNING id INTO target;
            WHEN 'blank' THEN
                UPDATE files SET changed = number, rewritten = number WHERE name = names[i] RETURNING id INTO target;
                UPDATE chunks SET data = overlay(data
                    PLACING substr(parts[i], 1, (least(ending, start + length(data)) - greatest(starts[i], start))::int)
                    FROM (greatest(starts[i], start) - start + 1)::int)
                WHERE file = target AND start < ending
                    AND start >= (SELECT max(start) FROM chunks WHERE file = target AND start <= starts[i]);
            WHEN 'append' THEN
                IF starts[i] = 0 THEN
                    INSERT INTO files (name, size, modified, changed, rewritten)
                    VALUES (names[i], 0, 0, number, number) ON CONFLICT DO NOTHING;
                END IF;
                UPDATE files SET size = ending, modified = times[i], changed = number
                WHERE name = names[i] AND size = starts[i] RETURNING id INTO target;
                IF target IS NOT NULL AND ending > starts[i] THEN
                    INSERT INTO chunks VALUES (target, starts[i], parts[i]);
                END IF;
            END CASE;
            IF target IS NULL THEN
                RAISE 'The cache of % was changed from outside. Start Symbiote again to repair it.', names[i]
                USING ERRCODE = '{PARTED}';
            END IF;
        END LOOP;
    END $$""",
)
_HOLDING = """
FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND granted AND datname = current_database()
    AND classid::bigint = %s AND objid::bigint = %s AND objsubid = 2
"""


@dataclass
class Head:
    """The one row of `home`."""

    identity: str
    moved_in: bool
    term: str
    holder: str
    commits: int


def read_head(connection: Connection) -> Head | None:
    """None if the schema holds no home. A newer one is refused."""
    if not connection.run("SELECT FROM pg_tables WHERE schemaname = %s AND tablename = 'home'", [connection.schema]):
        return None
    home = f"{_quoted(connection.schema)}.home"  # By its whole name, a missing right is reported as such.
    [(version,)] = connection.run(f"SELECT version FROM {home}")
    if version <= VERSION:
        [(written, *fields)] = connection.run("SELECT format, identity, moved_in, term, holder, commits FROM home")
        if written <= FORMAT:
            return Head(*fields)
    raise NewerHome(f"A newer Symbiote has written {connection.place}. Upgrade to open it; it is untouched.")


def create(connection: Connection, identity: str) -> Head:
    head = Head(identity, False, "", "", 0)
    connection.run("BEGIN")
    # IF NOT EXISTS would ask for the right to create one even so.
    if not connection.run("SELECT FROM pg_namespace WHERE nspname = %s", [connection.schema]):
        connection.run(f"CREATE SCHEMA {_quoted(connection.schema)}")
    for definition in _DEFINITIONS:
        connection.run(definition, seconds=BULK_SECONDS)
    connection.run("INSERT INTO home VALUES (%s, %s, %s, false, '', '', 0)", [VERSION, FORMAT, identity])
    connection.run("COMMIT", seconds=BULK_SECONDS)
    return head


def try_lock(connection: Connection) -> bool:
    key = _lock_key(connection)
    if connection.run("SELECT pg_try_advisory_lock(%s::int, %s::int)", key)[0][0]:
        return True
    # The server's idle timeouts do not cover a holder that went silent in the middle of a message.
    connection.run(
        f"SELECT pg_terminate_backend(pid) {_HOLDING} AND usename = current_user"
        f" AND wait_event IN ('ClientRead', 'ClientWrite') AND state_change < now() - interval '{LEASE + 1}s'",
        key,
    )
    return False


def is_locked(connection: Connection) -> bool:
    return bool(connection.run(f"SELECT {_HOLDING}", _lock_key(connection)))


def begin_term(connection: Connection, head: Head) -> None:
    """For the holder of the lock. From here on no earlier writer can commit."""
    head.term, head.holder = secrets.token_hex(8), f"process {os.getpid()} on {socket.gethostname()}"
    connection.run(
        "WITH ended AS (INSERT INTO past_terms SELECT term, commits FROM home)"
        " UPDATE home SET term = %s, holder = %s, format = %s",
        [head.term, head.holder, FORMAT],
    )


def has_commit(connection: Connection, head: Head, term: str, commit: int) -> bool:
    """False if the database has been set back to before it, even if it has gone on since."""
    if term == head.term:
        return commit <= head.commits
    return bool(connection.run("SELECT FROM past_terms WHERE term = %s AND commits >= %s", [term, commit]))


def _lock_key(connection: Connection) -> list[int]:
    digest = hashlib.sha256(f"symbiote {connection.schema}".encode()).digest()
    return [int.from_bytes(part) >> 1 for part in (digest[:4], digest[4:8])]


def _quoted(name: str) -> str:
    from psycopg.sql import Identifier

    return Identifier(name).as_string()
