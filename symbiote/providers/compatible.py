"""Streamed Chat Completions: the wire, and its adapter for any compatible service."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import aiohttp

from symbiote.core.messages import Message, ToolCall, ToolMessage, UserMessage
from symbiote.core.models import ModelReply, ModelRequest
from symbiote.core.streams import EventParser
from symbiote.providers.adapter import BROKE_OFF, Adapter, Endpoint
from symbiote.providers.chat_answer import Answer
from symbiote.providers.chat_body import ChatBody, filled
from symbiote.providers.choices import UNKNOWN, Choice, chosen, limit_choice, optional
from symbiote.providers.pictures import TextWithPictures
from symbiote.providers.plain_client import PlainClient, Stream
from symbiote.providers.tool_schema import safe_name
from symbiote.providers.wire import Json, arguments, encode, own_reasoning, read_stream

PATH = "/chat/completions"
WANTS_REASONING = r"reasoning_content.*(passed back|missing|required)|missing.*reasoning_content"
REFUSES_REASONING = rf"^(?=.*reasoning_(content|details|text|opaque))(?=.*({UNKNOWN}))"
WANTS_BRIDGE = r"role .?user.? after role .?tool|roles must alternate"


class ChatCompletions(Adapter):
    """Bytes in and lines out: the SDKs' typed routes cost CPU for every message and every chunk."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        profile = endpoint.profile
        self._limit = limit_choice(profile.limit_field, "max_completion_tokens", "max_tokens")
        self._extras = optional(profile.extra_fields)
        self._pads = Choice("missing reasoning", WANTS_REASONING, [False, True])
        self._echoes = Choice("earlier reasoning", REFUSES_REASONING, [True, False])
        self._bridges = Choice("the order of roles", WANTS_BRIDGE, [False, True])
        self.choices = [self._limit, *self._extras, self._pads, self._echoes, self._bridges]
        self._bodies: dict[tuple[bool, bool], ChatBody] = {}

    @abstractmethod
    async def post(self, client: Any, request: ModelRequest, content: bytes) -> Any:
        """Send the body and return the open response."""

    def fields(self, request: ModelRequest) -> Json:
        fields = {"model": self.model, "stream": True, **chosen([*self._extras, self.reasoning])}
        if self._limit.form:
            fields[self._limit.form] = request.max_tokens
        if request.schema:
            fields["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": request.schema},
            }
        return fields if request.temperature is None else fields | {"temperature": request.temperature}

    async def ask(self, client: Any, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        profile = self.endpoint.profile
        content = self._body().content(request, profile, self.fields(request), bridge=self._bridges.form)
        response = await self.post(client, request, content)
        answer = Answer(on_text, profile)
        await read_stream(response, EventParser().feed, answer.read)
        self.thinks |= answer.thought
        return ModelReply(answer.message(self.label), answer.usage, self.label, cut=answer.cut)

    def _body(self) -> ChatBody:
        """One for each form that messages take, since it keeps them as it rendered them."""
        form = self._echoes.form, self._pads.form
        if form not in self._bodies:
            self._bodies[form] = ChatBody(self.label, self.endpoint.profile, partial(self._render, *form), _show)
        return self._bodies[form]

    def _render(self, replay: bool, pad: bool, message: Message) -> Json:
        if isinstance(message, UserMessage):
            return {"role": "user", "content": filled(message.text)}
        if isinstance(message, ToolMessage):
            return {"role": "tool", "tool_call_id": message.call_id, "content": filled(message.text)}
        said: Json = {"role": "assistant"}
        if pad:
            said["reasoning_content"] = " "  # an empty one can be refused too
        if replay:
            said |= own_reasoning(message, self.label) or {}
        if not message.calls:
            return said | {"content": filled(message.text)}
        text = message.text if message.text.strip() else None
        return said | {"content": text, "tool_calls": [_call(call) for call in message.calls]}


class Compatible(ChatCompletions):
    """Any service that speaks the wire. The openai SDK would only carry the bytes, and it doubles the start."""

    def load(self) -> PlainClient:
        return PlainClient(self.endpoint)

    async def post(self, client: PlainClient, request: ModelRequest, content: bytes) -> Stream:
        return await client.post(self.endpoint.url, PATH, content, self.endpoint.key, {})

    def explain(self, error: Exception) -> str | None:
        if isinstance(error, TimeoutError):
            return f"{self.endpoint.host} did not answer in time."
        return f"{BROKE_OFF} {error}" if isinstance(error, (aiohttp.ClientError, OSError)) else None


def _call(call: ToolCall) -> Json:
    function = {"name": safe_name(call.name), "arguments": encode(arguments(call)).decode("utf-8")}
    return {"id": call.id, "type": "function", "function": function}


def _show(shown: TextWithPictures) -> Json:
    words = [{"type": "text", "text": shown.text}] if shown.text.strip() else []
    urls = [f"data:{picture.mime};base64,{picture.base64}" for picture in shown.pictures]
    return {"role": "user", "content": [*words, *({"type": "image_url", "image_url": {"url": url}} for url in urls)]}
