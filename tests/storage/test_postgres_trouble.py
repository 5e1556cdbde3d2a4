"""A move that is cut, a database that refuses or goes silent, and what the owner is told."""

import asyncio
import os
import signal
import uuid

import pytest

from symbiote.config.errors import WrongSetting
from symbiote.core.redact import Redactor
from symbiote.storage.files.storage import FileStorage
from symbiote.storage.postgres import move_in, steps
from symbiote.storage.postgres.errors import Away, OtherHome
from symbiote.storage.postgres.storage import PostgresStorage
from symbiote.storage.system import Title
from tests.postgres import query
from tests.running import eventually
from tests.storage.test_postgres import machine, titles, writer  # noqa: F401


async def test_a_move_that_was_cut_goes_on_with_what_the_files_hold_by_then(machine, tmp_path, monkeypatch):  # noqa: F811
    files = await writer(FileStorage(tmp_path / "a", Redactor()), "one")
    blob = await files.blobs("blobs").put(data := b"picture" * 300_000)
    await files.close()

    def cut(*arguments):
        steps.commit(*arguments)
        raise Away("cut")

    with monkeypatch.context() as patch, pytest.raises(Away):
        patch.setattr(move_in, "commit", cut)
        machine("a").claim()
    with pytest.raises(OtherHome, match="has begun to move"):
        machine("b").claim()
    await (await writer(FileStorage(tmp_path / "a", Redactor()), "two")).close()
    await (await writer(machine("a"), "three")).close()
    second = await writer(machine("b"))
    assert titles(second) == ["one", "two", "three"] and second.blobs("blobs").get(blob) == data


def test_a_wrong_password_and_a_missing_right_are_named(shared_postgres, database, tmp_path):
    user, rules = f"user_{uuid.uuid4().hex}", shared_postgres.folder / "data/pg_hba.conf"
    query(database, f"CREATE ROLE {user} LOGIN PASSWORD 'right-otter'")
    rules.write_text(f"host all {user} 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
    query(database, "SELECT pg_reload_conf()")

    def refusal(password):
        url = database.replace("postgres@", f"{user}:{password}@")
        storage = PostgresStorage(tmp_path, Redactor(), url, "symbiote")
        try:
            storage.claim()
        except WrongSetting as error:
            return str(error)
        finally:
            storage.release()

    assert "otter" not in eventually(lambda: "authentication failed" in (said := refusal("wrong-otter")) and said)
    assert "lacks a right" in refusal("right-otter")
    query(database, "CREATE SCHEMA symbiote")
    assert "lacks a right" in refusal("right-otter")
    query(database, f"ALTER SCHEMA symbiote OWNER TO {user}")
    assert refusal("right-otter") is None


async def test_a_silent_database_confirms_nothing_and_does_not_hold_up_a_stop(machine, database):  # noqa: F811
    first = await writer(machine("a"), "one")
    ours = "SELECT pid FROM pg_stat_activity WHERE application_name = 'symbiote' AND datname = current_database()"
    [(backend,)] = query(database, ours)
    os.kill(backend, signal.SIGSTOP)
    try:
        first.table("t").put(Title("two", "two"))
        with pytest.raises(Away, match="not confirmed"):
            await first.table("t").sync()
        await asyncio.wait_for(first.close(), 30)
    finally:
        os.kill(backend, signal.SIGCONT)
    second = machine("b")
    second.claim(20)
    assert titles(second)[0] == "one"
