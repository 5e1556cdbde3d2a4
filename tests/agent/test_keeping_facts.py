import json

import pytest

from symbiote.agent.runtime import reflection
from symbiote.agent.runtime.reflection import Reflection
from symbiote.core.facts import Facts
from symbiote.testing import Say, ScriptedModel, call
from tests.disk import files_with
from tests.inprocess import in_process, message, outcome

KNOWN = ["Lives in Leeds.", "Is allergic to peanuts.", "Plays the oboe.", "Plays the oboe well.", "Lives in Bristol."]
LIST = "1. ("


def known(client):
    return {fact["text"]: fact["id"] for fact in client.get("memory/facts").json()["facts"]}


def test_the_agent_keeps_facts_and_their_owner_changes_them(agent, model):
    def remember(fact, **more):
        model.on("#keep", call("remember", fact=fact, **more), "Ok.")
        agent.say("#keep")
        return model.results()[-1]

    remember("Lives in Leeds.")
    remember("Has a sister in Leeds.")
    assert "remember" in model.requests[-1].tools
    assert "nothing was replaced" in remember("Works in York.", replaces="Leeds")
    remember("Lives in Bath.", replaces="lives in leeds")
    remember("Works in Hull.", replaces=known(agent.http)["Works in York."])
    ids = known(agent.http)
    assert set(ids) == {"Lives in Bath.", "Has a sister in Leeds.", "Works in Hull."}
    assert "`Lives in Bath.` (noted by me in `main`" in agent.say("/memory")
    assert "Bath" not in agent.say("/memory sister")

    guest, bath = agent.guest("ana"), ids["Lives in Bath."]
    assert known(guest) == {} and "Bath" not in agent.say("/memory", "hers", guest)
    assert guest.delete(f"memory/facts/{bath}").status_code == 404
    assert guest.put(f"memory/facts/{bath}", json={"text": "Lives in Rome."}).status_code == 404
    assert agent.http.put(f"memory/facts/{bath}", json={"text": " "}).status_code == 400

    assert "Corrected" in agent.say(f"/memory correct {bath} I live in Wells.")
    assert "Removed" in agent.say(f"/memory remove {ids['Works in Hull.']}")
    assert agent.run("memory", "facts", "--remove", ids["Has a sister in Leeds."]).returncode == 0
    [(text, wells)] = known(agent.http).items()
    assert text == "I live in Wells."
    agent.stop()
    done = agent.run("memory", "facts", "--correct", wells, "I live in Ely.", "--json")
    assert [fact["text"] for fact in json.loads(done.stdout)["facts"]] == ["I live in Ely."]


async def test_a_listing_is_forgotten_with_its_fact(tmp_path):
    model = ScriptedModel()
    model.on("shellfish", call("remember", fact="Must avoid prawns."), "Ok.")
    async with in_process(tmp_path, model) as daemon:
        await outcome(daemon, message("shellfish again"))
        assert "prawns" in (await outcome(daemon, message("/memory", "other"))).text
        await outcome(daemon, message("/forget shellfish"))
    assert not files_with(tmp_path / "state", "prawns")


@pytest.fixture
def no_chores(monkeypatch):
    """Only the test makes reflection tick."""
    monkeypatch.setattr("symbiote.daemon.app.chores", lambda _: ())


async def teach(daemon):
    facts = daemon.services.use(Facts)
    for number, text in enumerate(KNOWN):
        await facts.add(text, "owner", [f"call:{number}"])
    await facts.add("Keeps a quokka.", "guest:ana", ["call:guest"])
    return facts


async def test_reflection_tidies_once_a_day_and_only_when_all_is_quiet(tmp_path, monkeypatch, no_chores):
    model = ScriptedModel()
    model.on(LIST, 'Sure!\n```json\n{"duplicates": [[3, 4]], "outdated": [["1", 5]], "profile": [4, 2, 99]}\n```')
    async with in_process(tmp_path, model) as daemon:
        facts, tick = await teach(daemon), daemon.services.use(Reflection).tick
        await tick()
        assert not model.requests
        monkeypatch.setattr(daemon.services.use(Reflection), "_started", -reflection.QUIET)
        await outcome(daemon, message("hello there"))
        await daemon.agent.memory_sync.commit(daemon.agent.loaded.values())
        await tick()
        assert len(model.requests) == 1
        monkeypatch.setattr(reflection, "QUIET", 0)
        await tick()
        _, request = model.requests
        assert not request.tools and request.body["cause"] == "reflection" and "quokka" not in request.text
        profile = await facts.profile("owner")
        assert [each.text for each in profile] == [KNOWN[3], KNOWN[1], KNOWN[4]]
        assert {"call:2", "call:3"} <= set(profile[0].sources)
        await facts.add("Has a cat.", "owner", ["call:cat"])
    async with in_process(tmp_path, model) as daemon:
        await daemon.services.use(Reflection).tick()
        assert len(model.requests) == 2


@pytest.mark.parametrize(
    "answer",
    [
        "I cannot {do} that.",
        '{"duplicates": [[1, 1], [true, 2], 7, {"text": "Is a spy."}], "outdated": [[5, 1], [2, 3]], "profile": "x"}',
        '{"outdated": [[1, 5], [2, 5], [3, 4], [4, 5]]}',
        Say("No.", status=400),
    ],
)
async def test_a_bad_reflection_changes_nothing_and_is_not_repeated(tmp_path, monkeypatch, no_chores, answer):
    model = ScriptedModel()
    model.on(LIST, answer)
    async with in_process(tmp_path, model) as daemon:
        facts = await teach(daemon)
        monkeypatch.setattr(reflection, "QUIET", 0)
        for _ in range(2):
            await daemon.services.use(Reflection).tick()
        assert len(model.requests) == 1
        assert {each.text for each in await facts.current("owner")} == set(KNOWN)


async def test_reflection_can_be_switched_off(tmp_path):
    async with in_process(tmp_path, ScriptedModel(), memory={"reflect": False}) as daemon:
        assert Reflection not in daemon.services
