import pytest

from symbiote.config.home import Home
from symbiote.core.errors import StorageError
from symbiote.security.checkpoints import scanner, store
from symbiote.security.checkpoints.changes import Turn
from symbiote.security.checkpoints.recorder import Recorder
from symbiote.security.workspace import Workspace


class Rig:
    def __init__(self, folder):
        home = Home(folder)
        home.workspace.mkdir(exist_ok=True)
        workspace = Workspace(home, [], home.settings)
        self.root, self.path = workspace.root, folder / "store.sqlite"
        self.recorder = Recorder(self.path, workspace, lambda *_: False)
        self.do = self.recorder.transact

    def begin(self, name, tainted=False):
        self.do(lambda it: it.begin(name, Turn(name, name), None, tainted))

    def end(self, name):
        self.do(lambda it: it.end(name))

    def overwrite(self, name, data):
        self.begin(name)
        (self.root / "file").write_bytes(data)
        self.end(name)

    def sessions(self):
        return [each.session_id for each in self.do(lambda it: it.store.checkpoints())]


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    yield rig
    rig.recorder.close()


def test_the_oldest_go_when_there_is_no_room_and_all_go_in_time(rig, monkeypatch):
    monkeypatch.setattr(store, "HISTORY_BYTES", 25_000)
    for name in "abcd":
        rig.overwrite(name, name.encode() * 10_000)
    rig.do(Recorder.prune)
    assert rig.sessions() == ["d", "c"] and b"a" * 100 not in rig.path.read_bytes()
    monkeypatch.setattr(store, "KEPT_SECONDS", -1)
    rig.do(Recorder.prune)
    assert rig.sessions() == [] and b"c" * 100 not in rig.path.read_bytes()


def test_a_folder_with_no_room_is_reported_and_its_files_are_never_taken_for_new(rig, monkeypatch):
    monkeypatch.setattr(scanner, "MOST_ENTRIES", 5)
    (rig.root / "many").mkdir()
    for number in range(9):
        (rig.root / "many" / str(number)).touch()
    assert rig.do(lambda it: it.unsaved("a", "a")) == [rig.root / "many"]
    rig.begin("a")
    monkeypatch.setattr(scanner, "MOST_ENTRIES", 50)
    rig.end("a")
    assert rig.sessions() == []


def test_a_tainted_call_answers_for_what_was_destroyed_beside_a_clean_one(rig):
    (rig.root / "old").write_text("x")
    rig.begin("tainted", tainted=True)
    rig.begin("clean")
    (rig.root / "old").unlink()
    (rig.root / "new").touch()
    rig.end("clean")
    rig.end("tainted")
    (told,) = rig.do(lambda it: it.tell("tainted")).values()
    assert [change.path for change in told] == [str(rig.root / "old")]
    assert rig.do(lambda it: it.tell("tainted")) == {}


def test_a_write_stays_its_own_turns_when_a_command_ends_beside_it(rig):
    rig.begin("command")
    rig.do(lambda it: it.begin("write", Turn("write", "write"), rig.root / "file", False))
    (rig.root / "file").write_text("new")
    rig.end("command")
    rig.end("write")
    assert "write" in rig.sessions()


def test_a_request_made_again_after_a_crash_takes_back_no_second_turn(rig):
    rig.overwrite("a", b"one")
    rig.overwrite("b", b"two")
    for _ in range(2):
        rig.do(lambda it: it.undo(it.choose(None, None, "request").id, "request"))
    assert (rig.root / "file").read_bytes() == b"one"


def test_a_damaged_store_starts_afresh(rig):
    rig.path.write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError):
        rig.begin("a")
    rig.overwrite("b", b"one")
    assert rig.sessions() == ["b"]
