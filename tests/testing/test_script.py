import asyncio
import threading

import httpx
import pytest

from symbiote.core.messages import AssistantMessage, ToolCall, ToolMessage, UserMessage
from symbiote.core.models import ModelRequest, ProviderError
from symbiote.testing import Say, ScriptedModel, call

GO, MADE = UserMessage("go"), ToolCall("read", "{}")
ASKED, RESULT = AssistantMessage(calls=(MADE,)), ToolMessage(MADE.id, "read", "text")


async def ask(model, *messages, on_text=lambda _: None):
    return (await model.complete(ModelRequest(system="", messages=messages, max_tokens=9), on_text)).message


async def test_steps_follow_the_rounds_of_calls_and_end_with_the_turn():
    model = ScriptedModel()
    model.on("go", call("read", path="a"), lambda seen: f"Got {seen.messages[-1].text}.")
    assert (await ask(model, GO)).calls[0].arguments == '{"path": "a"}'
    answer = await ask(model, GO, ASKED, RESULT)
    assert answer.text == "Got text."
    assert (await ask(model, GO, ASKED, RESULT, answer, UserMessage("thanks"))).text == "Noted."
    assert model.saw("thanks") and model.results() == ["text"]


@pytest.mark.parametrize(
    "history",
    [(), (GO, RESULT), (GO, ASKED, GO), (GO, AssistantMessage(), GO), (GO, ASKED, RESULT, ASKED, RESULT)],
)
async def test_an_invalid_history_is_refused_and_recorded(history):
    model = ScriptedModel()
    with pytest.raises(ProviderError):
        await ask(model, *history)
    assert len(model.faults) == 1


async def test_a_held_answer_streams_before_it_finishes():
    model, release, pieces = ScriptedModel(), threading.Event(), asyncio.Queue()
    model.default = Say("Wait", hold=release)
    asking = asyncio.create_task(ask(model, GO, on_text=pieces.put_nowait))
    assert await pieces.get() == "Wait" and not asking.done()
    release.set()
    assert (await asking).text == "Wait"


def test_the_server_lists_its_model_and_keeps_to_its_window(model):
    model.window = 1000
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "x" * 5000}]}
    with httpx.Client(base_url=model.url, trust_env=False) as http:
        assert http.get("/v1/models").json()["data"][0]["id"] == model.provider()["model"]
        assert http.post("/v1/chat/completions", json=body).json()["error"]["code"] == "context_length_exceeded"
