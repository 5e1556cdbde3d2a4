"""What every back end promises. To test another, add it to `BACK_ENDS`."""

import asyncio
import threading
import time
from dataclasses import dataclass, replace
from itertools import count

import pytest

from symbiote.config.home import Home
from symbiote.config.load import load
from symbiote.core.errors import Invalid
from symbiote.core.events import ModelFailed
from symbiote.core.redact import Redactor
from symbiote.storage import open_storage
from symbiote.storage.codec import as_stored
from symbiote.storage.files.storage import FileStorage
from symbiote.storage.interface import Removed, Row
from symbiote.storage.postgres.storage import PostgresStorage
from tests.postgres import tables_with
from tests.running import eventually

SECRET = "hunter2-hunter2"


class Files:
    def __init__(self, request):
        self.folder = request.getfixturevalue("tmp_path") / "state"

    def open(self, same_machine=False):
        """As the next writer would."""
        return self.reader()

    def reader(self):
        """As another process would, while the writer goes on."""
        return FileStorage(self.folder, Redactor([SECRET]))

    def holds(self, text):
        """Anywhere at all, below the interface."""
        return files_hold(self.folder, text)


class Database:
    """Each opening is on a new machine with an empty cache, so whatever it reads came from the database."""

    def __init__(self, request):
        self.request, self.url, self.writer = request, request.getfixturevalue("database"), None
        self.folders = (request.getfixturevalue("tmp_path") / f"machine{n}" for n in count())

    def open(self, same_machine=False):
        if self.writer:
            self.writer.release()
        if not same_machine:
            self.folder = next(self.folders)
        self.writer = self._storage(self.folder)
        self.writer.claim(patience=30)
        return self.writer

    def reader(self):
        storage = self._storage(next(self.folders))
        storage.follow()
        return storage

    def holds(self, text):
        eventually(lambda: not self.writer.status().uncommitted)
        return bool(tables_with(self.url, text)) or files_hold(self.folder, text)

    def _storage(self, folder):
        storage = PostgresStorage(folder, Redactor([SECRET]), self.url, "symbiote")
        self.request.addfinalizer(storage.release)
        return storage


def files_hold(folder, text):
    return any(text.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


BACK_ENDS = {"files": Files, "postgres": Database}


@pytest.fixture(params=BACK_ENDS)
def back_end(request):
    return BACK_ENDS[request.param](request)


@pytest.fixture
async def storage(back_end):
    storage = back_end.open()
    await storage.start()
    yield storage
    await storage.close()


@dataclass
class Note(Row, name="contract.note"):
    text: str


@dataclass
class Count(Row, name="contract.count"):
    count: int


def filled(storage, *words, name="chats/a"):
    log = storage.log(name)
    log.append(*map(ModelFailed, words))
    return log


def texts(events):
    return [event.error for event in events]


def names(logs):
    return [log.name for log in logs]


async def while_rewriting(log, change, meanwhile):
    """Do something on the loop while the rewrite is held at its first event."""
    began, go_on = threading.Event(), threading.Event()

    def held(event):
        began.set()
        assert go_on.wait(30)
        return change(event)

    rewrite = asyncio.create_task(log.rewrite(held))
    await asyncio.to_thread(began.wait, 30)
    try:
        meanwhile()
    finally:
        go_on.set()
    return await rewrite


def without_quokkas(event):
    return None if "quokka" in event.error else event


async def test_a_log_gives_back_its_events_in_order_and_numbers_on(storage, back_end):
    assert storage.log("chats/a").load() == [] and storage.log("chats/a").modified() == 0 and not storage.logs("chats")
    await filled(storage, "one", "two").sync()
    log = filled(back_end.open(), "three")
    assert [(each.seq, each.error) for each in log.load()] == [(1, "one"), (2, "two"), (3, "three")]
    assert texts(log.forwards()) == texts(log.backwards())[::-1] == ["one", "two", "three"]
    assert texts(log.since(1)) == ["two", "three"] and log.seq == 3 and log.modified() > 0


async def test_what_is_returned_is_what_is_stored_and_holds_no_secret(storage, back_end):
    log = storage.log("a")
    stored = log.append(ModelFailed(f"{SECRET} \0 \ud83d \u2028\r\n"))
    await log.sync()
    assert stored == back_end.reader().log("a").load() and texts(stored) == ["[redacted] \0 \ufffd \u2028\r\n"]
    storage.table("t").put(Note("k", SECRET))
    await storage.table("t").sync()
    assert not back_end.holds(SECRET)


@pytest.mark.parametrize("length", [1, 200_000])
async def test_nul_and_lone_surrogates_cost_no_text(storage, back_end, length):
    """Half a character has no UTF-8, so it is stored as the replacement character."""
    given, kept = "a\0\udc00b\\u0000🦘\ud83d" * length, "a\0\ufffdb\\u0000🦘\ufffd" * length
    log, table, data = filled(storage, given), storage.table("t"), given.encode(errors="surrogatepass")
    table.put(Note("k\0", given))
    name, *_ = await asyncio.gather(storage.blobs("b").put(data), log.sync(), table.sync())
    other = back_end.reader()
    assert texts(other.log("chats/a").forwards()) == [other.table("t").peek(Note)["k\0"].text] == [kept]
    assert other.blobs("b").get(name) == data


async def test_an_archived_log_is_read_as_before_and_an_append_brings_it_back(storage, back_end):
    first, _ = filled(storage, "one"), filled(storage, "other", name="chats/b")
    first.archive()
    await first.sync()
    storage = back_end.open()
    assert names(storage.logs("chats")) == ["chats/a", "chats/b"]
    assert names(storage.logs("chats", archived=False)) == names(storage.logs("chats", starting="b")) == ["chats/b"]
    reader = storage.log("chats/a")
    assert reader.archived and texts(reader.forwards()) == ["one"]
    filled(storage, "two")
    assert texts(reader.forwards()) == ["one", "two"] and len(storage.logs("chats", archived=False)) == 2


async def test_a_rewrite_leaves_no_trace_and_keeps_numbers_and_date(storage, back_end):
    log = filled(storage, "one", "a quokka", "wombat", "last quokka")
    log.save_snapshot(b"quokka")
    modified = log.modified()
    await log.sync()
    assert back_end.holds("wombat")
    assert not await log.rewrite(lambda event: event) and log.load_snapshot()
    assert await log.rewrite(lambda each: replace(each, error="new") if each.seq == 3 else without_quokkas(each))
    assert not back_end.holds("quokka") and not back_end.holds("wombat")
    assert log.load_snapshot() is None and log.modified() == pytest.approx(modified, abs=1e-5, rel=0)
    again = filled(back_end.open(), "five")
    assert [(each.seq, each.error) for each in again.forwards()] == [(1, "one"), (3, "new"), (5, "five")]


async def test_a_rewrite_takes_in_what_is_appended_meanwhile(storage, back_end):
    log = filled(storage, "one", "quokka")
    log.archive()
    assert await while_rewriting(log, without_quokkas, lambda: filled(storage, "two", "late quokka"))
    await filled(storage, "three").sync()
    assert texts(back_end.reader().log("chats/a").load()) == ["one", "two", "three"]
    assert not back_end.holds("quokka") and not log.archived


async def test_rewrites_at_once_both_take_effect(storage):
    log = filled(storage, "one", "two", "three")
    await asyncio.gather(*(log.rewrite(lambda each, n=n: None if each.seq == n else each) for n in (1, 3)))
    assert texts(log.forwards()) == ["two"]


async def test_a_rewrite_does_not_bring_back_a_deleted_log(storage, back_end):
    log = filled(storage, "wombat", "quokka")
    log.save_snapshot(b"wombat")
    assert not await while_rewriting(log, without_quokkas, log.delete)
    assert not back_end.holds("wombat") and not storage.logs("chats")
    assert filled(storage, "anew").seq == 1


async def test_a_rewrite_that_fails_changes_nothing(storage):
    log = filled(storage, "one", "two")
    with pytest.raises(ZeroDivisionError):
        await log.rewrite(lambda each: None if each.seq == 1 else 1 / 0)
    assert texts(filled(storage, "three").forwards()) == ["one", "two", "three"]


async def test_a_snapshot_comes_with_the_events_after_it(storage, back_end):
    log = filled(storage, "one")
    assert log.load_snapshot() is None
    log.save_snapshot(b"state\n\0")
    await filled(storage, "two").sync()
    log = back_end.open(same_machine=True).log("chats/a")
    data, events = log.load_snapshot()
    assert (data, texts(events), log.seq) == (b"state\n\0", ["two"], 2)


async def test_it_says_which_logs_hold_what(storage):
    quoted = 'a "café"\nline'
    filled(storage, "one", quoted).archive()
    filled(storage, "one", name="chats/b")
    filled(storage, "neither", name="chats/c")
    filled(storage, "one", name="other/d")
    found = await storage.holding("chats", [b"one", as_stored(quoted), b"absent"])
    assert found == {"chats/a": {b"one", as_stored(quoted)}, "chats/b": {b"one"}}


async def test_a_table_keeps_the_newest_row_of_each_kind_and_key(storage, back_end):
    table = storage.table("plugin/notes")
    table.put(Note("a", "old"), Note("b", "b"), Note("c", "c"), Count("a", 1))
    table.put(Note("a", "new"), Removed("c", Note.name))
    table.remove(Note, "absent")
    await table.sync()
    other = back_end.reader().table("plugin/notes")
    for rows in storage.table("plugin/notes").rows(Note), other.peek(Note), other.rows(Note):
        assert [(key, row.text) for key, row in rows.items()] == [("a", "new"), ("b", "b")]
    assert other.rows(Count)["a"].count == 1


@pytest.mark.parametrize("way", ["purge", "tidy"])
async def test_a_table_can_leave_no_trace_of_a_row(storage, back_end, way):
    table = storage.table("t")
    for _ in range(2):
        table.put(Note("quokka", "gone"), Note("b", "wombat"), Note("b", "kept"))
        table.remove(Note, "quokka")
        await table.purge() if way == "purge" else table.tidy()
        await table.sync()
        assert not back_end.holds("quokka") and not back_end.holds("wombat")
    assert [row.text for row in back_end.reader().table("t").rows(Note).values()] == ["kept"]


@pytest.mark.parametrize("tidied", [False, True])
async def test_a_purge_loses_no_change_made_meanwhile(storage, back_end, tidied):
    table = storage.table("t")
    table.put(Note("a", "old"), Note("a", "new"), Note("b", "quokka"))
    purge = asyncio.create_task(table.purge())
    await asyncio.sleep(0)
    table.put(Note("c", "late"))
    table.remove(Note, "b")
    if tidied:
        table.tidy()
    await asyncio.gather(purge, table.purge())
    await table.sync()
    assert list(back_end.reader().table("t").rows(Note)) == ["a", "c"] and not back_end.holds("quokka")


async def test_blobs_are_stored_once_and_one_that_is_wanted_again_stays(storage, back_end):
    blobs = storage.blobs("plugin/files")
    name, decided = await blobs.put(b"quokka\0"), time.time()
    assert await blobs.put(b"quokka\0") == name and blobs.names() == [name] and not storage.blobs("other").names()
    blobs.remove([name], put_before=decided)
    assert back_end.reader().blobs("plugin/files").get(name) == b"quokka\0" and blobs.get(f"../files/{name}") is None
    blobs.remove([name, name])
    assert blobs.get(name) is None and not back_end.holds("quokka")


async def test_a_record_keeps_its_key_whatever_is_erased(storage, back_end):
    log = storage.record_log("memory/records")
    keys = log.append([b'"quokka"', b'"kept"', b"wombat", b'"twice"'])
    log.set_aside(keys[2])
    log.blank(keys[3])
    assert len(storage.damaged("memory")) == 1
    log.erase(keys[:1], [b"womb"])
    log.sync()
    log.close()
    again = back_end.open().record_log("memory/records")
    assert (again.identity, again.start, again.size) == (log.identity, keys[0], log.size)
    assert [key for key, line in again.lines(again.start) if line.strip()] == [keys[1]]
    assert again.line(keys[1]) == b"".join(storage.record_lines("memory/records")).strip() == b'"kept"'
    assert not (back_end.holds("quokka") or back_end.holds("wombat") or storage.damaged("memory"))
    again.close()


async def test_a_long_record_is_erased_whole_and_its_neighbours_stay(storage, back_end):
    log = storage.record_log("memory/records")
    keys = log.append([b'"before"', b'"' + b"quokka " * 100_000 + b'"', b'"after"'])
    log.sync()
    assert back_end.holds("quokka")
    log.erase(keys[1:2], [])
    log.close()
    assert b"".join(back_end.reader().record_lines("memory/records")).split() == [b'"before"', b'"after"']
    assert not back_end.holds("quokka")


@pytest.mark.parametrize("name", ["", "../out", "/etc", "a//b", "Upper", "a:b", ".hidden", "index/a", "archive/a"])
async def test_a_bad_name_is_refused(storage, name):
    for opener in storage.log, storage.logs, storage.table, storage.blobs, storage.record_log:
        with pytest.raises(Invalid, match="cannot name a store"):
            opener(name)


def test_all_who_hold_a_config_share_its_storage(tmp_path):
    config = load(Home(tmp_path))
    assert open_storage(config).table("t") is open_storage(replace(config)).table("t")
    assert not list(tmp_path.iterdir())
