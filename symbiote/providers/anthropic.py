"""Anthropic's Messages API, through the anthropic SDK."""

import json
import re
from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING

from symbiote.core.messages import AssistantMessage, ToolCall, ToolMessage, UserMessage
from symbiote.core.models import ModelRequest, ProviderError, ToolSpec, Usage
from symbiote.providers.adapter import Endpoint, refused
from symbiote.providers.blocks import Answer, BlockAdapter, in_order
from symbiote.providers.chat_answer import detail
from symbiote.providers.chat_body import filled
from symbiote.providers.choices import Choice
from symbiote.providers.pictures import Picture
from symbiote.providers.tool_schema import Tools, safe_name
from symbiote.providers.wire import Json, arguments, encode

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "timeout_error": 504,
    "overloaded_error": 529,
}
NO_TOOLS: Json = {"tools": [{"name": "none", "input_schema": {"type": "object"}}], "tool_choice": {"type": "none"}}
PROPERTY = re.compile(r"[A-Za-z0-9_.-]{1,64}")
LEAST_BUDGET = 1024
DECLINED = "The model declined to answer this."


class MessagesAnswer(Answer):
    def __init__(self, on_text: Callable[[str], None]) -> None:
        super().__init__(on_text)
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}
        """Of each field of each block."""
        self._counts: dict[str, int] = {}
        self._stop_reason = ""
        self._thinking = False

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta":
                delta, block = event["delta"], self._blocks[event["index"]]
                for field in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                    self._pieces.setdefault((event["index"], field), [block.get(field) or ""]).append(delta[field])
                self.on_text(delta.get("text", ""))
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                self._thinking = block["type"] == "thinking"
                self.on_text(block.get("text", ""))
            case "ping" if self._thinking:  # hidden thinking gives no other sign of life
                self.on_text("")
            case "message_start":
                self._count(event["message"])
            case "message_delta":
                self._count(event)
                self._stop_reason = event["delta"].get("stop_reason")
            case "message_stop":
                self._finish()
            case "error":
                status = STATUSES.get(event["error"].get("type"), 500)
                raise ProviderError(refused(status, event["error"].get("message", "")), status)

    def _count(self, part: Json) -> None:
        self._counts |= {name: count for name, count in (part.get("usage") or {}).items() if count}

    def _finish(self) -> None:
        for (index, field), pieces in self._pieces.items():
            self._blocks[index][field] = "".join(pieces)
        blocks = list(self._blocks.values())
        self.cut = self._stop_reason in ("max_tokens", "model_context_window_exceeded")
        if self._stop_reason == "refusal":
            blocks = [block for block in blocks if block.get("text")]
            if not blocks:
                blocks = [{"type": "text", "text": DECLINED}]
                self.on_text(DECLINED)
        for block in blocks:
            if block["type"] == "text":
                self.add_text(block.get("text", ""))
            elif block["type"] == "tool_use":
                written = block.get("partial_json") or (json.dumps(block["input"]) if block.get("input") else "")
                self.add_call(block["name"], written, cut=self.cut and block is blocks[-1])
            elif block.get("signature") or block["type"] == "redacted_thinking":
                self.add_reasoning(block)
        fresh, read, stored, output = (
            self._counts.get(f"{name}_tokens", 0)
            for name in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        self.usage = Usage(fresh + read + stored, output, read, stored)
        self.finished = True


class Anthropic(BlockAdapter):
    path = "/v1/messages"
    answer = MessagesAnswer
    reasoning_words = ("thinking", "signature")
    wrong_server = 'The server sent no Messages stream. Check "baseUrl".'

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._eager = Choice("eager streaming", "eager_input_streaming", [True, False])
        self._plain_tools = Tools(self.label, endpoint.profile, self._plain_tool)
        self.choices = [self._eager]

    def load(self) -> "AsyncAnthropic":
        import anthropic

        endpoint = self.endpoint
        client = anthropic.AsyncAnthropic(
            api_key=endpoint.key,
            base_url=endpoint.url.rstrip("/").removesuffix("/v1"),
            max_retries=0,
            timeout=anthropic.Timeout(endpoint.patience, connect=endpoint.connect_seconds),
            # A redirect would carry the key's header to wherever it points.
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False, **endpoint.http_options()),
        )
        if endpoint.host != "api.anthropic.com":
            # The SDK takes more headers from the environment, meant for Anthropic alone.
            self._headers = dict.fromkeys(client.default_headers, anthropic.omit) | {
                "Accept": "application/json",
                "Content-Type": "application/json",
                "User-Agent": client.user_agent,
                "anthropic-version": "2023-06-01",
                "X-Api-Key": endpoint.key,
                "Authorization": f"Bearer {endpoint.key}",  # what many gateways read instead
            }
        return client

    def content(self, request: ModelRequest) -> bytes:
        fields: Json = {"model": self.model, "stream": True, "max_tokens": request.max_tokens}
        fields |= _within(self.reasoning.form, request.max_tokens)
        thinking = fields.get("thinking", {}).get("type") in ("adaptive", "enabled")
        if request.temperature is not None and not thinking:  # the two do not go together
            fields["temperature"] = min(request.temperature, 1)
        parts = []
        if tools := (self._tools if self._eager.form else self._plain_tools)(request.tools):
            parts.append(b'"tools":[%b]' % _breakpoint(b",".join(tools)))
        elif any(isinstance(message, ToolMessage) for message in request.messages):
            fields |= NO_TOOLS  # a history with calls must come with some tool
        if request.system.strip():
            parts.append(b'"system":[%b]' % _breakpoint(encode(_text(request.system))))
        parts.append(b'"messages":[%b]' % b",".join(self._turns(request)))
        return b"%b,%b}" % (encode(fields)[:-1], b",".join(parts))

    def _turns(self, request: ModelRequest) -> list[bytes]:
        rows = self.history(request)
        if rows and rows[0][0]:
            rows.insert(0, (False, encode(_text("[The conversation so far:]"))))
        turns = [b",".join(blocks for _, blocks in run) for _, run in groupby(rows, key=lambda row: row[0])]
        # One breakpoint writes the cache; the one before finds the last request's, however many blocks lie between.
        for at in range(0, len(turns), 2)[-2:]:
            turns[at] = _breakpoint(turns[at])
        roles = b"user", b"assistant"
        return [b'{"role":"%b","content":[%b]}' % (roles[at % 2], blocks) for at, blocks in enumerate(turns)]

    def render_answer(self, message: AssistantMessage, layout: list[Json] | None) -> list[Json]:
        blocks: list[Json] = []
        for part in in_order(message, layout):
            if isinstance(part, ToolCall):
                blocks.append(
                    {"type": "tool_use", "id": part.id, "name": safe_name(part.name), "input": arguments(part)}
                )
            else:
                blocks.append(_text(part[0]) if isinstance(part, tuple) else part)
        return blocks

    def render_input(self, message: UserMessage | ToolMessage, text: str, pictures: list[Picture]) -> list[Json]:
        blocks: list[Json] = [
            {"type": "image", "source": {"type": "base64", "media_type": each.mime, "data": each.base64}}
            for each in pictures
        ]
        if text.strip() or not blocks:
            blocks.append(_text(filled(text)))
        if isinstance(message, UserMessage):
            return blocks
        return [{"type": "tool_result", "tool_use_id": message.call_id, "content": blocks, "is_error": message.failed}]

    def render_tool(self, tool: ToolSpec, parameters: Json) -> Json:
        """Without eager streaming, a long argument arrives after a silence that looks like a stall."""
        return self._plain_tool(tool, parameters) | {"eager_input_streaming": True}

    def _plain_tool(self, tool: ToolSpec, parameters: Json) -> Json:
        if odd := [key for key in parameters["properties"] if not PROPERTY.fullmatch(key)]:
            raise ValueError(f"{odd[0]!r} is not a valid name for a parameter there")
        return {"name": tool.name, "description": tool.description, "input_schema": parameters}

    def explain(self, error: Exception) -> str | None:
        import anthropic
        import httpx2

        if isinstance(error, anthropic.APIStatusError):
            return refused(error.status_code, detail(error.body or error.message))
        if isinstance(error, anthropic.AnthropicError):
            return self.explain_transport(error.__cause__ or error, httpx2) or str(error)
        return self.explain_transport(error, httpx2)


def _within(reasoning: Json, limit: int) -> Json:
    """A budget for thinking has to leave part of the limit for the answer."""
    if not (wanted := reasoning.get("thinking", {}).get("budget_tokens")):
        return reasoning
    budget = min(wanted, limit * 4 // 5)
    return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget >= LEAST_BUDGET else {}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _breakpoint(blocks: bytes) -> bytes:
    """Mark the last of these objects as the end of a prefix to cache."""
    return blocks[:-1] + b',"cache_control":{"type":"ephemeral"}}'
