"""Changes to files in the form that the database applies, and sending them."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from symbiote.storage.postgres.connection import ANSWER_SECONDS, Connection

CHUNK = 1 << 18
"""The most bytes in a row, and so about the most that blanking a line writes."""
BATCH_BYTES, BATCH_STEPS = 1 << 20, 500


class Step(NamedTuple):
    kind: Literal["append", "blank", "move", "remove"]
    name: str
    start: int = 0
    modified: float = 0.0
    data: bytes = b""
    """For a move, the new name."""


def appending(name: str, start: int, modified: float, data: bytes) -> list[Step]:
    return [Step("append", name, start + at, modified, data[at : at + CHUNK]) for at in range(0, len(data) or 1, CHUNK)]


def joined(steps: Iterable[Step]) -> list[Step]:
    """The same changes in fewer rows. Only for steps that are committed together."""
    result: list[Step] = []
    growing: dict[str, int] = {}
    for step in steps:
        if step.kind != "append":
            growing.clear()
        elif (at := growing.get(step.name)) is not None and _continues(result[at], step):
            result[at] = result[at]._replace(modified=step.modified, data=result[at].data + step.data)
            continue
        else:
            growing[step.name] = len(result)
        result.append(step)
    return result


def batches(steps: Iterable[Step]) -> Iterator[list[Step]]:
    """Each is small enough to be answered soon."""
    batch: list[Step] = []
    size = 0
    for step in steps:
        batch.append(step)
        size += len(step.data)
        if size >= BATCH_BYTES or len(batch) >= BATCH_STEPS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def commit(connection: Connection, term: str, number: int, steps: list[Step], seconds: float = ANSWER_SECONDS) -> None:
    """All or none, and as a rule in one round trip."""
    parts = list(batches(steps))
    if len(parts) > 1:
        connection.run("BEGIN")
    for part in parts:
        columns = [list(column) for column in zip(*part, strict=True)]
        connection.run("SELECT apply_steps(%s, %s, %b, %b, %b, %b, %b)", [term, number, *columns], seconds)
    if len(parts) > 1:
        connection.run("COMMIT", seconds=seconds)


def _continues(first: Step, second: Step) -> bool:
    return first.start + len(first.data) == second.start and len(first.data) + len(second.data) <= CHUNK
