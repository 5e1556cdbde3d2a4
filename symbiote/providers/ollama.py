"""Ollama's own API, through the ollama SDK."""

import asyncio
import json
import logging
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

from symbiote.core.messages import AssistantMessage, Message, Reasoning, ToolCall, ToolMessage, UserMessage
from symbiote.core.models import ModelReply, ModelRequest, ProviderError, Usage
from symbiote.core.text import well_formed
from symbiote.providers.adapter import BROKE_OFF, Adapter, Endpoint, refused
from symbiote.providers.chat_body import ChatBody, filled
from symbiote.providers.pictures import Illustrated
from symbiote.providers.tool_schema import safe_name
from symbiote.providers.wire import Json, arguments, encode, own_reasoning

if TYPE_CHECKING:
    from ollama import AsyncClient

log = logging.getLogger(__name__)
DEFAULT_WINDOW = 16_000
LOOK_UP_SECONDS = 1


@dataclass(frozen=True)
class Abilities:
    window: int
    tools: bool
    vision: bool


class Ollama(Adapter):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._body = ChatBody(self.label, endpoint.profile, self._render, _show)
        self._abilities: Abilities | None = None

    async def window(self) -> int:
        """The `num_ctx` that requests carry. If the server does not say now, the request will report why."""
        if not self._abilities and not self.endpoint.window:
            try:
                client = cast("AsyncClient", await self.prepare())
                self._abilities = await asyncio.wait_for(self._look_up(client), LOOK_UP_SECONDS)
            except Exception as error:
                log.debug("%s did not give its window: %s", self.label, type(error).__name__)
        return self._abilities.window if self._abilities else await super().window()

    def load(self) -> "AsyncClient":
        import httpx
        import ollama

        endpoint = self.endpoint
        return ollama.AsyncClient(
            endpoint.url,
            timeout=httpx.Timeout(endpoint.patience, connect=self.endpoint.connect_seconds),
            headers={"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else None,
            **endpoint.http_options(),
        )

    async def ask(self, client: "AsyncClient", request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        import ollama

        abilities = self._abilities = self._abilities or await self._look_up(client)
        options: Json = {"num_ctx": abilities.window, "num_predict": request.max_tokens}
        if request.temperature is not None:
            options["temperature"] = request.temperature
        content = self._body.content(
            request if abilities.tools else replace(request, tools=()),
            replace(self.endpoint.profile, images=abilities.vision),
            {"model": self.model, "stream": True, "options": options},
        )
        # client.chat() would strip nested schemas, anyOf and bounds from the tools.
        stream = await client._request(dict, "POST", "/api/chat", content=content, stream=True)
        try:
            return await self._read(stream, on_text)
        except ollama.ResponseError as error:
            if error.status_code < 0:  # an error inside the stream has no status
                raise ProviderError(f"Ollama failed while answering: {error.error}", 500) from error
            raise

    async def _read(self, stream: object, on_text: Callable[[str], None]) -> ModelReply:
        text: list[str] = []
        calls: list[ToolCall] = []
        thinking, usage = "", None
        async with aclosing(cast(AsyncGenerator[Json, None], stream)) as parts:
            async for part in parts:
                message = part.get("message") or {}
                if message.get("thinking") or message.get("tool_calls"):
                    thinking += message.get("thinking") or ""
                    on_text("")
                if more := message.get("content"):
                    text.append(more)
                    on_text(more)
                calls += [_call(made["function"]) for made in message.get("tool_calls") or ()]
                if part.get("done"):
                    usage = Usage(part.get("prompt_eval_count") or 0, part.get("eval_count") or 0)
        if usage is None:
            raise ProviderError(BROKE_OFF)
        reasoning = Reasoning(self.label, encode({"thinking": thinking}).decode("utf-8")) if thinking else None
        return ModelReply(AssistantMessage(well_formed("".join(text)), tuple(calls), reasoning), usage, self.label)

    def _render(self, message: Message) -> Json:
        if isinstance(message, UserMessage):
            return {"role": "user", "content": filled(message.text)}
        if isinstance(message, ToolMessage):
            return {"role": "tool", "tool_name": safe_name(message.name), "content": message.text}
        calls = [{"function": {"name": safe_name(call.name), "arguments": arguments(call)}} for call in message.calls]
        said = {"content": message.text, "tool_calls": calls} if calls else {"content": filled(message.text)}
        return {"role": "assistant", **said, **(own_reasoning(message, self.label) or {})}

    async def _look_up(self, client: "AsyncClient") -> Abilities:
        shown: Json = await client._request(dict, "POST", "/api/show", json={"model": self.model})
        info = shown.get("model_info") or {}
        own = info.get(f"{info.get('general.architecture')}.context_length") or DEFAULT_WINDOW
        able = shown.get("capabilities") or ["tools", "vision"]  # older servers do not say
        tools = "tools" in able
        if not tools:
            log.warning("%s cannot call tools, so it will only talk.", self.label)
        return Abilities(self.endpoint.window or min(DEFAULT_WINDOW, own), tools, "vision" in able)

    def explain(self, error: Exception) -> str | None:
        import httpx
        import ollama

        host = self.endpoint.host
        if isinstance(error, ollama.ResponseError):
            if error.status_code == 404:
                return f"Ollama at {host} has no model {self.model}. Get it with: ollama pull {self.model}"
            return refused(error.status_code, error.error)
        if isinstance(error, (ConnectionError, httpx.ConnectError)):
            return f"Could not reach Ollama at {host}. Start it with: ollama serve"
        if isinstance(error, httpx.TimeoutException):
            return f"Ollama at {host} did not answer in time."
        return f"{BROKE_OFF} {error}" if isinstance(error, (httpx.HTTPError, OSError)) else None


def _call(function: Json) -> ToolCall:
    return ToolCall(function["name"], well_formed(json.dumps(function.get("arguments") or {}, ensure_ascii=False)))


def _show(shown: Illustrated) -> Json:
    return {"role": "user", "content": filled(shown.text), "images": [picture.base64 for picture in shown.pictures]}
