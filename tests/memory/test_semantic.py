import sqlite3
from contextlib import closing

import pytest

from tests.running import eventually

FACT, QUESTION = "I am allergic to peanuts and shellfish.", "Which foods make me ill?"


def search(client, query):
    return client.get("memory/search", params={"q": query}).json()["results"]


@pytest.mark.parametrize("missing", ["model", "extra"])
def test_what_is_missing_is_named_and_words_still_work(daemon, tmp_path, missing):
    if missing == "extra":
        (tmp_path / "hidden").mkdir()
        (tmp_path / "hidden" / "onnxruntime.py").write_text("raise ModuleNotFoundError", encoding="utf-8")
        daemon.env["PYTHONPATH"] = str(tmp_path / "hidden")
    daemon.configure(memory={"semantic": True, "model": str(tmp_path / "nowhere")}).start().say(FACT)
    assert search(daemon.http, "peanuts")[0]["text"] == FACT
    (problem,) = [each for each in daemon.http.get("status").json()["problems"] if "memory.semantic" in each]
    assert {"model": "no folder", "extra": "extra `semantic`"}[missing] in problem


@pytest.mark.download
def test_a_paraphrase_is_recalled_for_its_audience_until_forgotten(daemon, model):
    daemon.start().say(FACT, "one")
    daemon.say("The boiler was serviced by the landlord.", "two")
    assert FACT not in str(search(daemon.http, QUESTION))
    agent = daemon.stop().configure(memory={"semantic": True}).start()
    best = eventually(lambda: search(agent.http, QUESTION), 300)[0]  # The download may outlast a search.
    assert best["text"] == FACT

    def recalled(text, session, client=None):
        agent.say(text, session, client)
        return [word for word in ("peanuts", "boiler") if word in model.requests[-1].messages[-1].text]

    assert "boiler" not in recalled(QUESTION, "three") and "peanuts" in model.requests[-1].text
    assert recalled("What is the capital of Peru?", "four") == recalled("Hello!", "five") == []
    assert recalled(QUESTION, "hers", agent.guest("ana")) == []
    agent.stop().configure(memory={"semantic": False}).start()
    assert agent.http.delete(f"memory/{best['id']}").is_success
    with closing(sqlite3.connect(agent.stop().state / "index" / "vectors.db")) as db:
        left = [record for (record,) in db.execute("SELECT record FROM vectors")]
    assert left and best["id"] not in left
