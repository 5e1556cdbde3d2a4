"""What a run may do and what it leaves behind: sub-agents, permits, undo and memory."""

import pytest

from symbiote.testing import HANG, ModelServer, call
from tests.channels.discord_driver import DiscordDriver
from tests.mail.servers import dovecot, smtp_server
from tests.running import RunningDaemon, eventually
from tests.schedule.test_tasks import SOON, ended, make, run
from tests.schedule.test_unattended import approvals
from tests.website import website
from tests.zones import night_zone


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with ModelServer() as model, dovecot() as imap, smtp_server() as smtp:
        daemon = RunningDaemon(tmp_path_factory.mktemp("rights"))
        tools = {"allowPrivateHosts": ["127.0.0.1"], "ask": ["web_fetch"], "grants": {"kim": ["schedule", "web_fetch"]}}
        daemon.configure(providers=[model.provider()], tools=tools, mail=imap.settings(smtp=smtp), homeSession="main")
        daemon.configure(timezone=night_zone()).start().say("Hello.")
        yield daemon, model
        daemon.stop()
        assert not smtp.received


def start(daemon, prompt, client=None, **more):
    key = make(client or daemon.http, prompt=prompt, time="7", **more)["id"]
    daemon.http.post(f"tasks/{key}/run")
    return key


def decide(daemon, **body):
    return daemon.http.post(f"approvals/{eventually(lambda: approvals(daemon))[0]['id']}", json=body)


def test_a_run_waits_for_its_sub_agent_through_a_kill_and_is_undone_and_remembered_as_one(world):
    daemon, model = world
    model.on("#lead", call("write", path="a.txt", content="A"), call("spawn", task="#dig"), "Started.")
    model.on("#dig", HANG)
    before, key = len(daemon.transcript()), start(daemon, "#lead")
    daemon.wait_for("reply.queued", f"job:task:{key}", containing="Started.")
    daemon.kill()
    model.on("#dig", call("write", path="b.txt", content="B"), "#found")
    model.on("#found", lambda seen: "Truffles grow under oaks." if "#lead" in seen.text else "No history.")
    daemon.start()
    assert ended(daemon, key)["runs"][0]["outcome"] == "answered"
    assert daemon.transcript()[before:] == ["Truffles grow under oaks."]
    assert "nothing to undo" in daemon.say("/undo", "other")
    assert "`a.txt`, `b.txt`" in daemon.say("/undo")
    daemon.say("Where do truffles grow?", "other")
    assert "under oaks" in model.requests[-1].text
    daemon.say("Where do truffles grow?", "kims", daemon.guest("kim"))
    assert "under oaks" not in model.requests[-1].text
    daemon.say("/forget oaks")
    assert not daemon.files_with("under oaks")
    daemon.http.delete(f"tasks/{key}")
    assert not daemon.files_with("#dig")


def test_stop_reaches_a_run_that_waits_for_a_sub_agent(world):
    daemon, model = world
    model.on("#boss", call("spawn", task="#idle"), "Started.")
    model.on("#idle", HANG)
    key = start(daemon, "#boss")
    daemon.wait_for("reply.queued", f"job:task:{key}", containing="Started.")
    daemon.say("/stop")
    assert ended(daemon, key)["runs"][0]["outcome"] == "stopped"


def test_sub_agents_share_the_permits_of_their_task_until_a_tainted_turn_rewords_it(world):
    daemon, model = world
    with website("127.0.0.1") as site:
        model.on("#chief", call("spawn", task=f"#scout {site.url}"), "Started.")
        model.on("#scout", call("web_fetch", url=site.url), "#back")
        model.on("#back", "Scouted.")
        key = start(daemon, f"#chief {site.url}")
        assert daemon.run("approvals", "approve", eventually(lambda: approvals(daemon))[0]["id"], "--task").stdout
        assert [each["what"] for each in ended(daemon, key)["permits"]] == ["tool web_fetch"]
        assert run(daemon, key)["outcome"] == "answered" and daemon.transcript().count("Scouted.") == 2
        model.on(
            "#edit", call("web_fetch", url=site.url), call("schedule", action="update", id=key, prompt="Other"), "Ok."
        )
        daemon.say("#edit", "editing")
        assert decide(daemon, approve=True, scope="task").status_code == 400
        for _ in range(2):
            decide(daemon, approve=True)
        eventually(lambda: daemon.http.get(f"tasks/{key}").json()["prompt"] == "Other")
        assert not daemon.http.get("permits").json()["permits"]


def test_a_guest_who_rewords_a_task_ends_its_permits(world):
    daemon, model = world
    kim = daemon.guest("kim")
    with website("127.0.0.1") as site:
        model.on("#guest", call("web_fetch", url=site.url), "Fetched.")
        key = start(daemon, f"#guest {site.url}", kim, sessionId="kims")
        decide(daemon, approve=True, scope="task")
        assert ended(daemon, key)["permits"]
        assert kim.put(f"tasks/{key}", json={"prompt": "Other"}).json()["permits"] == []


def test_a_task_cannot_be_allowed_to_send_mail_unasked(world):
    daemon, model = world
    letter = {"to": "ann@example.net", "subject": "Hi", "body": "Hello"}
    model.on("#send", call("execute_code", code=f"mail_send(**{letter})"), call("mail_send", **letter), "Not sent.")
    key = start(daemon, "#send")
    assert eventually(lambda: approvals(daemon))[0]["tool"] == "mail_send"
    assert "This needs approval" in model.results()[0]
    assert [decide(daemon, approve=True, scope=scope).status_code for scope in ("task", "always")] == [400, 400]
    decide(daemon, approve=False)
    assert not ended(daemon, key)["permits"]


def test_a_post_is_fenced_and_what_came_of_it_is_labelled_and_forgotten(world):
    daemon, model = world
    model.on("#posted", "A parcel for Quillon came.")
    url = daemon.http.post("hooks", json={"prompt": "#posted"}).json()["url"]
    assert daemon.http.post(url, content="Quillon, box Tarvik").status_code == 202
    eventually(lambda: "A parcel for Quillon came." in daemon.transcript())
    assert "Quillon" in model.requests[-1].text.partition("<untrusted source='a webhook'")[2]
    eventually(lambda: daemon.http.get("hooks").json()["hooks"][0]["runs"][0]["outcome"] == "answered")
    daemon.say("Which parcel came?", "asking")
    recalled = daemon.wait_for("context.attached", "asking")["recalled"]
    assert [each["untrusted"] for each in recalled if "Quillon" in each["text"]] == [True]
    daemon.say("/forget all Tarvik")
    assert not daemon.files_with("Tarvik") and not daemon.files_with("Quillon")


def test_a_task_in_a_group_knows_nothing_private_and_its_button_allows_that_task(daemon, model):
    with DiscordDriver(daemon) as chat:
        daemon.start()
        chat.wait_connected()
        (daemon.workspace / "list.txt").write_text("Milk")
        chat.say("owner", "My locker code is K551XW.")
        eventually(lambda: chat.texts("owner"))
        model.on("#set", call("schedule", action="create", prompt="#tell the locker code", inMinutes=SOON), "Set.")
        model.on("#tell", call("read", path="list.txt"), call("write", path=".git/config", content="x"), "Told.")
        chat.say("owner", "#set", group=True, mention=True)
        first = eventually(chat.question)
        chat.press("owner", first, "Approve")
        chat.press(
            "owner", eventually(lambda: "for the task" in str(chat.question()) and chat.question()), "For this task"
        )
        only_once = eventually(lambda: ".git/config" in str(chat.question()) and chat.question())
        assert "For this task" not in str(only_once)
        chat.press("owner", only_once, "Deny")
        eventually(lambda: "Told." in chat.texts("group"))
        assert "K551XW" not in model.requests[-1].text and "Told." not in chat.texts("owner")
        assert daemon.http.get("tasks").json()["tasks"][0]["permits"][0]["what"] == "read in groups"
