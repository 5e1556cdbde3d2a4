"""Heartbeats through the running daemon."""

import pytest

from symbiote.testing import ModelServer, call
from tests.running import RunningDaemon, eventually
from tests.zones import night_zone

CHECKLIST = "# Checklist\n- Look at the café's boiler #beat\n"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with ModelServer() as model:
        daemon = RunningDaemon(tmp_path_factory.mktemp("heartbeat"))
        daemon.configure(providers=[model.provider()], tools={"ask": ["write"]}, timezone=night_zone()).start()
        daemon.shipped = (daemon.workspace / "HEARTBEAT.md").read_text(encoding="utf-8")
        yield daemon, model
        daemon.stop()
    assert not model.faults


def beat(daemon, **fields):
    """Run one heartbeat to its end, and return the outcome."""
    assert daemon.http.post("heartbeat/trigger", json=fields).json()["started"]
    return outcome(daemon)


def outcome(daemon):
    return eventually(lambda: daemon.http.get("heartbeat").json()["runs"][0]["outcome"].replace("running", ""))


def test_an_empty_checklist_makes_no_model_call(world):
    daemon, model = world
    path, shipped, before = daemon.workspace / "HEARTBEAT.md", daemon.shipped, len(model.requests)
    for saved in (shipped.encode(), shipped.replace("\n", "\r\n").encode("utf-8-sig"), b"# To do\n- [ ]\n", b""):
        path.write_bytes(saved)
        assert not daemon.http.post("heartbeat/trigger").json()["started"]
    path.write_bytes(shipped.encode("utf-16"))
    assert "empty" in daemon.http.post("heartbeat/trigger").json()["reason"] and len(model.requests) == before


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_quiet_heartbeat_has_a_small_context_and_says_nothing(world, encoding, newline):
    daemon, model = world
    daemon.say("A long story about zebras.")
    said = daemon.transcript()
    (daemon.workspace / "HEARTBEAT.md").write_bytes(CHECKLIST.replace("\n", newline).encode(encoding))
    model.on("#beat", "HEARTBEAT_OK")
    assert beat(daemon) == "silent" and daemon.transcript() == said
    (message,) = model.requests[-1].messages
    assert f"<HEARTBEAT.md>\n{CHECKLIST}" in message.text


def test_news_reaches_the_home_chat_and_its_history_but_not_twice(world):
    daemon, model = world
    (daemon.workspace / "HEARTBEAT.md").write_text(CHECKLIST, encoding="utf-8")
    daemon.say("Hello.", "phone")
    daemon.say("A room is never the home chat.", "room:task")
    for text, expected in (("Pressure is low.", "answered"), ("pressure is LOW!", "repeated"), ("Leak!", "answered")):
        model.on("#beat", text)
        assert beat(daemon) == expected
    assert daemon.transcript("phone") == ["Noted.", "Pressure is low.", "Leak!"]
    daemon.say("Tell me more.", "phone")
    assert any("Leak!" in message.text for message in model.requests[-1].messages)
    assert "pressure is LOW!" in daemon.http.get("rooms/heartbeat-log/messages").text


def test_news_that_a_heartbeat_has_sent_itself_does_not_come_again(world):
    daemon, model = world
    (daemon.workspace / "HEARTBEAT.md").write_text(CHECKLIST, encoding="utf-8")
    daemon.say("Hello.", "tablet")
    model.on("#beat", call("message", channel="http", chatId="tablet", content="It is cold."), "It is cold. Call in.")
    assert beat(daemon) == "answered" and daemon.transcript("tablet") == ["Noted.", "It is cold.", "Call in."]


def test_a_held_call_is_asked_about_in_the_home_chat(world):
    daemon, model = world
    (daemon.workspace / "HEARTBEAT.md").write_text(CHECKLIST, encoding="utf-8")
    daemon.say("Hello.", "desk")
    model.on("#beat", call("write", path="boiler.txt", content="ok"), "Written down.")
    daemon.http.post("heartbeat/trigger")
    daemon.wait_for("reply.queued", "desk", "May I change")
    daemon.say("/approve", "desk")
    assert outcome(daemon) == "answered" and "Written down." in daemon.transcript("desk")


def test_the_evening_look_back_sees_the_owners_day_and_stays_in_its_room(world):
    daemon, model = world
    daemon.say("I sold the canoe.", "day")
    daemon.say("My locker code is K447XW.", None, daemon.guest("sam"))
    eventually(lambda: "canoe" in daemon.http.get("memory/search", params={"q": "canoe"}).text)
    rule = daemon.http.post("heartbeat/rules", json={"template": "reflection"}).json()
    model.on("Look back on the day", "A day of selling.")
    assert beat(daemon, rule=rule["id"]) == "answered"
    assert "canoe" in model.requests[-1].text and "K447XW" not in model.requests[-1].text
    assert [each["text"] for each in daemon.http.get("rooms/reflection/messages").json()["messages"]] == [
        "A day of selling."
    ]
    assert daemon.transcript("day") == ["Noted."] and daemon.http.delete(f"heartbeat/rules/{rule['id']}").is_success


def test_a_template_works_as_it_comes_and_takes_in_the_checklist(world):
    daemon, model = world
    for template, checklist in ("work-hours", ""), ("weekend", ""), ("morning", ""), ("morning", "- Feed the newt."):
        (daemon.workspace / "HEARTBEAT.md").write_text(checklist, encoding="utf-8")
        rule = daemon.http.post("heartbeat/rules", json={"template": template}).json()
        model.on(rule["prompt"], "HEARTBEAT_OK")
        assert beat(daemon, rule=rule["id"]) == "silent"
        asked = model.requests[-1].messages[-1].text
        assert rule["prompt"] in asked and checklist in asked and ("checklist.\n" in asked) == bool(checklist)
        daemon.http.delete(f"heartbeat/rules/{rule['id']}")


def test_a_briefing_names_only_what_is_set_up_and_is_never_a_repeat(world):
    daemon, model = world
    rule = daemon.http.post("heartbeat/rules", json={"template": "morning-briefing"}).json()
    model.on("morning briefing", "A free day.")
    assert [beat(daemon, rule=rule["id"]) for _ in range(2)] == ["answered", "answered"]
    asked = model.requests[-1].messages[-1].text.partition("Write my")[2]
    assert "Today's reminders" in asked and not any(word in asked for word in ("mail", "calendar", "HEARTBEAT_OK"))
    daemon.http.delete(f"heartbeat/rules/{rule['id']}")


def test_config_and_rules(world):
    daemon, _ = world
    http, guest = daemon.http, daemon.guest("sam")
    config = http.get("heartbeat/config").json()
    assert (config["everyMinutes"], config["quietFrom"], config["quietUntil"]) == (30, "23:00", "08:00")
    assert http.put("heartbeat/config", json={"enabled": False}).is_success
    assert http.get("heartbeat/status").json()["nextRun"] is None
    assert http.put("heartbeat/config", json=config).json() == config
    for template in http.get("heartbeat/templates").json()["templates"]:
        rule = http.post("heartbeat/rules", json={"template": template["id"]}).json()
        changed = http.put(f"heartbeat/rules/{rule['id']}", json=rule | {"probability": 0}).json()
        assert http.get("heartbeat/rules").json()["rules"] == [changed] and changed["probability"] == 0
        assert changed["nextRun"] and http.delete(f"heartbeat/rules/{rule['id']}").is_success
    for key, value in {"days": ["x"], "start": "25:00", "probability": 2, "room": "x", "template": "x"}.items():
        response = http.post("heartbeat/rules", json={key: value})
        assert response.is_client_error and key in response.text
    tries = guest.get("heartbeat"), guest.post("heartbeat/trigger"), guest.get("heartbeat/templates")
    assert [each.status_code for each in tries] == [403] * 3
