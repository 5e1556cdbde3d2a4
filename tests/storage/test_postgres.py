"""What the PostgreSQL back end adds to the storage contract: the cache, the lock, outages and home identity."""

import asyncio
import shutil

import pytest

from symbiote.config.storage import database_secrets
from symbiote.core.redact import Redactor
from symbiote.storage.files.storage import FileStorage
from symbiote.storage.format import NewerHome
from symbiote.storage.postgres import committer
from symbiote.storage.postgres.errors import Away, Deposed, Held, OtherHome
from symbiote.storage.postgres.storage import PostgresStorage
from symbiote.storage.system import Title
from tests.postgres import query, tables_with


@pytest.fixture
def machine(database, tmp_path):
    opened = []

    def machine(name, schema="symbiote"):
        opened.append(PostgresStorage(tmp_path / name, Redactor(), database, schema))
        return opened[-1]

    yield machine
    for each in opened:
        each.release()


async def writer(storage, *titles):
    await storage.start()
    for title in titles:
        storage.table("t").put(Title(title, title))
    await storage.table("t").sync()
    return storage


def titles(storage):
    return list(storage.table("t").peek(Title))


async def test_a_follower_gets_appends_and_loses_what_was_erased(machine, database):
    first, second = await writer(machine("a"), "one"), machine("b")
    records = first.record_log("memory/records")
    keys = records.append([b'"kept"', b'"%s"' % (b"otter" * 300_000), b'"last"'])
    records.sync()
    assert second.follow().appended == {"t", "memory/records"} and not second.follow()
    with pytest.raises(Held, match="--standby"):
        second.claim(0)
    second.local.derived("memory").mkdir(parents=True)
    second.local.derived("graph.db").write_text("otter")
    (unrelated := second.local.derived("note.json")).touch()
    records.erase([keys[1]], [])
    records.close()
    await writer(first, "two")
    changes = second.follow()
    assert (changes.appended, changes.rewritten) == ({"t"}, {"memory/records"})
    assert list(second.record_lines("memory/records")) == list(first.record_lines("memory/records"))
    assert list(second.local.derived().iterdir()) == [unrelated] and not tables_with(database, "otter")


async def test_a_lost_torn_or_longer_cache_is_repaired(machine, tmp_path):
    await (await writer(machine("a", 'odd "name" %s'), "one")).close()
    path = tmp_path / "a/t.jsonl"
    whole = path.read_bytes()
    for wrong in b"", bytes(len(whole)), whole + whole:
        path.write_bytes(wrong)
        (stray := path.with_stem("uncommitted")).write_bytes(whole)
        await (await writer(machine("a", 'odd "name" %s'))).close()
        assert path.read_bytes() == whole and not stray.exists()


async def test_a_commit_whose_answer_was_lost_is_applied_once(machine, monkeypatch):
    first, commit = await writer(machine("a"), "one"), committer.commit

    def unanswered(*arguments):
        monkeypatch.undo()
        commit(*arguments)
        raise Away("lost")

    monkeypatch.setattr(committer, "commit", unanswered)
    first.table("t").put(Title("two", "two"))
    await first.table("t").journal.sync()
    await first.close()
    assert len((await writer(machine("b"))).log("t").load()) == 2


async def test_a_deposed_writer_confirms_nothing(machine, database):
    first = await writer(machine("a"), "one")
    query(database, "UPDATE symbiote.home SET term = 'another'")
    with pytest.raises(Deposed):
        await first.table("t").sync()
    with pytest.raises(Deposed):
        first.table("t").put(Title("two", "two"))
    assert "taken over" in str(await first.deposed())


async def test_an_outage_refuses_new_work_and_holds_the_rest(machine, database, shared_postgres):
    first = await writer(machine("a"), "one")
    name, admin = database.rpartition("/")[2], shared_postgres.url()
    query(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    query(admin, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
    with pytest.raises(Away, match="not confirmed"):
        await first.table("t").sync()
    with pytest.raises(Away, match="not taken"):
        first.table("t").put(Title("refused", ""))
    waiting = asyncio.create_task(first.log("t").sync())
    query(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    await waiting
    await (await writer(first, "two")).close()
    assert titles(await writer(machine("b"))) == ["one", "two"]


async def test_homes_are_never_merged_and_nothing_is_lost_silently(machine, database, tmp_path):
    await writer(FileStorage(tmp_path / "a", Redactor()), "one")
    await writer(FileStorage(tmp_path / "other", Redactor()), "foreign")
    await (await writer(machine("a"), "two")).close()
    shutil.copytree(tmp_path / "a", tmp_path / "left")
    await writer(FileStorage(tmp_path / "left", Redactor()), "on files")
    query(database, "UPDATE symbiote.home SET commits = commits - 1")
    for storage, cause in [
        (machine("other"), "never merged"),
        (machine("left"), "without storage.url"),
        (machine("a", "empty"), "is empty"),
        (machine("a"), "has commits"),
    ]:
        before = titles(storage)
        with pytest.raises(OtherHome, match=cause):
            storage.claim()
        assert titles(storage) == before != []
    query(database, "UPDATE symbiote.home SET version = version + 1")
    with pytest.raises(NewerHome):
        machine("new").claim()


@pytest.mark.parametrize(
    "url", ["postgresql://me:p%40ss%20word1@h/db", "postgres://h/?password=p%40ss%20word1", "password='p@ss word1'"]
)
def test_the_password_is_a_secret_in_each_form(url):
    assert "word1" not in Redactor(database_secrets(url))(f"{url} p@ss word1 p%40ss%20word1")
