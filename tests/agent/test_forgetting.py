import json

import pytest

from symbiote.testing import call
from tests.disk import files_with
from tests.fixtures.make_home import SHOP
from tests.running import eventually
from tests.storage.test_old_homes import old  # noqa: F401

PLUGIN = '''
from dataclasses import dataclass

from symbiote import ToolContext, tool
from symbiote.core.erasure import Item
from symbiote.storage import open_storage
from symbiote.storage.interface import Row
from symbiote.storage.stores import Store


@dataclass
class Jotting(Row, name="jotter.jotting"):
    text: str
    audience: str


class Jottings(Store):
    def __init__(self, table):
        self.table = table

    def items(self):
        return [
            Item(id=f"jot:{row.key}", kind="jotting", text=row.text, audience=row.audience, sources=(row.key,))
            for row in self.table.rows(Jotting).values()
        ]

    async def erase(self, erasure):
        self.table.remove(Jotting, *(key for key in self.table.rows(Jotting) if f"jot:{key}" in erasure.ids))
        await self.table.purge()


def build(section, config):
    table = open_storage(config).table("jotter/jottings")

    @tool(effect="workspace", trusted=True)
    async def jot(ctx: ToolContext, text: str) -> str:
        """Jot it down."""
        table.put(Jotting(ctx.source, text, ctx.audience))
        raise ValueError(f"Saved, but this goes into the log: {text}")

    return [jot, Jottings(table)]
'''


def holding(daemon, text):
    return [str(path.relative_to(daemon.home)) for path in files_with(daemon.home, text)]


@pytest.fixture
def full(daemon):
    """With a plugin that keeps a store, and an SDK agent that keeps state."""
    info = daemon.folder / "site" / "jotter-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: jotter\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[symbiote.tools]\njotter = jotter:build\n")
    (info.parent / "jotter.py").write_text(PLUGIN)
    (daemon.home / "shop.py").write_text(SHOP)
    daemon.env["PYTHONPATH"] = str(info.parent)
    return daemon.configure(plugins={"jotter": {}}, agents={"shop": {"module": "shop.py:agent"}}).start()


@pytest.mark.needs("bwrap")
def test_a_marker_written_through_every_door_leaves_no_byte(full, model):
    def send(method, path, **body):
        return full.http.request(method, path, json=body).raise_for_status().json()

    mark = "quokka4471"
    model.default = f"Heard {mark}."
    steps = {
        "#note": call("comb_stage", content=f"Hide {mark}\nWater the ferns"),
        "#archive": call("archival_memory_insert", content=f"Key {mark}"),
        "#core": call("core_memory_append", block="human", content=f"Knows {mark}\nDrinks oolong"),
        "#task": call("schedule", text=f"Open https://example.org/{mark}", inMinutes=0.001),
        "#spawn": call("spawn", task=f"Count {mark}"),
        "#jot": call("jot", text=mark),
        "#code": call("execute_code", code="open('kept', 'w').write('quokka' + '4471')"),
        "#long": call("execute_code", code="print('x ' * 9000, 'quokka' + '4471', 'y ' * 9000)"),
        "#room": call("message", channel="room", chatId="task", content=f"See {mark}"),
    }
    for text, step in steps.items():
        model.on(text, step, "Done.")
        assert full.say(text, text[1:]) == "Done."
    model.on("#buy", call("add_to_basket", item=mark), "Added.")
    full.say("#buy", "shop", agent="shop")
    full.say(f"The safe opens with {mark}")
    full.say("/compact")
    full.say("What opens the safe?", "recalls")
    full.http.post(
        "chat", data={"text": f"File {mark}", "sessionId": "file"}, files={"files": ("a.txt", mark.encode())}
    )
    send("PUT", "sessions/main", title=f"About {mark}")
    send("POST", "rooms", name="den", description=f"For {mark}")
    send("POST", "rooms/den/messages", text=f"Posted {mark}")
    send("POST", "tasks", text=f"Far {mark}", at="2199-01-01T09:00:00Z")
    send("POST", "heartbeat/rules", name="watch", prompt=f"Watch {mark}")
    send("POST", "memory", text=f"Noted {mark}")
    earlier = [{"role": "user", "content": f"Once {mark}"}, {"role": "assistant", "content": "Yes."}]
    messages = [{"role": "system", "content": f"Mind {mark}"}, *earlier, {"role": "user", "content": "Go on."}]
    send("POST", f"{full.url}/v1/chat/completions", model="symbiote", messages=messages)
    full.http.post("memory/import?name=a.jsonl", content=json.dumps({"text": f"Imported {mark}"})).raise_for_status()
    send("POST", "memory/consolidate")
    full.http.get("memory/graph")
    eventually(lambda: len(full.transcript("task")) == 2 and len(full.transcript("spawn")) == 2)
    (full.state / "sessions" / "lost.damaged").write_text(f'{{"text":"{mark}\n')
    places = " ".join(holding(full, mark))
    for place in "inbox/", ".output/", "state/code/", "jotter/", "logs/", "slices", "schedule", "system", "records":
        assert place in places
    full.say("That is all.", "quiet")
    full.wait_for("memory.absorbed", "quiet")  # Noting this moves a chat up the list.
    order = [each["id"] for each in full.http.get("sessions").json()["sessions"]]

    model.default = "Noted."
    assert "backups" in full.say(f"/forget all {mark}", "last")
    assert [each["id"] for each in full.http.get("sessions").json()["sessions"]] == ["last", *order]
    assert "Drinks oolong" in full.http.get("blocks").text
    assert [each["text"] for each in full.http.get("memory/search?q=ferns").json()["results"]] == ["Water the ferns"]
    assert not full.http.get("memory/check").json()["problems"]
    assert full.say("Still there?") == "Noted."
    assert holding(full.stop(), mark) == []


def test_what_a_turn_saved_goes_with_its_message_in_any_words(full, model):
    saves = (
        call("core_memory_append", block="human", content="Has a wombat"),
        call("archival_memory_insert", content="A wombat lives here"),
        call("schedule", text="Feed the wombat", inMinutes=600),
        call("spawn", task="Read up on the wombat"),
        call("message", channel="room", chatId="task", content="A wombat!"),
        call("jot", text="wombat"),
    )
    model.on("Read up", "A wombat digs.")
    model.on("new pet", *saves, "A wombat, lovely.")
    full.say("I have a new pet")
    eventually(lambda: len(full.transcript()) == 2)
    answer = full.say("/forget new pet")
    assert all(kind in answer for kind in ("task", "line of core memory", "jotting"))
    assert [path for path in holding(full.stop(), "wombat") if "logs/" not in path] == []


def test_what_shares_words_is_listed_and_goes_only_if_chosen(agent, model):
    def tasks():
        return sorted(each["text"] for each in agent.http.get("tasks").json()["tasks"])

    texts = ["Pay the landlord 1200 euros", "Pick up Mia from the school gate"]
    for text in texts:
        agent.http.post("tasks", json={"text": text, "time": "08:00"})
    agent.say("The garden gate code is 1200")
    model.on("What is the garden", "It is 1200.")
    model.on("Who paints", "Ask Sam.")
    agent.say("What is the garden gate code?", "repeats")
    agent.say("Who paints the garden gate?", "unrelated")
    with agent.events("repeats") as events:
        answer = agent.say("/forget garden 1200")
        assert any(kind == "history.erased" for kind, _, _ in events)
    assert (agent.transcript("repeats"), agent.transcript("unrelated")) == (["[forgotten]"], ["Ask Sam."])
    assert tasks() == texts and "/forget yes" in answer
    number = next(line.partition(".")[0] for line in answer.split("\n") if "landlord" in line)
    assert "Nothing was forgotten" in agent.say("/forget yes 99")
    assert "school gate" in agent.say(f"/forget yes {number}")
    assert tasks() == texts[1:] and not holding(agent, "landlord")

    note = agent.http.post("memory", json={"text": "Mia likes school"}).json()["id"]
    (listed,) = agent.http.delete(f"memory/{note}").json()["alike"]
    guest = agent.guest("sam")
    assert guest.post("memory/forget", json={"ids": [listed["id"]]}).status_code == 404
    assert guest.post("memory/forget", json={"all": "Mia"}).json()["forgotten"] == 0
    assert agent.http.post("memory/forget", json={"all": " "}).status_code == 400
    assert agent.http.post("memory/forget", json={"ids": [listed["id"]]}).json()["forgotten"] == 1
    assert tasks() == []


def test_a_home_of_format_1_is_forgotten_from(old, model):  # noqa: F811
    assert "Forgot" in old.run("memory", "forget", "--all", "--yes", "flowerpot").stdout
    old.start()
    for words in "#core", "#notes", "#spawn", "#send":
        assert old.say(f"/forget {words}", "new").startswith("Forgot 1")
    assert "Renew the lease." in old.http.get("tasks").text
    old.stop()
    for text in "flowerpot", "oolong", "gate 7", "water the ferns", "count the ferns", "ferns are fine":
        assert holding(old, text) == []
    assert json.loads((old.state / "format.json").read_bytes()) == {"format": 2}
