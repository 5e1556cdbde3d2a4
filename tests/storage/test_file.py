import asyncio
import resource
import signal

import pytest

from symbiote.agent.session.store import SessionStore
from symbiote.core.errors import StorageError
from symbiote.core.events import ModelFailed
from symbiote.core.redact import Redactor
from symbiote.storage.files.log import FileLog
from symbiote.storage.files.storage import FileStorage


@pytest.fixture
def journal(tmp_path):
    journal = FileLog(tmp_path, "j", Redactor(['se"cret-1234']))
    journal.append(*(ModelFailed(f"line {n}") for n in range(3)))
    return journal


def texts(journal):
    return [event.error for event in FileLog(journal.path.parent, "j", journal.redact).load()]


def test_a_damaged_line_is_set_aside_and_the_rest_opens(journal):
    journal.path.write_bytes(journal.path.read_bytes().replace(b'"line 1"', b"\xff\0"))
    assert texts(journal) == ["line 0", "line 2"]
    assert b"\xff\0" in journal.path.with_suffix(".damaged").read_bytes()
    assert b"\xff" not in journal.path.read_bytes()


def test_a_newer_format_is_refused_untouched(journal):
    newer = journal.path.read_bytes().replace(b'"format":2', b'"format":99') + b'{"torn'
    journal.path.write_bytes(newer)
    with pytest.raises(StorageError, match="newer"):
        texts(journal)
    assert journal.path.read_bytes() == newer


def test_secrets_and_broken_unicode_never_reach_the_disk(journal):
    (stored,) = journal.append(ModelFailed('the se"cret-1234 \ud83d \u2028 \ud83d\ude00'))
    assert stored.error == texts(journal)[-1] == "the [redacted] \ufffd \u2028 😀"


def test_a_full_disk_takes_nothing_and_spoils_nothing(journal):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (journal.path.stat().st_size + 100, limits[1]))
    try:
        with pytest.raises(StorageError, match="disk"):
            journal.append(ModelFailed("fits"), ModelFailed("x" * 500))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    journal.append(ModelFailed("later"))
    assert [(event.seq, event.error) for event in journal.since(2)] == [(3, "line 2"), (4, "later")]


def test_ids_that_a_file_system_would_confuse_stay_apart(tmp_path):
    sessions = SessionStore(FileStorage(tmp_path, Redactor()))
    names = {sessions.journal(each).path.name.lower() for each in ("a:b", "a-b", "A-B", "x" * 128, "x" * 127)}
    assert len(names) == 5 and all(len(name) < 80 and ":" not in name for name in names)


async def test_a_rewrite_sets_damage_aside_where_it_can_be_erased(journal, tmp_path):
    journal.path.write_bytes(journal.path.read_bytes().replace(b'"line 1"', b"quokka"))
    await journal.rewrite(lambda event: event)
    assert b"quokka" not in journal.path.read_bytes() and b"quokka" in (tmp_path / "j.damaged").read_bytes()
    await FileStorage(tmp_path, Redactor()).rewrite_damaged(lambda line: b"" if b"quokka" in line else line)
    assert list(tmp_path.iterdir()) == [journal.path] and texts(journal) == ["line 0", "line 2"]


async def test_a_start_clears_the_drafts_that_a_kill_left(journal, tmp_path, monkeypatch):
    monkeypatch.setattr("symbiote.storage.files.storage.CLOCK_LAG", -1)
    (tmp_path / "code").mkdir()
    for name in ".0123abcd.tmp", "code/.mine.tmp":
        (tmp_path / name).write_text("words")
    await (storage := FileStorage(tmp_path, Redactor())).start()
    await storage.close()
    assert {path.name for path in tmp_path.rglob("*")} == {"j.jsonl", "code", ".mine.tmp"}


async def test_a_flush_that_fails_does_not_fail_those_due_with_it(tmp_path):
    storage = FileStorage(tmp_path, Redactor())
    logs = [storage.log(name) for name in "abc"]
    for log in logs:
        log.append(ModelFailed("line"))
    logs[1].path.unlink()
    first, second, third = await asyncio.gather(*(log.sync() for log in logs), return_exceptions=True)
    assert (first, third) == (None, None) and isinstance(second, StorageError)
