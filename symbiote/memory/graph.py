"""The graph of entities: two are joined when one record mentions both. Each audience has its own."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from symbiote.core.memory import Record
from symbiote.memory.derived import Database, Feed, Follower
from symbiote.memory.entities import entities, key

SCHEMA = """
CREATE TABLE IF NOT EXISTS mentions (audience TEXT, entity TEXT, record TEXT, name TEXT, at REAL,
    PRIMARY KEY (record, entity)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_entity ON mentions (audience, entity, at);
"""
PAIRS = "mentions a JOIN mentions b ON a.record = b.record AND a.entity != b.entity WHERE a.audience = ?"
PATIENCE = 10
MOST_QUERY_WORDS = 60
LONGEST_NAME_WORDS = 4


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    mentions: int


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    weight: int
    """How many records mention both."""


@dataclass(frozen=True)
class Surroundings:
    entities: list[Node]
    neighbours: list[Node]
    edges: list[Edge]
    records: list[str]


class Graph(Follower):
    TABLE = "mentions"
    BATCH = 500

    def __init__(self, folder: Path, feed: Feed) -> None:
        super().__init__(Database(folder / "graph.db", SCHEMA), feed)

    async def nodes(self, audience: str, containing: str, limit: int) -> list[Node]:
        """The most mentioned first."""
        return await self._nodes(audience, "instr(entity, ?)", [key(containing)], limit)

    async def edges(self, audience: str, containing: str, limit: int) -> list[Edge]:
        """The heaviest first."""
        condition = "a.entity < b.entity AND (instr(a.entity, ?) OR instr(b.entity, ?))"
        return await self._edges(audience, condition, [key(containing)] * 2, limit)

    async def stats(self, audience: str) -> dict[str, int]:
        [(nodes, records, mentions)] = await self._rows(
            "SELECT count(DISTINCT entity), count(DISTINCT record), count(*) FROM mentions WHERE audience = ?", audience
        )
        pairs = f"SELECT DISTINCT a.entity, b.entity FROM {PAIRS} AND a.entity < b.entity"
        [(edges,)] = await self._rows(f"SELECT count(*) FROM ({pairs})", audience)
        return {"nodes": nodes, "edges": edges, "records": records, "mentions": mentions}

    async def around(self, audience: str, query: str, limit: int) -> Surroundings:
        """The entities that the query names in any case, their neighbours, and the newest records of each."""
        phrases = list({*_phrases(query), *entities(query)})
        named = await self._nodes(audience, _among("entity", phrases), phrases, limit)
        keys = [node.id for node in named]
        edges = await self._edges(audience, _among("a.entity", keys), keys, limit)
        edges = [edge for edge in edges if edge.target not in keys or edge.source < edge.target]
        others = list({edge.target for edge in edges}.difference(keys))
        neighbours = await self._nodes(audience, _among("entity", others), others, limit)
        newest = "SELECT record FROM mentions WHERE audience = ? AND entity = ? ORDER BY at DESC LIMIT ?"
        records: list[str] = []
        for ring in named, neighbours:
            each = [await self._rows(newest, audience, node.id, limit) for node in ring]
            records += [row[0] for turn in zip_longest(*each) for row in turn if row]
        return Surroundings(named, neighbours, edges, list(dict.fromkeys(records))[:limit])

    async def _nodes(self, audience: str, condition: str, values: Sequence[str], limit: int) -> list[Node]:
        select = f"SELECT entity, max(name), count(*) FROM mentions WHERE audience = ? AND {condition}"
        rows = await self._rows(f"{select} GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT ?", audience, *values, limit)
        return [Node(*row) for row in rows]

    async def _edges(self, audience: str, condition: str, values: Sequence[str], limit: int) -> list[Edge]:
        select = f"SELECT a.entity, b.entity, count(*) FROM {PAIRS} AND {condition}"
        rows = await self._rows(f"{select} GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT ?", audience, *values, limit)
        return [Edge(*row) for row in rows]

    async def _rows(self, sql: str, *values: object) -> list[Any]:
        return await self.database.run(lambda db: db.execute(sql, values).fetchall())

    def _absorb(self, db: sqlite3.Connection, records: Sequence[Record]) -> None:
        rows = [
            (each.audience, k, each.id, name, each.at) for each in records for k, name in entities(each.text).items()
        ]
        db.executemany("REPLACE INTO mentions VALUES (?, ?, ?, ?, ?)", rows)


def _phrases(query: str) -> list[str]:
    words = [word.strip(".,;:!?()\"'“”").removesuffix("'s").removesuffix("’s") for word in key(query).split()]
    starts, lengths = range(min(len(words), MOST_QUERY_WORDS)), range(1, LONGEST_NAME_WORDS + 1)
    return [" ".join(words[start : start + length]) for start in starts for length in lengths]


def _among(column: str, values: Collection[str]) -> str:
    return f"{column} IN ({', '.join('?' * len(values))})"
