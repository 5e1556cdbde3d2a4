import base64
import io
import shutil

import PIL.Image
import pytest

from symbiote.storage.files.log import FileLog
from symbiote.testing import ScriptedModel, call
from tests.disk import files_with
from tests.inprocess import in_process, message, outcome

FACT = "The padlock on the boat shed opens with quokka3319."
QUESTION = "How does the padlock on the boat shed open?"


def shown(agent, model, text, session, client=None):
    agent.say(text, session, client)
    return model.requests[-1].text


def test_a_fact_comes_unasked_once_and_only_when_relevant(agent, model):
    agent.say(FACT, "a")
    assert "<memory note" not in shown(agent, model, QUESTION, "a")
    assert "quokka3319" not in shown(agent, model, "Name a river in Chile.", "b")
    assert f", just now] {FACT}" in shown(agent, model, QUESTION, "b")
    assert shown(agent, model, "Say again how the boat shed padlock opens", "b").count("quokka3319") == 1
    agent.say("/new", "a")
    assert "quokka3319" in shown(agent, model, QUESTION, "a")


def test_memory_catches_up_from_the_journals_after_a_crash(agent, model):
    agent.say(FACT, "a")
    shutil.rmtree(agent.kill().state / "memory")
    shutil.rmtree(agent.state / "index", ignore_errors=True)
    agent.start().wait_for("memory.absorbed", "a")
    assert "quokka3319" in shown(agent, model, QUESTION, "b")


def test_nothing_crosses_audiences(agent, model):
    guest = agent.guest("ana")
    model.on(
        "#keep",
        call("comb_stage", content="note-one"),
        call("core_memory_append", block="human", content="block-one"),
        "Kept.",
    )
    (agent.workspace / "USER.md").write_text("file-one")
    agent.say(f"#keep {FACT}")
    agent.say("My bicycle lock opens with wombat8127.", "hers", guest)
    theirs, ours = (
        shown(agent, model, QUESTION, "hers2", guest),
        shown(agent, model, "Which bicycle lock opens how?", "b"),
    )
    for private in "note-one", "block-one", "file-one":
        assert private in ours and private not in theirs
    assert "quokka3319" not in theirs and "wombat8127" not in ours
    assert "wombat8127" in shown(agent, model, "How does my bicycle lock open?", "hers3", guest)
    assert guest.get("sessions/main/messages").status_code == 404 and agent.post("hi", "main", guest).status_code == 403


def test_every_memory_tool_works(agent, model):
    (agent.workspace / "trip.md").write_text("The ferry to Mull leaves from Oban.")
    model.on(
        "#tools",
        call("archival_memory_insert", content="The gate key hangs in the porch."),
        call("archival_memory_search", query="gate key"),
        call("comb_stage", content="older note"),
        call("comb_stage", content="newer note"),
        call("comb_recall"),
        call("memory_ingest", path="trip.md"),
        call("memory_recall", query="ferry key", source="import"),
        call("memory_search", query="ferry"),
        call("memory_stats"),
        call("core_memory_append", block="human", content="Likes tea."),
        call("core_memory_replace", block="human", oldText="tea", newText="coffee"),
        call("memory_ingest"),
        "Done.",
    )
    agent.say("#tools")
    results = model.results()
    assert "porch" in results[1] and results[4].index("newer") < results[4].index("older")
    assert "Oban" in results[6] and "porch" not in results[6] and "Oban" in results[7] and '"records"' in results[8]
    assert "Likes coffee." in model.requests[-1].system and "Caught up" in results[11]
    found = results[1].split(", id ")[1].split("]")[0]
    model.on("#drop", call("memory_feedback", id=found, helpful=False), call("memory_forget", id=found), "Gone.")
    agent.say("#drop")
    assert "Forgot 1" in model.results()[-1] and not agent.stop().files_with("porch")


def test_a_hard_compaction_stages_what_matters_and_loses_no_fact(daemon, model):
    model.window = 8000
    daemon.configure(providers=[model.provider()]).start().say(FACT)
    daemon.say("filler " * 3000)
    assert "quokka3319" in shown(daemon, model, "Good morning", "next")
    assert "quokka3319" in shown(daemon, model, QUESTION, "main")


@pytest.mark.parametrize("how", ["api", "command"])
def test_forgetting_takes_echoes_summaries_and_pictures_too(agent, model, how):
    PIL.Image.new("RGB", (8, 8)).save(photo := io.BytesIO(), "PNG")
    model.default = "Got it: quokka3319."
    agent.say(FACT, "a", images=[base64.b64encode(photo.getvalue()).decode()])
    model.on("#look", call("memory_search", query="padlock"), "It is QUOKKA3319, I think.")
    agent.say(f"#look {QUESTION}", "b")
    agent.say("/compact", "b")
    model.default = "Noted."
    agent.say("The tide tables are in the drawer.", "a")
    if how == "api":
        results = agent.http.get("memory/search", params={"q": "padlock"}).json()["results"]
        assert agent.http.delete(
            f"memory/{next(each['id'] for each in results if each['text'].startswith(FACT))}"
        ).is_success
    else:
        assert agent.say("/forget quokka3319", "c").startswith("Forgot")
    for session in "a", "b", "c":
        assert "quokka" not in shown(agent, model, QUESTION, session).lower()
    assert "The tide tables are in the drawer." in agent.transcript("a", "user")
    assert not agent.stop().files_with("quokka") and not list(agent.state.glob("blobs/*"))


async def test_forgetting_that_a_crash_cut_short_is_finished_at_the_next_start(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("power cut")

    model = ScriptedModel()
    async with in_process(tmp_path, model) as daemon:
        await outcome(daemon, message(FACT))
        with monkeypatch.context() as patch:
            patch.setattr(FileLog, "rewrite", fail)
            assert (await outcome(daemon, message("/forget"))).outcome == "failed"
    async with in_process(tmp_path, model) as daemon:
        await outcome(daemon, message("hello"))
        await outcome(daemon, message("/forget nothing-like-it"))
    assert not files_with(tmp_path, "quokka")


@pytest.mark.parametrize(
    ("fact", "word"), [("My bank hint is marigold", "marigold"), ("我的储物柜密码是lemur3321", "lemur3321")]
)
def test_forgetting_reaches_notes_and_lists_later_answers(agent, model, fact, word):
    notes = call("core_memory_append", block="human", content=f"Hint: {word}"), call("comb_stage", content=word)
    model.on(fact, *notes, "Kept.")
    model.on("again", f"It is {word}.")
    for text in fact, "Say it again":
        agent.say(text)
    model.on(fact, "Kept.")
    agent.say(f"{fact}; and the gate opens with 8841", "other")
    results = agent.http.get("memory/search", params={"q": word}).json()["results"]
    answer = agent.http.delete(f"memory/{next(each['id'] for each in results if each['text'] == fact)}").json()
    assert word not in agent.http.get("blocks").text and f"It is {word}." in agent.transcript()
    assert "8841" in agent.http.get("memory/search?q=gate").text
    agent.http.post("memory/forget", json={"ids": [each["id"] for each in answer["alike"]]})
    assert not agent.stop().files_with(word)
