"""The stand-in for streamed Chat Completions."""

import json
from collections.abc import AsyncIterator, Callable, Mapping

from symbiote.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, UserMessage
from symbiote.testing.dialect import Installed, Json, function_names, require
from symbiote.testing.script import Refused, Say, Seen


def listing(installed: Installed, _: Json) -> Json:
    return {"object": "list", "data": [{"id": name, "object": "model"} for name in installed.models]}


BASE = "/v1"
CHAT = "/v1/chat/completions"
CONTENT_TYPE = "text/event-stream"
LOOKUPS: Mapping[tuple[str, str], Callable[[Installed, Json], Json]] = {("GET", "/v1/models"): listing}


def parse(body: Json, size: int, installed: Installed) -> Seen:
    require(body["model"] and body.get("stream"), "Name a model and ask for a stream.")
    require(body.get("tools") != [], "The list of tools may be left out, but not empty.")
    system = ""
    messages: list[Message] = []
    names: dict[str, str] = {}
    for at, item in enumerate(body["messages"]):
        role, text = item["role"], item.get("content") or ""
        require(isinstance(text, str), f"The content of message {at} is not text.")
        if role == "system" and at == 0:
            system = text
        elif role == "user":
            messages.append(UserMessage(text))
        elif role == "assistant":
            require(item.get("tool_calls") != [], f"Message {at} has an empty list of calls.")
            calls = tuple(_call(made) for made in item.get("tool_calls", ()))
            names |= {made.id: made.name for made in calls}
            messages.append(AssistantMessage(text, calls))
        else:
            require(role == "tool", f"Message {at} cannot have the role {role}.")
            messages.append(ToolMessage(item["tool_call_id"], names.get(item["tool_call_id"], ""), text))
    tools = function_names(body.get("tools", []))
    if size // 4 > installed.window:
        cause = f"This model's maximum context length is {installed.window} tokens. The request has {size // 4}."
        raise Refused(400, cause, "context_length_exceeded")
    return Seen(system=system, messages=messages, tools=tools, body=body, size=size)


def _call(made: Json) -> ToolCall:
    function = made["function"]
    require(isinstance(json.loads(function["arguments"]), dict), "A call's arguments must be a JSON object.")
    return ToolCall(function["name"], function["arguments"], made["id"])


async def stream(seen: Seen, say: Say) -> AsyncIterator[str]:
    def event(**fields: object) -> str:
        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": seen.body["model"]}
        return f"data: {json.dumps(head | fields)}\n\n"

    def delta(finish: str | None = None, **fields: object) -> str:
        return event(choices=[{"index": 0, "delta": fields, "finish_reason": finish}])

    async for word in say.words():
        yield delta(role="assistant", content=word)
    if say.cut:
        return
    for index, made in enumerate(say.calls):
        half = len(made.arguments) // 2
        opening = {"name": made.name, "arguments": made.arguments[:half]}
        yield delta(tool_calls=[{"index": index, "id": f"call_{index}", "type": "function", "function": opening}])
        yield delta(tool_calls=[{"index": index, "function": {"arguments": made.arguments[half:]}}])
    yield delta("tool_calls" if say.calls else "stop")
    if seen.body.get("stream_options", {}).get("include_usage"):
        usage = seen.usage(say)
        counts = {"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens}
        yield event(choices=[], usage=counts | {"total_tokens": sum(counts.values())})
    yield "data: [DONE]\n\n"


def error(refusal: Refused) -> Json:
    kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    return {"error": {"message": str(refusal), "type": kind, "code": refusal.code}}
