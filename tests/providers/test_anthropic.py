import json
from dataclasses import replace

import pytest

from symbiote.config.settings import ProviderSettings
from symbiote.core.messages import AssistantMessage, Image, ToolCall, ToolMessage, UserMessage
from symbiote.core.models import ModelRequest, ProviderError, ToolSpec, Usage
from symbiote.providers.anthropic import MessagesAnswer
from symbiote.providers.table import make_provider
from symbiote.testing import Say, call

HI = UserMessage("hi")
LOOK = ToolSpec("look", "Look.", {"type": "object", "properties": {"at": {"type": "string"}}})


class BlockContract:
    """What holds for both Messages and Responses."""

    @pytest.fixture
    async def ask(self, model):
        providers = {}

        async def ask(*messages, name="scripted", pieces=None, **fields):
            entry = ProviderSettings.model_validate({"apiKey": "key-1234"} | model.provider(self.kind, model=name))
            provider = providers.setdefault(name, make_provider(entry, {}))
            request = ModelRequest(system="Be kind.", messages=messages, max_tokens=99, **{"tools": [LOOK]} | fields)
            return await provider.complete(request, ([] if pieces is None else pieces).append)

        yield ask
        for provider in providers.values():
            await provider.close()

    async def thought(self, model, ask):
        model.default = Say("Hm.", reasoning="Ponder é.")
        message = (await ask(HI)).message
        model.default = "Fine."
        return message

    def test_a_tool_loop_through_the_daemon_replays_its_reasoning(self, daemon, model):
        model.api_key = "key-1234"
        (daemon.workspace / "a.txt").write_text("plums", encoding="utf-8")
        model.on("read", replace(call("read", path="a.txt"), reasoning="Ponder."), "Done.")
        assert daemon.configure(providers=[model.provider(self.kind)]).start().say("read") == "Done."
        assert "plums" in model.results()[0] and "Ponder." in json.dumps(model.requests[-1].body)

    async def test_text_parallel_calls_and_usage(self, model, ask):
        calls = ToolCall("look", '{"at": "é"}'), ToolCall("look", "{}")
        model.default, pieces = Say("One\u2028 two", calls, reasoning="Ponder.", cached=7), []
        reply = await ask(HI, pieces=pieces)
        assert pieces[0] == "" and "".join(pieces) == reply.message.text == "One\u2028 two"
        assert [made.arguments for made in reply.message.calls] == [made.arguments for made in calls]
        assert reply.usage == model.requests[0].usage(model.default) and reply.usage.cached_tokens == 7

    async def test_reasoning_goes_back_only_intact_and_only_to_its_model(self, model, ask):
        message = await self.thought(model, ask)
        redacted = replace(message.reasoning, data=message.reasoning.data.replace("Ponder", "[redacted]"))
        await ask(HI, replace(message, text="Edited later."), HI)
        await ask(HI, message, HI, name="another")
        await ask(HI, replace(message, reasoning=redacted), HI)
        assert ["u00e9" in json.dumps(seen.body) for seen in model.requests[1:]] == [True, False, False]
        assert model.requests[1].messages[1].text == "Edited later."

    async def test_refused_reasoning_costs_one_request_once(self, model, ask):
        message = await self.thought(model, ask)
        altered = replace(message.reasoning, data=message.reasoning.data.replace("Ponder", "Wonder"))
        history = HI, replace(message, reasoning=altered), HI
        assert [(await ask(*history)).message.text for _ in range(2)] == ["Fine.", "Fine."]
        assert len(model.faults) == 1
        model.faults.clear()

    @pytest.mark.parametrize("tools", [[], [LOOK]])
    async def test_an_untidy_history_is_taken(self, model, ask, tools):
        calls = ToolCall("no such.tool", '{"at'), ToolCall("", "[1]")
        results = [ToolMessage(made.id, made.name, " ", failed=True) for made in calls]
        history = AssistantMessage("A"), HI, UserMessage(" "), AssistantMessage("B"), AssistantMessage("\n", calls)
        await ask(*history, *results, HI, tools=tools)
        assert len(model.results()) == 2 and model.requests[0].tools == [tool.name for tool in tools]

    async def test_odd_schemas_do_not_fail_the_request(self, model, ask):
        place = {"type": "object", "properties": {"at": {"type": "array"}}}
        schemas = [
            {"anyOf": [place, LOOK.parameters]},
            {"$ref": "#/$defs/place", "$defs": {"place": place}},
            {"type": "object"},
            {"type": "object", "properties": {"filter[name]": {"type": "string"}}},
        ]
        odd = [ToolSpec(f"odd{at}", "Odd.", schema) for at, schema in enumerate(schemas)]
        await ask(HI, tools=[LOOK, *odd, ToolSpec("bad name", "Odd.", place)])
        assert model.requests[0].tools[:4] == ["look", "odd0", "odd1", "odd2"]

    async def test_images_are_shown_and_a_lost_one_is_noted(self, model, ask):
        made, images = ToolCall("look", "{}"), (Image("here", "image/png"), Image("gone", "image/png"))
        result = ToolMessage(made.id, "look", "", images=images)
        history = UserMessage("", images), AssistantMessage(calls=(made,)), result
        await ask(*history, read_image=lambda image: b"png" if image.blob == "here" else None)
        assert model.requests[0].images == 2 and "image" in model.results()[0]

    async def test_temperature_goes_only_to_models_that_take_one(self, model, ask):
        for name in self.warm, self.fixed:
            await ask(HI, name=name, temperature=0.3)
        assert [seen.temperature for seen in model.requests] == [0.3, None]

    async def test_failures_carry_status_wait_and_words(self, model, ask):
        for say, words, status, wait in (
            (Say("Limit 30000", status=429, headers={"Retry-After": "3"}), "Limit 30000", 429, 3),
            (Say("Half", error_in_stream=self.overload), "The stream failed", self.overload, None),
            (Say("Half", cut=True), "broke off", None, None),
        ):
            model.default = say
            with pytest.raises(ProviderError, match=words) as failure:
                await ask(HI)
            assert (failure.value.status, failure.value.retry_after) == (status, wait)
        assert len(model.requests) == 3


class TestAnthropic(BlockContract):
    kind, warm, fixed, overload = "anthropic", "claude-haiku-4-5", "claude-sonnet-5-6", 529

    async def test_breakpoints_follow_the_chat(self, model, ask):
        await ask(HI, AssistantMessage("A"), HI, AssistantMessage("B"), HI)
        body = model.requests[0].body
        assert "cache_control" in body["tools"][-1] and "cache_control" in body["system"][-1]
        assert [at for at, turn in enumerate(body["messages"]) if "cache_control" in turn["content"][-1]] == [2, 4]


def test_a_call_cut_before_its_arguments_stays_malformed_and_cache_writes_count():
    answer = MessagesAnswer(lambda _: None)
    for event in (
        {"type": "message_start", "message": {"usage": {"input_tokens": 2, "cache_creation_input_tokens": 5}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "name": "a", "input": {}}},
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": {"output_tokens": 9}},
        {"type": "message_stop"},
    ):
        answer.take(event)
    assert answer.message("me").calls[0].arguments == "{" and answer.usage == Usage(7, 9, 0, 5)
