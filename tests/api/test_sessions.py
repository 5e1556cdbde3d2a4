import base64
import io
from concurrent.futures import ThreadPoolExecutor

import PIL.Image

from symbiote.testing import HANG, call
from tests.running import eventually


def ids(client, **query):
    return [each["id"] for each in client.get("sessions", params=query).json()["sessions"]]


def picture(colour):
    PIL.Image.new("RGB", (8, 8), colour).save(out := io.BytesIO(), "PNG")
    return base64.b64encode(out.getvalue()).decode()


def test_search_rename_and_export_reach_only_ones_own(agent):
    ana = agent.guest("ana")
    agent.say("Some words to begin with, and then many more of them before the Straße to the harbour", "mine")
    agent.say("Her harbour", "hers", ana)
    assert ids(agent.http, q="HARBOUR") == ["hers", "mine"] and ids(ana, q="harbour") == ids(ana) == ["hers"]
    (hit,) = agent.http.get("sessions", params={"q": "harbour strasse"}).json()["sessions"]
    assert hit["match"].startswith("…") and hit["match"].endswith("Straße to the harbour")
    for session in "mine", "missing":
        path = f"sessions/{session}"
        tried = ana.get(f"{path}/messages"), ana.get(f"{path}/export"), ana.put(path, json={"title": "x"})
        assert {each.status_code for each in (*tried, ana.delete(path))} == {404}

    assert ana.put("sessions/hers", json={"title": " Boats\n and  ships "}).json()["title"] == "Boats and ships"
    assert ana.put("sessions/hers", json={"title": "x" * 101}).status_code == 400
    assert ana.get("sessions/hers/export?format=pdf").status_code == 400
    agent.stop().start()
    assert ana.get("sessions/hers/export").text.startswith("# Boats and ships\n\n## User")
    said = ana.get("sessions/hers/export?format=json").json()["messages"]
    assert [each["text"] for each in said] == ["Her harbour", "Noted."]
    assert ana.delete("sessions/hers").is_success and ids(agent.http) == ["mine"]
    assert not agent.files_with("Boats and ships") + agent.files_with("Her harbour")


def test_deleting_erases_memories_and_pictures_for_good(agent, model):
    model.on("quokka", call("archival_memory_insert", content="The quokka is called Zephyrine."), "Kept.")
    agent.say("The other chat stays", "other", images=[picture("red")])
    agent.say("Remember my quokka", "doomed", images=[picture("red"), picture("blue")])
    agent.stop().start()
    eventually(lambda: "Zephyrine" in agent.http.get("memory/search?q=quokka").text)
    assert agent.http.delete("sessions/doomed").is_success
    assert not agent.kill().files_with("quokka") + agent.files_with("Zephyrine")
    assert len(list((agent.state / "blobs").iterdir())) == 1
    agent.start()
    eventually(lambda: "other chat" in agent.http.get("memory/search?q=stays").text)
    assert "Zephyrine" not in agent.http.get("memory/search?q=quokka").text
    assert agent.say("A fresh ocelot", "doomed") == "Noted." and agent.transcript("doomed") == ["Noted."]
    assert eventually(lambda: "fresh" in agent.http.get("memory/search?q=ocelot").text)


def test_deleting_ends_a_turn_an_approval_a_sub_agent_and_a_task(daemon, model):
    model.on("#hang", HANG)
    model.on("#write", call("write", path="a.txt", content="wombat"), "Written.")
    model.on("#parent", call("spawn", task="#hang wombat"), "Started.")
    agent = daemon.configure(tools={"ask": ["write"]}, sessions={"maxConcurrent": 1}).start()

    def delete(session):
        return agent.http.delete(f"sessions/{session}").status_code

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(agent.post, "#hang wombat", "turn")
        eventually(lambda: model.requests)
        assert 200 in list(pool.map(delete, ["turn"] * 3))
        assert "deleted" in waiting.result().json()["error"]

    agent.post("#write", "held")
    agent.say("/approve chat", "held")
    assert delete("held") == 200 and not agent.http.get("permits").json()["permits"]
    (agent.workspace / "a.txt").unlink()
    assert agent.post("#write", "held").json()["outcome"] == "awaiting_approval"
    assert delete("held") == 200 and not agent.http.get("approvals").json()["approvals"]

    agent.say("#parent", "parent")
    agent.wait_for("context.attached", agent.wait_for("child.started", "parent")["sessionId"])
    assert delete("parent") == 200 and ids(agent.http) == []

    task = agent.http.post("tasks", json={"prompt": "#hang errand", "time": "03:00", "sessionId": "errand"}).json()[
        "id"
    ]
    agent.http.post(f"tasks/{task}/run")
    eventually(lambda: model.saw("#hang errand"))
    assert delete(f"job:task:{task}") == 200
    eventually(lambda: "stopped" in agent.http.get(f"tasks/{task}").text)

    assert agent.say("The one place to run in is free again") == "Noted."
    asked = len(model.requests)
    assert f"job:task:{task}" not in ids(agent.stop().start().http) and len(model.requests) == asked
    kept = [path for path in agent.files_with("wombat") if "checkpoints" not in path.parts]  # Undo keeps its copies.
    assert not kept + agent.files_with("Traceback") and not (agent.workspace / "a.txt").exists()
