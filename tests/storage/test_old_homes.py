"""Every release must open the homes that earlier ones wrote. Mend the code, never the fixture."""

import json
import shutil
from pathlib import Path

import pytest

from symbiote.core.events import EVENT_TYPES
from symbiote.memory import log
from symbiote.storage.codec import decode
from symbiote.storage.format import FORMAT
from symbiote.testing import call
from tests.cli.test_backup import contents
from tests.fixtures.make_home import PLACE
from tests.running import eventually
from tests.schedule.test_tasks import ended

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def old(daemon):
    providers = daemon.settings["providers"]
    shutil.copytree(FIXTURES / "home-format-1", daemon.home, dirs_exist_ok=True)
    for path in daemon.state.rglob("*.jsonl"):
        path.write_bytes(path.read_bytes().replace(PLACE, bytes(daemon.home)))
    return daemon.configure(**json.loads((daemon.home / "symbiote.json").read_bytes()) | {"providers": providers})


def test_every_stored_line_is_still_read():
    import symbiote.daemon.app  # noqa: F401  It declares every kind of row.

    assert (FIXTURES / f"home-format-{FORMAT}").is_dir()
    kinds = set()
    for path in FIXTURES.glob("home-format-*/state/**/*.jsonl"):
        for line in filter(bytes.strip, path.read_bytes().splitlines()[1:]):
            read = log.decode(line) if path.parent.name == "memory" else decode(line)
            assert read, line
            kinds.add(type(read))
    assert {log.Use, log.Verdict} < kinds and len(kinds & set(EVENT_TYPES.values())) >= 45


def test_a_home_of_format_1_opens_whole(old, model):
    stored = len([*old.state.glob("sessions/*.jsonl"), *old.state.glob("archive/*.jsonl")])
    model.on("#hang", "Resumed.")
    model.on("#held", call("edit"), "Edited.")
    old.start()

    def get(path, **query):
        return old.http.get(path, params=query).raise_for_status().json()

    eventually(lambda: old.transcript("cut") == ["Resumed."])
    assert len(model.requests) == 1
    (held,) = eventually(lambda: get("approvals")["approvals"])
    assert held["sessionId"] == "held" and old.say("/approve", "held") == "Edited."
    assert "Read before" in (old.workspace / "AGENTS.md").read_text()

    sessions = get("sessions")["sessions"]
    assert len(sessions) == stored and "Keys" in [each.get("title") for each in sessions]
    assert all(get(f"sessions/{each['id']}/messages")["messages"] for each in sessions)
    assert (
        "flowerpot" in get("memory/search", q="spare key")["results"][0]["text"] and not get("memory/check")["problems"]
    )
    old.say("And now?")
    assert model.requests[-1].images == 1 and "oolong" in model.requests[-1].system
    assert {"far", "weekly"} <= {each["name"] for each in get("tasks")["tasks"]}
    assert "Look at the ferns." in json.dumps(get("heartbeat/rules")) and get("permits")["permits"]
    assert "repotted" in json.dumps(get("rooms/garden/messages")) and "15550199" in json.dumps(get("people"))
    assert old.say("Hello again.", "guest", old.client((old.home / "guest-token.txt").read_text())) == "Noted."
    model.on("#eggs", call("add_to_basket", item="eggs"), "Added.")
    assert old.say("#eggs", "shop") == "Added." and "milk" in model.results()[-1]
    model.on("#read", call("read", path="from-guest.txt"), "Read.")
    assert old.say("#read", "reader") and old.wait_for("tool.finished", "reader")["untrusted"]
    old.stop()
    assert not list(old.state.rglob("*.damaged")) and "ERROR" not in old.output.read_text()


def test_runs_of_format_1_that_were_cut_short_end_once_in_their_chat(old, model):
    path = old.state / "schedule.jsonl"
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    answered = rows[4]
    unsent = {**answered, "seq": 5, "key": f"{answered['job']}:new"}
    unsent["message"] = {**answered["message"], "id": unsent["key"]}
    path.write_text("".join(f"{json.dumps(row)}\n" for row in (*rows[:5], unsent, rows[11])))
    model.on("Plan the week.", "Planned anew.")
    runs = ended(old.start(), answered["job"].removeprefix("task:"), 2)["runs"]
    assert [run["outcome"] for run in runs] == ["answered"] * 2
    assert old.transcript("permit").count("Planned anew.") == 1


@pytest.mark.parametrize("pattern", ["format.json", "schedule.jsonl", "sessions/*", "memory/*.jsonl", "spend/*"])
def test_a_newer_home_is_refused_untouched(old, pattern):
    path = max(old.state.glob(pattern))
    path.write_bytes(path.read_bytes().replace(b'"format":1', b'"format":%d' % (FORMAT + 1), 1))
    before = contents(old.home)
    refused = old.run("start")
    assert refused.returncode == 78 and f"{path.name} was written by a newer Symbiote" in refused.stderr
    assert contents(old.home) == before
