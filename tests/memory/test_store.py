import asyncio
import random
import shutil
import threading
from dataclasses import replace

import pytest

from symbiote.config.settings import MemorySettings
from symbiote.core.errors import NotFound, StorageError
from symbiote.core.memory import GROUPS, Record
from symbiote.core.redact import Redactor
from symbiote.memory import store as module
from symbiote.memory.index import Index
from symbiote.memory.store import MemoryStore
from symbiote.storage.files.storage import FileStorage
from tests.disk import files_with

FACT = Record(id="a", text="The door code is zebra7741", audience="owner", source="chat", at=1, speaker="Quillon")
OTHER = replace(FACT, id="b", text="The ferry leaves at noon", speaker="")


def opened(state):
    return MemoryStore(FileStorage(state, Redactor(["hunter2hunter2"])), MemorySettings())


@pytest.fixture
async def store(tmp_path):
    store = opened(tmp_path)
    yield store
    await store.close()


@pytest.fixture
async def truth(store, tmp_path):
    """The file of a closed store that holds both records."""
    await store.add([FACT, OTHER])
    await store.close()
    return tmp_path / "memory/records.jsonl"


async def found(store, query):
    return [hit.record.id for hit in await store.search(query, ["owner"], 10)]


async def test_an_unused_store_touches_nothing(store, tmp_path):
    await store.tick()
    assert store.status() == {"state": "idle"} and not list(store.records()) and not list(tmp_path.iterdir())


async def test_a_record_is_searchable_at_once_and_added_once(store):
    assert await store.add([FACT, FACT]) == 1
    assert await found(store, "door") == ["a"]
    await store.tick()
    assert await store.add([FACT, OTHER]) == 1
    assert list(store.records()) == [FACT, OTHER] and await store.get(["b", "c"]) == [OTHER]


async def test_uncommitted_records_survive_a_kill(store, truth, tmp_path_factory, tmp_path):
    await store.add([replace(FACT, id="c", text="A heron came")])
    after = opened(shutil.copytree(tmp_path, tmp_path_factory.mktemp("killed") / "state"))
    assert await found(after, "heron") == ["c"] and await after.check() == []
    await after.close()


async def test_it_lets_go_when_idle_and_opens_again_without_a_rebuild(store, monkeypatch):
    await store.add([FACT])
    monkeypatch.setattr(module, "IDLE", -1)
    await store.tick()
    assert store.status() == {"state": "idle"}
    monkeypatch.delattr(Index, "catch_up")
    assert await found(store, "door") == ["a"]


async def test_secrets_and_broken_characters_never_reach_the_disk(store, tmp_path):
    await store.add([replace(FACT, text="key hunter2hunter2 \ud83d")])
    assert [record.text for record in store.records()] == ["key [redacted] \ufffd"]


@pytest.mark.parametrize("pattern", ["catalog.db", "meta.json", "*.idx", "*.term", "*.fast"])
@pytest.mark.parametrize("content", [None, b"rubbish" * 99], ids=["deleted", "garbled"])
async def test_a_damaged_index_rebuilds(store, truth, tmp_path, pattern, content):
    (path,) = (tmp_path / "index/memory").rglob(pattern)
    path.write_bytes(content) if content else path.unlink()
    assert await found(store, "door") == ["a"]


async def test_a_turn_goes_on_during_a_rebuild_and_leaves_no_second_copy(store, truth, tmp_path, monkeypatch):
    shutil.rmtree(tmp_path / "index")
    go, catch_up = threading.Event(), Index.catch_up
    monkeypatch.setattr(module, "PATIENCE", 0.01)
    monkeypatch.setattr(Index, "catch_up", lambda index, lines: go.is_set() and catch_up(index, lines))
    assert await found(store, "door") == [] and store.status() == {"state": "rebuilding"}
    await store.add([FACT])
    go.set()
    assert await store.get(["a"]) == [FACT] and list(store.records()) == [FACT, OTHER]


async def test_a_torn_last_line_is_dropped(store, truth):
    truth.write_bytes(truth.read_bytes() + b'{"id":"c","te')
    await store.add([replace(FACT, id="d")])
    assert [record.id for record in store.records()] == ["a", "b", "d"] and await store.check() == []


async def test_a_damaged_line_is_set_aside_and_reported(store, truth):
    truth.write_bytes(truth.read_bytes().replace(b'{"id":"a"', b'#"id":"a"'))
    assert await found(store, "door ferry") == ["b"]
    assert "records.damaged" in (await store.check())[0] and b"zebra" in truth.with_suffix(".damaged").read_bytes()


async def test_a_file_that_an_editor_saved_again_still_opens(store, truth):
    truth.write_bytes(b"\xef\xbb\xbf" + truth.read_bytes().replace(b"\n", b"\r\n"))
    assert await found(store, "ferry") == ["b"] and await store.check() == []


async def test_a_newer_format_is_refused_and_untouched(store, truth):
    truth.write_bytes(b'{"format":99}\nfuture')
    with pytest.raises(StorageError, match="newer Symbiote"):
        await found(store, "door")
    assert "newer" in store.status()["problem"] and truth.read_bytes() == b'{"format":99}\nfuture'


@pytest.mark.parametrize("committed", [True, False])
async def test_removing_leaves_no_word_and_needs_no_rebuild(store, tmp_path, monkeypatch, committed):
    await store.add([FACT, OTHER])
    store.used(["a", "b"])
    if committed:
        await store.commit()
    monkeypatch.delattr(Index, "catch_up")
    await store.remove(["a", "unknown"])
    assert await found(store, "door ferry") == ["b"]
    await store.close()
    assert [files_with(tmp_path, word) for word in ("zebra", "door", "quillon")] == [[], [], []]
    assert await store.check() == [] and await store.add([FACT]) == 1


async def test_a_cancelled_call_leaves_the_store_whole(store):
    await store.add([FACT, OTHER])
    removing = asyncio.create_task(store.remove(["a"]))
    await asyncio.sleep(0)
    removing.cancel()
    await asyncio.gather(removing, return_exceptions=True)
    assert await store.check() == []


async def test_tiers_follow_use_and_feedback_and_outlive_the_index(store, truth, tmp_path):
    await store.add([replace(FACT, id=f"note{n}", source="comb", at=n) for n in range(3)])
    assert (await store.stats(None))["semantic"] == 3
    for _ in range(3):
        store.used(["a"])
    await store.feedback("note0", False)
    await store.close()
    shutil.rmtree(tmp_path / "index")
    stats = await store.stats(["owner"])
    assert (stats["records"], stats["semantic"], stats["episodic"]) == (5, 3, 2)
    assert [note.id for note in await store.latest("owner", "comb", 2)] == ["note2", "note1"]
    with pytest.raises(NotFound):
        await store.feedback("unknown", True)


@pytest.mark.parametrize("seed", range(4))
async def test_nothing_crosses_audiences(store, tmp_path_factory, seed):
    """An audience gets the same records with the same scores as from a store that holds nobody else's."""
    chance, alone = random.Random(seed), opened(tmp_path_factory.mktemp("alone"))
    audiences = ["owner", "guest:ana", "guest:ana ", "guest:*", "group:discord:1", "group:discord:12"]
    words = ["door", "code", "Ana", "ferry", "actually", "Skye", "locker", "gym", "上海", "OR", "*", "January", "why?"]
    mine = chance.choice(audiences)

    def text():
        return " ".join(chance.choices(words, k=chance.randint(1, 6)))

    for n in range(120):
        whose, source = chance.choice(audiences), chance.choice(["chat", "chat", "comb"])
        record = Record(id=str(n), text=text(), audience=whose, source=source, at=n, conversation="one", speaker=text())
        for each in (store, alone) if whose == mine else (store,):
            await each.add([record])
            if n % 25 == 0:
                await each.commit()
    for each in store, alone:
        each.used([str(n) for n in range(12)][::3])
        await each.commit()
    for _ in range(30):
        query = text()
        got, expected = await store.search(query, [mine], 200), await alone.search(query, [mine], 200)
        assert {hit.record.id: hit.score for hit in got} == pytest.approx({h.record.id: h.score for h in expected})
        assert {hit.record.audience for hit in got + await store.recall(query, mine, "x", 0, ())} <= {mine}
        assert all(hit.record.audience.startswith("group:") for hit in await store.search(query, [GROUPS], 200))
    await alone.close()
