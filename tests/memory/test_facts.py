import asyncio
import time
from dataclasses import replace

import pytest

from symbiote.config.settings import MemorySettings
from symbiote.core.errors import NotFound
from symbiote.core.memory import Record
from symbiote.core.redact import Redactor
from symbiote.memory.store import MemoryStore
from symbiote.storage.files.storage import FileStorage
from tests.disk import files_with
from tests.running import eventually


def open_store(state):
    return MemoryStore(FileStorage(state, Redactor()), MemorySettings())


@pytest.fixture
async def store(tmp_path):
    store = open_store(tmp_path)
    yield store
    await store.close()


def said(*texts, **more):
    fields = {"audience": "owner", "source": "chat", "conversation": "c"} | more
    return [Record(id=text, text=text, at=time.time() - 100 + at, **fields) for at, text in enumerate(texts)]


async def current(store, audience="owner"):
    return [fact.text for fact in await store.facts.current(audience)]


async def relevant(store, query):
    return [fact.text for fact in await store.facts.relevant(query, "owner", (), (), 2000)]


async def test_only_a_persons_own_words_make_their_facts(store):
    await store.add(
        [
            *said("I keep bees."),
            *said("I keep goats.", source="import", by_owner=True),
            *said("I keep hens.", source="import"),
            *said("I keep ducks.", source="import", by_owner=True, untrusted=True),
            *said("I keep pigs.", untrusted=True),
            *said("I keep cows.", by_agent=True),
            *said("I keep geese.", source="archival"),
            *said("I always sing.", audience="group:x:1", speaker="Ana", untrusted=True),
        ]
    )
    assert sorted(await current(store)) == ["I keep bees.", "I keep goats."]
    assert await current(store, "group:x:1") == ["I always sing."]
    assert await store.facts.profile("group:x:1") == []


async def test_facts_are_found_by_meaning_and_bring_their_corrections(store):
    await store.add(said("I hate jazz.", "My dentist appointment is on the 12th.", "Sorry, no: the 21st"))
    assert await relevant(store, "Suggest some music") == ["I hate jazz."]
    assert await relevant(store, "What is the capital of Peru?") == []
    assert "21st" in (await relevant(store, "When do I see the dentist?"))[0]
    await store.remove(["Sorry, no: the 21st"])
    assert await current(store) == ["My dentist appointment is on the 12th.", "I hate jazz."]


async def test_a_backlog_is_read_and_a_removed_fact_stays_away(store, tmp_path):
    await store.add(said(*(f"Line {number}" for number in range(60)), "I keep bees.", "I keep goats."))
    goats, _ = await store.facts.current("owner")
    with pytest.raises(NotFound):
        await store.facts.remove(goats.id, "guest:ana")
    await store.facts.remove(goats.id, "owner")
    await store.close()
    again = open_store(tmp_path)
    assert await current(again) == ["I keep bees."]
    await again.close()


async def test_merging_ranking_and_retiring(store):
    facts, records = store.facts, said("I like tea.", "I love tea.", "I like rain.", "I like snow.")
    await store.add([*records, replace(records[3], id="twice")])
    snow, rain, *tea = await facts.current("owner")
    assert await facts.has_news("owner")
    await facts.reflected("owner")
    merged = await facts.merge([each.id for each in tea], "owner", "Loves tea.")
    await facts.retire([snow.id], "owner")
    await facts.rank([merged.id, rain.id], "owner")
    assert await facts.profile("owner") == [merged, rain]
    assert not await facts.has_news("owner")
    await store.remove(["I love tea."])
    assert await current(store) == ["I like rain.", "I like tea."]


def test_a_chat_keeps_its_profile_until_it_is_renewed_or_a_fact_is_forgotten(agent, model):
    def system(text="Hello", session="long", client=None):
        agent.say(text, session, client)
        return model.requests[-1].body["messages"][0]["content"]

    agent.say("I am allergic to kiwi. Our alarm code is 4821.", "first")
    before = system()
    assert "kiwi" in before and "4821" not in before
    assert "kiwi" not in system(session="hers", client=agent.guest("ana"))

    agent.say("We moved to Tromsø.", "first")
    agent.kill().start()

    def comes_with_the_message():
        assert system("Where do I live?") == before
        return "Tromsø" in model.requests[-1].text

    eventually(comes_with_the_message)  # A turn waits neither for recovery nor, for long, for the model of meanings.
    agent.say("/compact", "long")
    assert "Tromsø" in system()
    agent.say("I never drink coffee.", "first")
    agent.say("/new", "long")
    assert "coffee" in system()

    agent.say("/forget kiwi", "first")
    assert "kiwi" not in system()
    assert not agent.stop().files_with("kiwi")


async def test_the_index_is_only_a_copy_of_the_log(tmp_path):
    """Whether it is kept, lost, damaged or out of date, the facts are the same, and a removed one leaves no trace."""
    store, index = open_store(tmp_path), tmp_path / "index/facts.db"
    await store.add(said("I hate jazz.", "I keep bees.", "I like rain.", "I keep quokkas."))
    quokkas, rain, bees, _ = await store.facts.current("owner")
    assert "I hate jazz." in await relevant(store, "Suggest some music")
    await store.close()
    earlier = index.read_bytes()
    await store.facts.retire([rain.id], "owner")
    await store.facts.rank([bees.id], "owner")
    await store.remove([quokkas.sources[0]])
    assert not files_with(tmp_path, "quokka")
    await store.close()
    whole = index.read_bytes()
    for content in whole, b"", b"damaged" * 999, whole[:4096] + bytes(len(whole) - 4096), earlier:
        index.write_bytes(content)
        store = open_store(tmp_path)
        assert [fact.text for fact in await store.facts.profile("owner")] == ["I keep bees.", "I hate jazz."]
        assert await relevant(store, "Suggest some music") == ["I hate jazz."]
        await store.close()
        assert not files_with(tmp_path, "quokka")


async def test_a_fact_is_found_among_more_than_are_held_in_memory_and_past_its_repeats(store):
    await store.add(said("I hate jazz.", *(f"I own parcel {number}." for number in range(2000))))
    await store.facts.current("owner")
    for number in range(150):
        await store.add([replace(said("I love piano music.")[0], id=f"again-{number}")])
        await relevant(store, "Suggest some music")
    assert set((await relevant(store, "Suggest some music"))[:2]) == {"I hate jazz.", "I love piano music."}
    assert len(await current(store)) == 2002


async def test_turns_that_come_together_after_a_start_all_get_their_facts(store):
    await store.add(said("I hate jazz.", "I keep bees."))
    await store.close()
    assert await asyncio.gather(*(relevant(store, "Suggest some music") for _ in range(3))) == [["I hate jazz."]] * 3
