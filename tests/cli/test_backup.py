import gzip
import io
import itertools
import json
import os
import sqlite3
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from symbiote.config.home import Home
from symbiote.core.errors import SymbioteError
from symbiote.daemon.backup.pack import pack
from symbiote.daemon.backup.scratch import clear_leftovers
from symbiote.daemon.backup.unpack import restore_home
from symbiote.daemon.instance import Launch, claim
from symbiote.security.workspace import Workspace
from symbiote.storage.files.instant import StateTree, hold
from symbiote.testing import call
from tests.running import RunningDaemon, eventually


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_busy_home_is_restored_elsewhere_with_nothing_lost_or_repeated(daemon, model, tmp_path):
    daemon.configure(sessions={"idleMinutes": 0.005}, tools={"grants": {"ana": ["write"]}}).start()
    model.on("#mine", call("write", path="mine.txt", content="Mine."), "Written.")
    model.on("#hers", call("write", path="hers.txt", content="Hers."), "Written.")
    daemon.say("#mine The key is under the flowerpot.")
    (daemon.workspace / "mine.txt").write_text("Edited since.")
    assert daemon.say("#hers", "hers", daemon.guest("ana")) == "Written."
    daemon.http.post("tasks", json={"text": "Tea is ready.", "inMinutes": 0.001, "sessionId": "main"})
    daemon.wait_for("reply.delivered")
    eventually(lambda: "Tea is ready." in daemon.transcript())
    (tmp_path / "outside.txt").write_text("Not the agent's.")
    (daemon.workspace / "link.txt").symlink_to(tmp_path / "outside.txt")
    (daemon.workspace / "up").symlink_to(tmp_path)
    (daemon.workspace / "empty").mkdir()
    odd = os.fsdecode(b"caf\xc3\xa9 \xff.sh")
    (daemon.workspace / odd).touch(0o755)
    (daemon.state / "whatsapp").mkdir()
    answered, done, file = [], threading.Event(), tmp_path / "saved.tar.gz"

    def chatter(lane):
        for turn in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            session, text = f"s{lane}-{turn % 6}", f"Message {turn}"
            daemon.say(text, session)
            answered.append((session, text))

    with closing(sqlite3.connect(daemon.state / "whatsapp/login.db")) as login, ThreadPoolExecutor() as pool:
        login.executescript("pragma journal_mode=wal; create table keys(k); insert into keys values (7);")
        lanes = [pool.submit(chatter, lane) for lane in range(4)]
        try:
            eventually(lambda: len(answered) > 40)
            before = list(answered)
            saved = daemon.run("backup", file)
        finally:
            done.set()
    assert [lane.result() for lane in lanes] and saved.returncode == 0, saved.stderr
    assert "Left out" not in saved.stdout and file.stat().st_mode & 0o777 == 0o600
    with tarfile.open(file) as archive:
        names = archive.getnames()
    assert not [name for name in names for word in ("index", "logs", ".lock", "daemon.", "/up/") if word in name]
    journals = [name.rpartition("/")[2] for name in names if name.startswith(("state/sessions", "state/archive"))]
    assert len(journals) == len(set(journals))
    assert "symbiote stop" in daemon.run("restore", "--force", file).stderr
    daemon.stop()

    other = RunningDaemon(tmp_path / "other")
    (other.workspace / "old.txt").write_text("Old.")
    assert "--force" in other.run("restore", file).stderr
    assert other.run("restore", "--force", file).returncode == 0
    assert [path.read_text() for path in other.folder.glob("home.before-*/workspace/old.txt")] == ["Old."]
    assert (other.workspace / "link.txt").readlink() == tmp_path / "outside.txt"
    assert (other.workspace / "empty").is_dir() and os.access(other.workspace / odd, os.X_OK)
    with closing(sqlite3.connect(other.state / "whatsapp/login.db")) as login:
        assert login.execute("select k from keys").fetchall() == [(7,)]
    try:
        other.configure(providers=[model.provider()]).start()
        said = {session: other.transcript(session, "user") for session in {session for session, _ in before}}
        assert all(text in said[session] for session, text in before)
        eventually(lambda: all(len(other.transcript(each)) == len(said[each]) for each in said))
        eventually(lambda: other.http.get("memory/search", params={"q": "flowerpot"}).json()["results"])
        for name, untrusted in ("hers", True), ("mine", False):
            model.on("#read", call("read", path=f"{name}.txt"), "Read.")
            other.say("#read", f"read-{name}")
            assert other.wait_for("tool.finished", f"read-{name}")["untrusted"] is untrusted
        assert model.results()[0].endswith("Edited since.") and other.transcript().count("Tea is ready.") == 1
    finally:
        other.stop()


def test_the_files_held_are_those_of_one_instant(tmp_path):
    """A writer appends to two files in turn, moves one about and rewrites the other."""
    state, done = tmp_path / "state", threading.Event()
    for name in "sessions", "archive":
        (state / name).mkdir(parents=True)

    def write():
        first, second = state / "schedule.jsonl", state / "sessions/a.jsonl"
        for pause in itertools.cycle([0] * 10 + [0.021, 0.021, 0.025]):
            if done.wait(pause):
                return
            for path in first, second:
                with path.open("ab") as file:
                    file.write(b"x")
            second = second.replace(state / ("archive" if second.parent.name == "sessions" else "sessions") / "a.jsonl")
            (state / "new.tmp").write_bytes(first.read_bytes())
            (state / "new.tmp").replace(first)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            eventually(lambda: list(state.glob("*/a.jsonl")))
            for number in range(300):
                (links := tmp_path / str(number)).mkdir()
                held, _ = hold(StateTree(state), links)
                first, (second,) = held.pop("schedule.jsonl"), held.values()
                assert first.size - second.size in (0, 1) and os.stat(first.link).st_size >= first.size
        finally:
            done.set()
    writer.result()


def test_a_backup_goes_nowhere_unsafe_and_leaves_no_half_file(daemon, tmp_path):
    assert "nothing to back up" in daemon.run("backup").stderr
    daemon.state.mkdir()
    (shared := tmp_path / "shared").mkdir()
    (tmp_path / "alias").symlink_to(daemon.workspace)
    daemon.configure(tools={"folders": [str(shared)]})
    for place in shared, tmp_path / "alias/b.tgz":
        assert "model could read" in daemon.run("backup", place).stderr
    assert "is not a backup" in daemon.run("backup", daemon.output).stderr
    daemon.configure(name="${NOT_UNDER_CRON}", tools={"folders": [str(shared)]})
    assert "model could read" in daemon.run("backup", shared).stderr
    (daemon.home / ".env").symlink_to(tmp_path / "unmounted")
    saved = daemon.run("backup")
    assert saved.returncode == 0 and "NOT_UNDER_CRON" in saved.stdout and ".env: No such file" in saved.stdout
    (file,) = (daemon.home / "backups").iterdir()
    good = file.read_bytes()
    for number in range(5):
        (daemon.workspace / f"{number}.bin").write_bytes(os.urandom(100_000))
    command = daemon.command
    daemon.command = lambda *words: ["bash", "-c", 'ulimit -f 200; exec "$@"', "-", *command(*words)]
    failed = daemon.run("backup", file)
    assert failed.returncode == 1 and "too large" in failed.stderr and "Traceback" not in failed.stderr
    assert list(file.parent.iterdir()) == [file] and file.read_bytes() == good
    assert not (daemon.state / "backup.tmp").exists()


def backed_up_and_restored(home, tmp_path):
    left_out = pack(home, Workspace(home, [], home.settings), tmp_path / "b.tar.gz", running=False)
    restore_home(other := Home(tmp_path / "other"), tmp_path / "b.tar.gz", force=False)
    return other, left_out


@pytest.mark.parametrize("hard_links", [True, False])
def test_all_of_the_state_comes_back_with_its_links_and_dates(tmp_path, monkeypatch, hard_links):
    def refuse(*_):
        raise PermissionError

    (home := Home(tmp_path / "home")).create()
    kept = "plugin.db", "plugin/deep/cursor", "archive/a.jsonl", "code/c/files/uv.lock", "code/c/untrusted"
    gone = "index/memory/catalog.db", "logs/symbiote.log", "daemon.json", "plugin/x.lock"
    for name in *kept, *gone:
        (home.state / name).parent.mkdir(parents=True, exist_ok=True)
        (home.state / name).write_text(name)
    (tmp_path / "disk").mkdir()
    (tmp_path / "disk/picture").write_text("elsewhere")
    (home.state / "blobs").symlink_to(tmp_path / "disk")
    (home.state / "plugin/current").symlink_to(home.state / "plugin/deep")
    (home.state / "code/c/files/out").symlink_to(tmp_path / "disk")
    (home.workspace / "latest").symlink_to("gone.md")
    dated = *(f"state/{name}" for name in kept), "state/code/c", "state/archive", "workspace/latest", "workspace"
    for name in dated:
        os.utime(home.root / name, (1e9, 1e9), follow_symlinks=False)
    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    with closing(sqlite3.connect(home.state / "plugin/store")) as db:
        db.executescript("pragma journal_mode=wal; create table t(k); insert into t values (1);")
        db.execute("insert into t values (2)")  # not committed
        other, left_out = backed_up_and_restored(home, tmp_path)

    assert left_out == [] and not any((other.state / name).exists() for name in (*gone, "plugin/store-wal"))
    assert all((other.state / name).read_text() == name for name in kept)
    assert {(other.root / name).lstat().st_mtime for name in dated} == {1e9}
    assert (other.state / "blobs/picture").read_text() == "elsewhere" and not (other.state / "blobs").is_symlink()
    assert (other.state / "plugin/current").resolve() == other.state / "plugin/deep"
    assert (other.state / "code/c/files/out").is_symlink() and os.readlink(other.workspace / "latest") == "gone.md"
    with closing(sqlite3.connect(other.state / "plugin/store")) as db:
        assert db.execute("select k from t").fetchall() == [(1,)]


STALLED_BACKUP = """
import sys
from pathlib import Path
from symbiote.config.home import Home
from symbiote.daemon.backup import pack, scratch
home = Home(Path(sys.argv[1]))
if sys.argv[3] == "power cut":
    scratch._REMOVER = ""
pack._add_rest_of_home = lambda *_: (print(flush=True), sys.stdin.read())
pack.pack(home, pack.Workspace(home, [], home.settings), Path(sys.argv[2]), running=False)
"""


@pytest.mark.parametrize("end", ["kill", "power cut"])
def test_a_backup_that_is_cut_off_leaves_no_copy(tmp_path, end):
    (home := Home(tmp_path / "home")).create()
    (home.state / "plugin.txt").write_text("words")
    (usb := tmp_path / "usb").mkdir()
    command = [sys.executable, "-c", STALLED_BACKUP, home.root, usb / "b.tar.gz", end]

    def copies():
        return list(usb.iterdir()), (home.state / "plugin.txt").stat().st_nlink - 1

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as backup:
        backup.stdout.readline()
        clear_leftovers(home)
        assert all(copies())
        backup.kill()
    if end == "power cut":
        with claim(home, Launch()):
            pass
    eventually(lambda: not any(copies()))


def packed(*members, version=1):
    manifest = [("symbiote-backup.json", json.dumps({"format": version}).encode())] if version else []
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, content in [*manifest, *members]:
            member = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (member.type, member.linkname), content = content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(data.getvalue(), mtime=0)


GOOD = packed(("workspace/a.txt", b"a" * 5000))
BAD = {
    "empty": (b"", "damaged"),
    "text": (b"Dear diary", "damaged"),
    "cut": (GOOD[:-4], "damaged"),
    "checksum": (GOOD[:-8] + b"0000" + GOOD[-4:], "damaged"),
    "header": (gzip.compress(gzip.decompress(GOOD).replace(b"a.txt", b"b.txt")), "damaged"),
    "foreign": (packed(("a.txt", b"a"), version=None), "not a backup"),
    "newer": (packed(version=99), "newer"),
    "newer journal": (packed(("state/system.jsonl", b'{"format":99}\n')), "newer"),
    "dots": (packed(("workspace/../../out.txt", b"a")), "not a name inside"),
    "absolute": (lambda folder: packed((f"{folder}/out.txt", b"a")), "not a name inside"),
    "symlink": (packed(("workspace", (tarfile.SYMTYPE, ".."))), "link"),
    "through a link": (packed(("workspace/up", (tarfile.SYMTYPE, "../..")), ("workspace/up/out.txt", b"a")), "link"),
    "link in a link": (packed(("up", (tarfile.SYMTYPE, "..")), ("up/out", (tarfile.SYMTYPE, "a"))), "link"),
    "link out of state": (packed(("state/system.jsonl", (tarfile.SYMTYPE, "../../out.txt"))), "link"),
    "linked keys": (packed((".env", (tarfile.SYMTYPE, "../out.txt"))), "link"),
    "hard link": (packed(("workspace/a", (tarfile.LNKTYPE, ".env"))), "link"),
    "twice": (packed(("a", b"1"), ("a", b"2")), "one name"),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_archive_changes_nothing(tmp_path, kind):
    data, cause = BAD[kind]
    (file := tmp_path / "bad.tar.gz").write_bytes(data(tmp_path) if callable(data) else data)
    (tmp_path / "home").mkdir()
    (tmp_path / "home/symbiote.json").write_text("{}")
    before = contents(tmp_path)
    with pytest.raises(SymbioteError) as refusal:
        restore_home(Home(tmp_path / "home"), file, force=True)
    assert cause in str(refusal.value).replace(str(file), "") and contents(tmp_path) == before
