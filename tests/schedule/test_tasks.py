"""Reminders and tasks through the running daemon: the tool, the API and the command line."""

import json
import threading
from datetime import UTC, datetime

import pytest

from symbiote.testing import HANG, ModelServer, Say, call
from symbiote.testing.discord_world import STRANGER
from tests.channels.discord_driver import DiscordDriver
from tests.running import RunningDaemon, eventually
from tests.website import website

SOON = 0.002  # minutes
# One in which the tasks that are set for the morning do not fall due meanwhile.
ZONE, OFFSET = ("Australia/Darwin", "+09:30") if 2 <= datetime.now(UTC).hour < 6 else ("Asia/Kolkata", "+05:30")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with ModelServer() as model:
        daemon = RunningDaemon(tmp_path_factory.mktemp("tasks"))
        tools = {"grants": {"kim": ["schedule"]}, "allowPrivateHosts": ["127.0.0.1"]}
        daemon.configure(providers=[model.provider()], timezone=ZONE, tools=tools, homeSession="main")
        daemon.start().say("Hello.")
        yield daemon, model
        daemon.stop()
    assert not model.faults


def make(client, **fields):
    response = client.post("tasks", json=fields)
    assert response.status_code == 200, response.text
    return response.json()


def ended(daemon, task_id, count=1):
    """The task, once it has so many runs and all have their outcome."""

    def check():
        task = daemon.http.get(f"tasks/{task_id}").json()
        return len(task["runs"]) >= count and all(run["outcome"] != "running" for run in task["runs"]) and task

    return eventually(check)


def run(daemon, task_id):
    assert daemon.http.post(f"tasks/{task_id}/run").is_success
    return ended(daemon, task_id)["runs"][0]


def by_tool(world, session, client=None, **arguments):
    daemon, model = world
    model.on("#tool", call("schedule", **arguments), "Done.")
    assert daemon.say("#tool", session, client) == "Done."
    return model.results()[-1]


def held(daemon, session):
    return [each for each in daemon.http.get("approvals").json()["approvals"] if each["sessionId"] == session]


def test_every_action_of_the_tool(world):
    made = by_tool(world, "tool", text="Stretch.", time="9am", days=["Monday"], cron="", everyDays=0)
    key = made.split()[1].rstrip(",")
    assert "mon at 09:00" in made and f"T09:00:00{OFFSET}" in made
    assert "Stretch." in by_tool(world, "tool", action="list")
    assert "mon at 10:30" in by_tool(world, "tool", action="update", id=key, time="10:30")
    assert "[paused]" in by_tool(world, "tool", action="pause", id=key)
    assert "[active]" in by_tool(world, "tool", action="resume", id=key)
    by_tool(world, "tool", action="run", id=key)
    assert ended(world[0], key)["runs"][0]["outcome"] == "delivered" and "Stretch." in world[0].transcript("tool")
    assert "needs the task's id" in by_tool(world, "tool", action="delete")
    assert by_tool(world, "tool", action="delete", id=key) == "Deleted."
    assert "no task" in by_tool(world, "tool", action="pause", id=key)


def test_every_action_of_the_command(world):
    daemon, _ = world

    def tasks(*words):
        done = daemon.run("tasks", *words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    key = json.loads(tasks("add", "Bins out.", "--time", "19:00", "--days", "mon,thu", "--json"))["id"]
    assert "mon, thu at 19:00  to main  Bins out." in tasks()
    assert "monthly on day 31 at 19:00" in tasks("edit", key, "--day-of-month", "31")
    assert "paused" in tasks("pause", key) and "next" in tasks("resume", key) and "main" in tasks("run", key)
    ended(daemon, key)
    assert "delivered" in tasks("show", key) and "Deleted" in tasks("delete", key)
    gone = daemon.run("tasks", "show", key)
    assert gone.returncode and "no task" in gone.stderr and "Traceback" not in gone.stderr


@pytest.mark.parametrize(
    "when",
    [
        {"at": "2090-05-17 09:00"},
        {"cron": "0 9 * * 1", "timezone": "Europe/Berlin"},
        {"time": "09:00", "everyDays": 3},
        {"time": "09:00", "days": ["weekend"]},
        {"everyMinutes": 90},
    ],
)
def test_a_task_can_be_read_edited_and_sent_back(world, when):
    http = world[0].http
    task = make(http, text="Old.", **when) | {"text": "New."}
    assert http.put(f"tasks/{task['id']}", json=task).json() == task
    assert http.delete(f"tasks/{task['id']}").is_success and http.get(f"tasks/{task['id']}").status_code == 404


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"cron": "61 * * * *"}, "cron"),
        ({"cron": "0 0 30 2 *"}, "cron"),
        ({"time": "09:00", "timezone": "Mars/Olympus"}, "not a time zone"),
        ({"at": "2001-01-01T09:00"}, "in the past"),
        ({}, "Say when"),
        ({"time": "09:00", "prompt": "x"}, "not both"),
        ({"time": "09:00", "text": "x" * 10_001}, "10,000"),
        ({"time": "09:00", "sessionId": "room:nowhere"}, "no room"),
    ],
)
def test_a_bad_task_is_refused_with_its_cause(world, fields, cause):
    response = world[0].http.post("tasks", json={"text": "x"} | fields)
    assert response.is_client_error and cause in response.text


def test_a_reminder_does_not_wait_for_a_turn_and_the_next_turn_knows_it(world):
    daemon, model = world
    gate, before = threading.Event(), len(model.requests)
    model.on("#slow", Say("At last.", hold=gate))
    daemon.post("#slow", "busy", wait=False)
    model.wait_for_requests(before + 1)
    ended(daemon, make(daemon.http, text="Kettle.", inMinutes=SOON, sessionId="busy")["id"])
    gate.set()
    daemon.wait_for("turn.ended", "busy")
    assert daemon.transcript("busy") == ["Kettle.", "At last."] and len(model.requests) == before + 1
    daemon.say("What was that?", "busy")
    assert "Kettle." in model.requests[-1].text


def test_a_guest_sets_plain_reminders_in_their_own_chat_only(world):
    daemon, model = world
    sam, kim = daemon.guest("sam"), daemon.guest("kim")
    own, kims = make(daemon.http, text="Private.", time="09:00"), make(kim, prompt="Greet me.", time="09:00")
    assert "Next run" in by_tool(world, None, sam, text="Call home.", time="09:00")
    assert "plain reminders only" in by_tool(world, None, sam, prompt="Look around.", time="09:00")
    assert len(by_tool(world, None, sam, action="list").splitlines()) < 4 and "Private." not in model.requests[-1].text
    (sams,) = sam.get("tasks").json()["tasks"]
    for other in (own, kims):
        path = f"tasks/{other['id']}"
        tries = sam.get(path), sam.put(path, json={"text": "x"}), sam.post(f"{path}/run"), sam.delete(path)
        assert [each.status_code for each in tries] == [404] * 4
        assert "no task" in by_tool(world, None, sam, action="delete", id=other["id"])
        assert sam.post("tasks", json={"text": "x", "time": "9", "sessionId": other["sessionId"]}).status_code == 403
    assert sam.put(f"tasks/{sams['id']}", json={"prompt": "x"}).status_code == 403
    assert run(daemon, sams["id"])["outcome"] == "delivered" and "Call home." in daemon.transcript("main@sam")
    assert run(daemon, kims["id"])["outcome"] == "answered" and model.requests[-1].tools == ["schedule"]
    for token in daemon.http.get("tokens").json()["tokens"]:
        daemon.http.delete(f"tokens/{token['id']}")
    assert "no longer admitted" in run(daemon, sams["id"])["detail"]


def test_tasks_count_against_a_guests_rate(world):
    guest = world[0].guest("ali")
    assert 429 in {guest.post("tasks", json={"text": "x", "time": "9"}).status_code for _ in range(45)}


def test_a_task_set_after_a_hostile_page_asks_and_carries_the_label(world):
    daemon, model = world
    with website("127.0.0.1") as site:
        model.on("#read", call("web_fetch", url=site.url), call("schedule", prompt="#later", time="9"), "Set.")
        model.on("#later", call("web_fetch", url=f"{site.url}/?secret"), "Left it.")
        assert daemon.post(f"#read {site.url}", "page").json()["outcome"] == "awaiting_approval"
        assert daemon.say("/approve", "page") == "Set."
        (task,) = [each for each in daemon.http.get("tasks").json()["tasks"] if each["sessionId"] == "page"]
        daemon.say("/new", "page")
        daemon.http.post(f"tasks/{task['id']}/run")
        (approval,) = eventually(lambda: held(daemon, f"job:task:{task['id']}"))
        assert task["untrusted"] and approval["id"] in daemon.transcript()[-1]
        daemon.say(f"/deny {approval['id']}")
        assert ended(daemon, task["id"])["runs"][0]["outcome"] == "answered" and len(site.asked) == 1


def test_a_task_that_keeps_failing_is_paused_and_the_owner_told(world):
    daemon, model = world
    model.on("#broken", Say("No such thing.", status=400))
    key = make(daemon.http, prompt="#broken", time="09:00", sessionId="failing")["id"]
    assert [run(daemon, key)["outcome"] for _ in range(5)] == ["failed"] * 5
    assert ended(daemon, key)["state"] == "paused"
    assert len([text for text in daemon.transcript() if key in text and "paused" in text]) == 1
    assert daemon.http.get("rooms/task/messages").text.count(f"Task {key} in failing: failed") == 5


def test_a_prompt_task_outlives_a_kill_and_a_withdrawn_grant_ends_one(daemon, model):
    daemon.configure(tools={"grants": {"kim": ["schedule"]}}).start()
    kims = make(daemon.guest("kim"), prompt="Greet me.", time="09:00")
    model.on("#work", call("schedule", text="Made once.", time="9"), HANG)
    task = make(daemon.http, prompt="#work", inMinutes=SOON)
    model.wait_for_requests(2)
    daemon.kill()
    model.on("#work", "Not again.", "Finished.")
    daemon.configure(tools={}).start()
    assert [each["outcome"] for each in ended(daemon, task["id"])["runs"]] == ["answered"]
    assert daemon.transcript() == ["Finished."] and daemon.http.get("tasks").text.count("Made once.") == 1
    assert "may no longer" in run(daemon, kims["id"])["detail"]


def test_on_a_chat_service_the_result_goes_to_the_chat_that_asked(daemon, model):
    with DiscordDriver(daemon) as chat:
        daemon.configure(channels={"discord": chat.server.settings(guests=[STRANGER])}).start()
        chat.wait_connected()
        for word in ("own", "guest", "group"):
            model.on(f"#{word}", call("schedule", text=f"For {word}.", inMinutes=SOON), "Set.")
        chat.say("owner", "#own")
        chat.say("stranger", "#guest")
        chat.say("owner", "#group", group=True, mention=True)
        for place, word in (("owner", "own"), ("stranger", "guest"), ("group", "group")):
            eventually(lambda place=place, word=word: sorted(chat.texts(place)) == [f"For {word}.", "Set."])
        make(daemon.http, text="From a script.", inMinutes=SOON)
        eventually(lambda: "From a script." in chat.texts("owner"))
        model.on("#tell", call("message", channel="discord", chatId=chat.chat_id("owner"), content="Rain at 4."), "Ok.")
        daemon.say("#tell", "elsewhere")
        chat.say("owner", "Tell me more.")
        eventually(lambda: "Noted." in chat.texts("owner"))
        assert any("you sent" in each.text and "Rain at 4." in each.text for each in model.requests[-1].messages)
        model.on("#list", call("schedule", action="list"), call("schedule", prompt="Sum up.", time="9"), "Set.")
        chat.say("owner", "#list", group=True, mention=True)
        eventually(lambda: any("May I set a task" in text for text in chat.texts("owner")))
        listed = model.results()[-1]
        assert "For group." in listed and "For own." not in listed and "For guest." not in listed
        daemon.stop()
