import shutil

import pytest

from symbiote.memory.entities import entities
from tests.disk import files_with


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Mira lives in New York.", ["Mira", "New York"]),
        ("Yesterday I met Mira's friend Zoë", ["Mira", "Zoë"]),
        ("Ask Jonas. Coffee at the Blue Door?", ["Jonas", "Blue Door"]),
        ("Running is fun. I'm sure It's on Monday", []),
        (
            "mail a.b@example.org or @mira_k, see https://www.example.com/x",
            ["a.b@example.org", "@mira_k", "example.com"],
        ),
        ("Мою собаку зовут Шарик", ["Шарик"]),
    ],
)
def test_entities_are_told_by_their_shape(text, names):
    assert list(entities(text).values()) == names


def names(client, **params):
    return [node["name"] for node in client.get("graph/nodes", params=params).json()["nodes"]]


def test_each_audience_has_its_own_graph(agent):
    guest = agent.guest("ana")
    for text in "Mira is my sister.", "Mira lives in Oslo.", "The fair in Oslo is run by Quenby.":
        agent.say(text)
    agent.say("Mira went to Lisbon.", "hers", guest)
    assert names(agent.http) == ["Mira", "Oslo", "Quenby"] and names(guest) == ["Lisbon", "Mira"]
    assert names(agent.http, q="OSL") == ["Oslo"] and names(agent.http, limit=1) == ["Mira"]
    assert names(agent.http, q="%' OR 1 --") == []
    assert guest.get("graph/edges").json()["edges"] == [{"source": "lisbon", "target": "mira", "weight": 1}]
    assert agent.http.get("graph/stats").json() == {
        "nodes": 3,
        "edges": 2,
        "records": 3,
        "mentions": 5,
        "complete": True,
    }
    for query in "what about mira?", "my sister":
        found = agent.http.get("graph/rag", params={"q": query}).json()
        assert [node["name"] for node in found["entities"] + found["neighbours"]] == ["Mira", "Oslo"]
        assert len(found["records"]) == 3 and "Lisbon" not in str(found)
    assert agent.http.get("graph/rag").status_code == agent.http.get("graph/nodes?limit=0").status_code == 400


def test_the_graph_forgets_and_rebuilds(agent):
    agent.say("Mira lives in Oslo.", "one")
    agent.say("The key is with Quenby.", "two")
    assert "Quenby" in names(agent.http)
    (record,) = agent.http.get("graph/rag?q=quenby").json()["records"]
    assert agent.http.delete(f"memory/{record['id']}").is_success
    assert not files_with(agent.state, "quenby")
    (agent.stop().state / "index" / "graph.db").write_bytes(b"damaged" * 999)
    assert names(agent.start().http) == ["Mira", "Oslo"]
    shutil.rmtree(agent.stop().state / "memory")
    assert names(agent.start().http) == []


def test_a_question_is_answered_from_two_chats(agent, model):
    for place, text in enumerate(
        ["Mira is my sister.", "Mira lives in Oslo.", "Jonas lives in Porto.", "Mira has a tuba."]
    ):
        agent.say(text, f"chat{place}")
    agent.say("Where does my sister live?", "asking")
    shown = model.requests[-1].text
    assert "Oslo" in shown and "Mira is my sister" in shown and "tuba" not in shown
