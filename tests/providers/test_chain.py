import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbiote.agent.session.history import History
from symbiote.config.settings import ProviderSettings
from symbiote.core.events import Summary
from symbiote.core.messages import AssistantMessage, Reasoning, ToolCall, ToolMessage, UserMessage
from symbiote.core.models import ModelRequest, ProviderError
from symbiote.providers import failures, link
from symbiote.providers.table import ROWS, make_provider
from symbiote.testing import ModelServer, Say
from symbiote.tools.define import tool
from tests.inprocess import in_process, message, outcome
from tests.running import unused_port

KEY = "sk-chain-test-0123456789"


@pytest.fixture
def spare():
    with ModelServer() as server:
        server.default = "From the spare."
        yield server
    assert not server.faults


@pytest.fixture
def two(daemon, model, spare):
    return daemon.configure(providers=[spare.provider(fallback=True), model.provider(stallSeconds=2)]).start()


@pytest.mark.parametrize(
    "failure",
    [
        Say(status=401),
        Say(status=429, headers={"Retry-After": "60"}),
        Say("Half an", cut=True),
        Say("Half an", error_in_stream=529),
        Say("Half an", hold=threading.Event()),
    ],
    ids=["key", "rate", "cut", "overload", "stall"],
)
def test_the_next_provider_answers_and_the_first_cools_down(two, model, failure):
    model.default = failure
    assert two.say("one") == two.say("two") == "From the spare."
    assert len(model.requests) == 1 and two.transcript() == ["From the spare."] * 2
    assert [each["state"] for each in two.http.get("status").json()["providers"]] == ["cooling down", "ok"]


def test_a_local_model_that_is_slow_to_begin_is_waited_for(two, model):
    model.default = Say("Loaded.", pause=3)
    assert two.say("hello") == "Loaded."


def test_model_shows_and_switches_for_one_chat(two):
    assert "2. openai-compatible/" in two.say("/model") and "matches" in two.say("/model nope")
    two.say("/model 2")
    assert two.stop().start().say("hi") == "From the spare." and two.say("hi", "other") == "Noted."
    two.say("/model auto")
    assert two.say("hi") == "Noted."


def test_alone_a_provider_is_retried_and_an_outage_is_told_without_the_key(daemon, model):
    model.api_key = KEY
    daemon.configure(providers=[model.provider()]).start()
    steps = iter([Say(status=429, headers={"Retry-After": "0.2"}), Say("Half", error_in_stream=529), "Through."])
    model.default = lambda seen: next(steps)
    assert daemon.say("hello") == "Through."
    model.default = Say(f"Down for {KEY}", status=503)
    failed = daemon.post("hello")
    assert failed.status_code == 502 and "Down for" in failed.text and KEY not in failed.text
    model.default = ""
    assert "empty" in daemon.post("hello").json()["error"]
    model.default = "Back."
    assert daemon.say("hello") == "Back."


def test_a_short_rate_limit_is_waited_out_in_view(agent, model):
    steps = iter([Say(status=429, headers={"Retry-After": "3"})])
    model.default = lambda seen: next(steps, "Through.")
    answered = agent.run("chat", "hello")
    assert answered.stdout == "Through.\n" and "s for the rate limit to pass" in answered.stderr
    assert "Through." in agent.run("sessions", "show").stdout


@pytest.mark.parametrize(("text", "outcome"), [("/stop", "stopped"), ("And another thing.", "answered")])
def test_a_wait_shows_in_status_and_can_be_cut_short(agent, model, text, outcome):
    steps = iter([Say(status=429, headers={"Retry-After": "60"})])
    model.default = lambda seen: next(steps, "Fine.")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(agent.post, "hello")
        agent.wait_for("model.failed", "main", "Waiting")
        assert "wait of" in agent.http.get("status").json()["providers"][0]["detail"]
        agent.say(text)
        assert first.result().json()["outcome"] == outcome


@pytest.mark.parametrize(("status", "seconds"), [(503, "30"), (429, "3600")])
async def test_an_outage_or_a_long_limit_is_not_waited_for(tmp_path, model, status, seconds):
    model.default = Say(status=status, headers={"Retry-After": seconds})
    async with in_process(tmp_path, None, providers=[model.provider()]) as daemon:
        assert (await outcome(daemon, message("hello"))).outcome == "failed" and len(model.requests) == 1


@pytest.mark.parametrize(
    ("status", "refusal", "most"),
    [
        (413, "Request too large on tokens per minute (TPM): Limit 8000, Requested 11000, please reduce", 2000),
        (429, "Rate limit reached on tokens per minute (TPM): Limit 12000, Used 3000, Requested 11000.", 3000),
        (429, "Request too large on output tokens per minute (OTPM): Limit 1000, Requested 8192.", 1000),
    ],
)
async def test_the_reply_limit_is_fitted_to_an_allowance_by_the_minute(tmp_path, model, status, refusal, most):
    model.api_key = KEY
    steps = iter([Say(refusal, status=status, headers={"Retry-After": "0.1"})])
    model.default = lambda seen: next(steps, "Through.")
    async with in_process(tmp_path, None, providers=[model.provider("groq")]) as daemon:
        for text in "hello", "again":
            assert (await outcome(daemon, message(text))).text == "Through."
    assert [seen.body["max_completion_tokens"] for seen in model.requests[1:]] == [most, most]


async def test_a_provider_is_tried_again_after_its_rest(tmp_path, model, spare, monkeypatch):
    monkeypatch.setattr(link, "FIRST_REST", 0)
    dead = spare.provider(baseUrl=f"http://127.0.0.1:{unused_port()}/v1")
    async with in_process(tmp_path, None, providers=[dead, model.provider(), spare.provider()]) as daemon:
        for model.default, answer in (Say(status=500), "From the spare."), ("Recovered.", "Recovered."):
            assert (await outcome(daemon, message("hi"))).text == answer


async def test_a_smaller_next_provider_gets_a_compacted_history(tmp_path, model, spare):
    spare.window = 6000
    async with in_process(tmp_path, None, providers=[model.provider(), spare.provider()]) as daemon:
        for n in range(10):
            await outcome(daemon, message(f"{n} " + "word " * 1000))
        model.default = Say(status=503)
        assert (await outcome(daemon, message("still there?"))).text == "From the spare."


async def test_a_chat_moves_between_any_two_providers_in_a_tool_loop(tmp_path, model, spare):
    runs = []

    @tool(trusted=True)
    async def count(n: int) -> str:
        """Has an effect."""
        runs.append(n)
        return "counted"

    def step(*numbers):
        return Say(calls=[ToolCall("count", f'{{"n": {n}}}') for n in numbers], reasoning="Let me think.")

    model.api_key = spare.api_key = KEY
    model.on("#go", step(1, 2), Say(status=503))
    spare.on("#go", step(1, 2), step(3), "Finished.")
    # Every pair of adapters, and both ways for each further type that shares one.
    distinct = {row.adapter: kind for kind, row in ROWS.items()}.values()
    others = [pair for kind in ROWS if kind not in distinct for pair in itertools.permutations([kind, "anthropic"])]
    for first, second in *itertools.product(distinct, repeat=2), *others:
        runs.clear()
        chain = [model.provider(first), spare.provider(second)]
        async with in_process(tmp_path / f"{first}-{second}", None, [count], providers=chain) as daemon:
            assert (await outcome(daemon, message("#go"))).text == "Finished.", (first, second)
        assert runs == [1, 2, 3], (first, second)


texts = st.text(max_size=30) | st.just("long " * 300)
calls = st.builds(
    ToolCall,
    st.sampled_from(["read", "no such!", ""]),
    st.sampled_from(["{}", '{"a', "[]", '{"a": "%s"}' % ("x" * 900)]),
)
foreign = st.none() | st.just(Reasoning("elsewhere/model", "[1]"))
moves = st.one_of(
    st.builds(UserMessage, texts.map(lambda text: f"[now]\n{text}")),
    st.tuples(texts, st.lists(calls, max_size=3), foreign, st.integers(0, 3)),
    st.builds(Summary, st.sampled_from(["", "gist"]), st.integers(1, 12), st.sampled_from([0, 400])),
)


@settings(max_examples=25)
@given(st.lists(moves, max_size=12))
def test_any_history_renders_validly_for_every_provider_after_any_compaction(moves):
    history = History()
    history.add(UserMessage("hello"), 1)
    for mark, move in enumerate(moves, 2):
        if isinstance(move, Summary):
            history.compact(move, pinned=1)
        elif isinstance(move, UserMessage):
            history.add(move, mark)
        else:
            text, made, reasoning, finished = move
            made = tuple(ToolCall(each.name, each.arguments) for each in made)
            history.add(AssistantMessage(text, made, reasoning), mark)
            for each in made[:finished]:
                history.finish(ToolMessage(each.id, each.name, text or "(no output)"))
    history.add(UserMessage("and now?"), 99)

    async def ask_all():
        for kind in ROWS:
            provider = make_provider(ProviderSettings.model_validate(server.provider(kind)), {})
            request = ModelRequest(system="Be brief.", messages=history.messages, max_tokens=2000)
            assert (await provider.complete(request, lambda text: None)).message.text == "Noted.", kind
            await provider.close()

    with ModelServer() as server:
        server.api_key = KEY
        asyncio.run(ask_all())
    assert not server.faults


@pytest.mark.parametrize(
    ("status", "text", "kind", "limit"),
    [
        (400, "prompt is too long: 210000 tokens > 200000 maximum", "too long", 200_000),
        (400, "This model's maximum context length is 8,192 tokens.", "too long", 8192),
        (400, "The input token count (9000) exceeds the maximum number of tokens allowed (8000).", "too long", 8000),
        (429, "Request too large for gpt on tokens per min (TPM): Limit 30000, Requested 40000", "too long", 30_000),
        (429, "You exceeded your quota (insufficient_quota)", "lasting", None),
        (400, "Your credit balance is too low", "lasting", None),
        (429, "Too many tokens, please wait", "passing", None),
        (429, "Slow down", "passing", None),
        (None, "Could not reach it", "passing", None),
        (400, "Unknown parameter", "request", None),
    ],
)
def test_errors_are_sorted(status, text, kind, limit):
    error = ProviderError(text, status)
    assert (failures.sort(error), failures.stated_limit(error)) == (kind, limit)
