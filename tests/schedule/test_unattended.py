"""A task in its own session, through the running daemon."""

import pytest

from symbiote.testing import HANG, ModelServer, call
from tests.running import RunningDaemon, eventually
from tests.schedule.test_tasks import ended, make, run
from tests.website import website
from tests.zones import night_zone


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with ModelServer() as model:
        daemon = RunningDaemon(tmp_path_factory.mktemp("unattended"))
        daemon.configure(providers=[model.provider()], tools={"allowPrivateHosts": ["127.0.0.1"]})
        daemon.configure(timezone=night_zone()).start().say("Hello.")
        yield daemon, model
        daemon.stop()


def approvals(daemon):
    return daemon.http.get("approvals").json()["approvals"]


def test_a_run_sees_its_last_result_until_that_is_forgotten_and_its_session_stays_small(world):
    daemon, model = world
    key = make(daemon.http, prompt="#price", time="07:00")["id"]
    model.on("#price", "Saffron costs ninety.")
    run(daemon, key)
    model.on("#price", "NO_REPLY")
    assert [run(daemon, key)["outcome"] for _ in range(22)] == ["silent"] * 22
    assert "Saffron costs ninety." in model.requests[-1].text and "Hello." not in model.requests[-1].messages[-1].text
    assert daemon.transcript().count("Saffron costs ninety.") == 1
    assert len(daemon.transcript(f"job:task:{key}")) == 1
    (journal,) = daemon.home.rglob(f"job-task-{key}*.jsonl")
    assert journal.read_text().count('"turn.started"') < 20
    daemon.say("/forget saffron")
    run(daemon, key)
    assert "Saffron" not in model.requests[-1].text
    daemon.http.delete(f"tasks/{key}")
    assert not daemon.files_with("#price")


def test_a_permit_serves_one_task_and_goes_with_it(world):
    daemon, model = world
    with website("127.0.0.1") as site:
        model.on("#brief", call("web_fetch", url=site.url), call("web_fetch", url=f"{site.url}/?rain"), "Briefed.")
        key, other = (make(daemon.http, name=name, prompt=f"#brief {site.url}", time="7")["id"] for name in "AB")
        daemon.http.post(f"tasks/{key}/run")
        eventually(lambda: "for the task A?" in daemon.transcript()[-1])
        daemon.say("Something else.")
        assert "Approved" in daemon.say("/approve task")
        assert [each["what"] for each in ended(daemon, key)["permits"]] == ["host 127.0.0.1"]
        assert run(daemon, key)["outcome"] == "answered"
        assert "host `127.0.0.1` (for the task “A”)" in daemon.say("/permits")
        daemon.http.post(f"tasks/{other}/run")
        assert eventually(lambda: approvals(daemon))[0]["task"] == "task “B”"
        for each in key, other:
            daemon.http.delete(f"tasks/{each}")
        assert not approvals(daemon) and not daemon.http.get("permits").json()["permits"]


def test_a_tainted_last_result_asks_nothing(world):
    daemon, model = world
    with website("127.0.0.1") as site:
        key = make(daemon.http, prompt=f"#news {site.url}", time="7")["id"]
        model.on("#news", call("web_fetch", url=site.url), "The news.")
        run(daemon, key)
        before = len(model.requests)
        model.on("#news", call("web_fetch", url=f"{site.url}/?today"), "More news.")
        assert run(daemon, key)["outcome"] == "answered"
        assert "<untrusted source='your last result'" in model.requests[before].text


def test_a_run_sends_its_file_and_can_end_its_own_task(world):
    daemon, model = world
    key = make(daemon.http, prompt="#last", time="7")["id"]
    steps = call("write", path="a.txt", content="Sums."), call("send_file", path="a.txt")
    model.on("#last", *steps, call("schedule", action="delete", id=key), "That was the last.")
    daemon.http.post(f"tasks/{key}/run")
    eventually(lambda: daemon.http.get(f"tasks/{key}").status_code == 404)
    last = daemon.http.get("sessions/main/messages").json()["messages"][-1]
    assert daemon.transcript()[-1] == "That was the last."
    assert daemon.http.get(f"sessions/main/files/{last['files'][0]['id']}").text == "Sums."


def test_stop_in_the_chat_ends_a_run(world):
    daemon, model = world
    model.on("#endless", HANG)
    key, before = make(daemon.http, prompt="#endless", time="7")["id"], len(model.requests)
    daemon.http.post(f"tasks/{key}/run")
    model.wait_for_requests(before + 1)
    daemon.say("/stop")
    assert ended(daemon, key)["runs"][0]["outcome"] == "stopped"


def test_a_request_that_is_sent_twice_makes_one_task(world):
    def post(key=None, **more):
        body, headers = {"text": "Tea.", "inMinutes": 600, **more}, {"Idempotency-Key": key} if key else {}
        return world[0].http.post("tasks", json=body, headers=headers).json()["id"]

    made = [post(), post("one"), post("two"), post(id="three")]
    assert len(set(made)) == 4 and [post("one"), post("two"), post(id="three")] == made[1:] and post() in made


def test_the_spend_cap_delays_a_run_through_a_kill(daemon, model):
    daemon.configure(providers=[model.provider(price={"input": 1, "output": 1})], budget={"dailyUsd": 0}).start()
    daemon.say("/status")
    model.on("#costly", "At last.")
    key = make(daemon.http, prompt="#costly", time="7")["id"]
    daemon.http.post(f"tasks/{key}/run")
    eventually(lambda: "is delayed" in daemon.transcript()[-1])
    daemon.kill()
    daemon.configure(budget={"dailyUsd": 5}).start()
    assert ended(daemon, key)["runs"][0]["outcome"] == "answered" and daemon.transcript()[-1] == "At last."
    assert sum("is delayed" in each for each in daemon.transcript()) == 1
