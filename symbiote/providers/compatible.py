"""Streamed Chat Completions, through the openai SDK."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from symbiote.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, UserMessage
from symbiote.core.models import ModelReply, ModelRequest, ProviderError, Usage
from symbiote.core.text import well_formed
from symbiote.providers.adapter import BROKE_OFF, Adapter, Endpoint, refused
from symbiote.providers.wire import ChatBody, Json, arguments, encode

if TYPE_CHECKING:
    from openai import AsyncOpenAI


class Compatible(Adapter):
    limit_field = "max_tokens"

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._body = ChatBody(self.render)
        self._headers: dict[str, Any] = {}

    def load(self) -> "AsyncOpenAI":
        import openai

        endpoint = self.endpoint
        client = openai.AsyncOpenAI(
            api_key="unused",
            base_url=endpoint.url,
            max_retries=0,
            timeout=openai.Timeout(endpoint.patience, connect=self.endpoint.connect_seconds),
            http_client=openai.DefaultAsyncHttpxClient(**endpoint.http_options()),
        )
        # The SDK takes an organisation, a project and more headers from the environment, meant for OpenAI alone.
        self._headers = {} if endpoint.host == "api.openai.com" else dict.fromkeys(client.default_headers, openai.omit)
        self._headers |= {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": client.user_agent,
            "Authorization": f"Bearer {endpoint.key}" if endpoint.key else openai.omit,
        }
        return client

    async def ask(self, client: "AsyncOpenAI", request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        import httpx2

        # Bytes in and lines out: the SDK's typed route costs CPU for every message and every chunk.
        response = await client.post(
            "/chat/completions",
            cast_to=httpx2.Response,
            content=self._content(request),
            options={"headers": self._headers},
            stream=True,
        )
        answer = Answer(on_text)
        pending = b""
        try:
            # Read to the very end, so that the connection can be used again.
            async for data in response.aiter_bytes():
                *lines, pending = (pending + data).split(b"\n")  # not aiter_lines, which also splits at U+2028
                for line in lines:
                    answer.read(line)
            answer.read(pending)
        finally:
            await response.aclose()
        return ModelReply(answer.message(), answer.usage, self.label)

    def _content(self, request: ModelRequest) -> bytes:
        prompt = self._body.prompt(request)
        limit = request.max_tokens
        if window := self.endpoint.window:
            # Some servers refuse a request whose prompt and longest reply together exceed the window.
            limit = min(limit, max(window - len(prompt) // 3, window // 4))
        fields = {"model": self.model, "stream": True, "stream_options": {"include_usage": True}}
        return ChatBody.around(prompt, fields | {self.limit_field: limit})

    def render(self, message: Message) -> Json:
        if isinstance(message, UserMessage):
            return {"role": "user", "content": message.text}
        if isinstance(message, ToolMessage):
            return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
        calls = {"tool_calls": [self.render_call(call) for call in message.calls]} if message.calls else {}
        return {"role": "assistant", "content": message.text or None, **calls}

    def render_call(self, call: ToolCall) -> Json:
        function = {"name": call.name, "arguments": encode(arguments(call)).decode("utf-8")}
        return {"id": call.id, "type": "function", "function": function}

    def explain(self, error: Exception) -> str | None:
        import httpx2
        import openai

        host = self.endpoint.host
        if isinstance(error, openai.APIStatusError):
            return refused(error.status_code, _detail(error.body or error.message))
        if isinstance(error, (openai.APITimeoutError, httpx2.TimeoutException)):
            return f"{host} did not answer in time."
        if isinstance(error, openai.APIConnectionError):
            return f"Could not reach {host}: {str(error.__cause__ or '') or 'the connection was lost'}"
        if isinstance(error, (httpx2.HTTPError, OSError)):
            return f"{BROKE_OFF} {error}"
        return str(error) if isinstance(error, openai.OpenAIError) else None


class OpenAI(Compatible):
    limit_field = "max_completion_tokens"  # its reasoning models refuse the older name


class Gemini(Compatible):
    def render_call(self, call: ToolCall) -> Json:
        """Gemini refuses a call with no thought signature; this is its placeholder for one."""
        signature = {"thought_signature": "skip_thought_signature_validator"}
        return super().render_call(call) | {"extra_content": {"google": signature}}


@dataclass
class PartialCall:
    id: str | None
    name: str = ""
    arguments: str = ""


class Answer:
    """Gathers a reply from the lines of its stream."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.usage = Usage()
        self._on_text = on_text
        self._text: list[str] = []
        self._calls: list[PartialCall] = []
        self._by_index: dict[int | None, PartialCall] = {}
        self._began = self._finished = False

    def read(self, line: bytes) -> None:
        if not line.startswith(b"data:") or (data := line[5:].strip()) in (b"", b"[DONE]"):
            return
        self._began = True
        chunk = json.loads(data.decode("utf-8", "replace"))
        if chunk.get("error"):
            raise ProviderError(f"The service failed while answering: {_detail(chunk)}")
        if usage := chunk.get("usage"):
            self.usage = Usage(usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0)
        for choice in chunk.get("choices") or ():
            delta = choice.get("delta") or {}
            if text := delta.get("content") or delta.get("refusal"):
                self._text.append(text)
                self._on_text(text)
            for part in delta.get("tool_calls") or ():
                self._add_to_call(part)
            self._finished |= choice.get("finish_reason") not in (None, "", "error")

    def _add_to_call(self, part: Json) -> None:
        index, call_id, function = part.get("index"), part.get("id"), part.get("function") or {}
        call = self._by_index.get(index)
        # Some services give parallel calls one index, or none; a name under a new id then starts the next.
        if call is None or (call.name and function.get("name") and (index is None or (call_id and call_id != call.id))):
            call = self._by_index[index] = PartialCall(call_id)
            self._calls.append(call)
        call.name = call.name or function.get("name") or ""
        more = function.get("arguments") or ""
        call.arguments += more if isinstance(more, str) else json.dumps(more)

    def message(self) -> AssistantMessage:
        if not self._began:
            raise ProviderError('The server sent no Chat Completions stream. Check "baseUrl", which often ends in /v1.')
        if not self._finished:
            raise ProviderError(BROKE_OFF)
        calls = tuple(ToolCall(call.name, well_formed(call.arguments) or "{}") for call in self._calls)
        return AssistantMessage(well_formed("".join(self._text)), calls)


def _detail(body: object) -> str:
    """The sentence inside an error body, however the service nests it."""
    if isinstance(body, list) and body:
        return _detail(body[0])
    if isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        return _detail(inner)
    return str(body)
