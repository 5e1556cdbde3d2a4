import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from symbiote.config.settings import ProviderSettings
from symbiote.core.messages import AssistantMessage, ToolCall, ToolMessage, UserMessage
from symbiote.core.models import ModelRequest, ProviderError, ToolSpec
from symbiote.providers.table import make_provider
from symbiote.testing import HANG, Say, call
from tests.running import unused_port

both = pytest.mark.parametrize("kind", ["openai-compatible", "ollama"])
SCHEMA = {"type": "object", "properties": {"n": {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}]}}}
TOOLS = [ToolSpec("count", "Counts.", SCHEMA)]


async def ask(entry, *messages, on_text=lambda _: None):
    provider = make_provider(ProviderSettings.model_validate(entry), {})
    request = ModelRequest(system="Be brief.", messages=messages or [UserMessage("hi")], tools=TOOLS, max_tokens=99)
    try:
        return await provider.complete(request, on_text)
    finally:
        await provider.close()


@asynccontextmanager
async def replaying(*chunks):
    """A server that streams exactly these chunks. Yields its entry and the headers that it gets."""
    headers = {}

    async def answer(request):
        headers["target"] = request.path_qs
        headers.update({name.lower(): value for name, value in request.headers.items()})
        texts = [chunk if chunk == "[DONE]" else json.dumps(chunk, ensure_ascii=False) for chunk in chunks]
        lines = [f"data: {text}\r\n\r\n" for text in texts]
        return web.Response(text="".join(lines), content_type="text/event-stream")

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield (
            {"type": "openai-compatible", "model": "m", "baseUrl": f"http://127.0.0.1:{runner.addresses[0][1]}"},
            headers,
        )
    finally:
        await runner.cleanup()


def last(**delta):
    return {"choices": [{"delta": delta, "finish_reason": "stop"}]}


async def test_an_address_keeps_its_login_and_its_query():
    async with replaying(last(content="Hello."), "[DONE]") as (entry, headers):
        address = entry["baseUrl"].replace("//", "//ann:pw@") + "/v1/?api-version=1"
        assert (await ask(entry | {"baseUrl": address, "apiKey": "the-right-key"})).message.text == "Hello."
    assert (headers["target"], headers["authorization"]) == ("/v1/chat/completions?api-version=1", "Basic YW5uOnB3")


@both
async def test_text_streams_and_usage_is_counted(model, kind):
    model.api_key, model.default, pieces = "the-right-key", "Grüße aus 東京 🙂", []
    reply = await ask(model.provider(kind), on_text=pieces.append)
    first, *rest = filter(None, pieces)  # An empty one is a sign of life.
    assert (first, "".join(rest)) == ("Grüße", " aus 東京 🙂")
    assert reply.message == AssistantMessage(model.default)
    assert reply.usage.input_tokens == model.requests[0].size // 4
    assert model.requests[0].body["tools"][0]["function"]["parameters"] == SCHEMA


@both
async def test_parallel_calls_go_out_and_come_back(model, kind):
    model.on("go", Say(calls=[*call("count", n=1).calls, *call("count", n=2).calls]), "Done.")
    asked = (await ask(model.provider(kind), UserMessage("go"))).message
    assert [json.loads(made.arguments) for made in asked.calls] == [{"n": 1}, {"n": 2}]
    results = [ToolMessage(made.id, made.name, made.arguments) for made in asked.calls]
    assert (await ask(model.provider(kind), UserMessage("go"), asked, *results)).message.text == "Done."
    assert model.results() == [made.arguments for made in asked.calls]


@both
@pytest.mark.parametrize("garbled", ['{"n": ', "[1]"])
async def test_garbled_arguments_do_not_poison_the_history(model, kind, garbled):
    made = ToolCall("count", garbled)
    history = UserMessage("\ud83d"), AssistantMessage(calls=(made,)), ToolMessage(made.id, "count", "Bad JSON.")
    await ask(model.provider(kind), *history)
    assert model.requests[0].messages[1].calls[0].arguments == "{}"


@both
@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (Say("Half an", cut=True), "broke off"),
        (Say("Slow down.", status=429), "429.*Slow down"),
        (Say(status=500), "500"),
    ],
)
async def test_a_failure_is_one_attempt_with_a_cause(model, kind, step, cause):
    model.default = step
    with pytest.raises(ProviderError, match=cause):
        await ask(model.provider(kind))
    assert len(model.requests) == 1


@both
async def test_a_wrong_key_or_address_is_named(model, kind):
    model.api_key = "the-right-key"
    with pytest.raises(ProviderError, match="key was refused"):
        await ask(model.provider(kind, apiKey="another"))
    with pytest.raises(ProviderError, match="Could not reach"):
        await ask(model.provider(kind, baseUrl=f"http://127.0.0.1:{unused_port()}"))


@both
async def test_a_hung_request_can_be_cancelled(model, kind):
    model.default = HANG
    asking = asyncio.create_task(ask(model.provider(kind)))
    await asyncio.to_thread(model.wait_for_requests, 1)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking


@pytest.mark.parametrize(("own", "setting", "sent"), [(128_000, None, 16_000), (8192, None, 8192), (8192, 4000, 4000)])
async def test_ollama_is_told_its_window(model, own, setting, sent):
    model.window = own
    await ask(model.provider("ollama", contextWindow=setting))
    assert model.requests[0].body["options"]["num_ctx"] == sent


async def test_an_ollama_model_without_tools_still_talks(model):
    model.models = {"plain": ["completion"]}
    assert (await ask(model.provider("ollama"))).message.text == "Noted."
    with pytest.raises(ProviderError, match="ollama pull absent"):
        await ask(model.provider("ollama", model="absent"))


async def test_what_is_meant_for_openai_goes_to_no_other_host(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nauthorization: private")
    async with replaying(last(content="one\u2028line")) as (entry, headers):
        assert (await ask(entry)).message.text == "one\u2028line"
    assert "authorization" not in headers
    assert "private" not in str(headers)


async def test_of_typed_parts_only_the_text_is_the_answer():
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "A greeting."}]}
    async with replaying(last(content=[thought, {"type": "text", "text": "Good "}]), last(content="day.")) as (
        entry,
        _,
    ):
        assert (await ask(entry)).message.text == "Good day."


async def test_a_closed_stream_needs_no_finish_reason():
    async with replaying({"choices": [{"delta": {"content": "Hi."}}]}, "[DONE]") as (entry, _):
        reply = await ask(entry)
    assert (reply.message.text, reply.cut) == ("Hi.", False)


async def test_calls_without_an_index_stay_apart():
    calls = [{"id": "", "function": {"name": "count", "arguments": text}} for text in ('{"n":1}', "")]
    async with replaying(last(tool_calls=calls)) as (entry, _):
        assert [made.arguments for made in (await ask(entry)).message.calls] == ['{"n":1}', "{}"]


@pytest.mark.parametrize(
    ("chunks", "cause"), [([{"error": {"message": "Overloaded"}}], "Overloaded"), ([], "baseUrl"), ([7], "not be read")]
)
async def test_a_bad_stream_under_status_200_is_an_error(chunks, cause):
    async with replaying(*chunks) as (entry, _):
        with pytest.raises(ProviderError, match=cause):
            await ask(entry)
