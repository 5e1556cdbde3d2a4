"""Ollama's own API, through the ollama SDK."""

import json
import logging
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

from symbiote.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, UserMessage
from symbiote.core.models import ModelReply, ModelRequest, ProviderError, Usage
from symbiote.core.text import well_formed
from symbiote.providers.adapter import BROKE_OFF, Adapter, Endpoint, refused
from symbiote.providers.wire import ChatBody, Json, arguments

if TYPE_CHECKING:
    from ollama import AsyncClient

log = logging.getLogger(__name__)
DEFAULT_WINDOW = 16_000


@dataclass(frozen=True)
class Abilities:
    window: int
    tools: bool


class Ollama(Adapter):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._body = ChatBody(_render)
        self._abilities: Abilities | None = None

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
        abilities = self._abilities = self._abilities or await self._look_up(client)
        prompt = self._body.prompt(request if abilities.tools else replace(request, tools=()))
        options = {"num_ctx": abilities.window, "num_predict": request.max_tokens}
        content = ChatBody.around(prompt, {"model": self.model, "stream": True, "options": options})
        # client.chat() would strip nested schemas, anyOf and bounds from the tools.
        stream = await client._request(dict, "POST", "/api/chat", content=content, stream=True)
        text: list[str] = []
        calls: list[ToolCall] = []
        usage = None
        async with aclosing(cast(AsyncGenerator[Json, None], stream)) as parts:
            async for part in parts:
                message = part.get("message") or {}
                if more := message.get("content"):
                    text.append(more)
                    on_text(more)
                calls += [_call(made["function"]) for made in message.get("tool_calls") or ()]
                if part.get("done"):
                    usage = Usage(part.get("prompt_eval_count") or 0, part.get("eval_count") or 0)
        if usage is None:
            raise ProviderError(BROKE_OFF)
        return ModelReply(AssistantMessage(well_formed("".join(text)), tuple(calls)), usage, self.label)

    async def _look_up(self, client: "AsyncClient") -> Abilities:
        shown: Json = await client._request(dict, "POST", "/api/show", json={"model": self.model})
        info = shown.get("model_info") or {}
        own = info.get(f"{info.get('general.architecture')}.context_length") or DEFAULT_WINDOW
        tools = "tools" in (shown.get("capabilities") or ["tools"])  # older servers do not say
        if not tools:
            log.warning("%s cannot call tools, so it will only talk.", self.label)
        return Abilities(self.endpoint.window or min(DEFAULT_WINDOW, own), tools)

    def explain(self, error: Exception) -> str | None:
        import httpx
        import ollama

        host = self.endpoint.host
        if isinstance(error, ollama.ResponseError):
            if error.status_code == 404:
                return f"Ollama at {host} has no model {self.model}. Get it with: ollama pull {self.model}"
            if error.status_code < 0:
                return f"Ollama failed while answering: {error.error}"
            return refused(error.status_code, error.error)
        if isinstance(error, (ConnectionError, httpx.ConnectError)):
            return f"Could not reach Ollama at {host}. Start it with: ollama serve"
        if isinstance(error, httpx.TimeoutException):
            return f"Ollama at {host} did not answer in time."
        return f"{BROKE_OFF} {error}" if isinstance(error, (httpx.HTTPError, OSError)) else None


def _call(function: Json) -> ToolCall:
    return ToolCall(function["name"], well_formed(json.dumps(function.get("arguments") or {}, ensure_ascii=False)))


def _render(message: Message) -> Json:
    if isinstance(message, UserMessage):
        return {"role": "user", "content": message.text}
    if isinstance(message, ToolMessage):
        return {"role": "tool", "tool_name": message.name, "content": message.text}
    calls = [{"function": {"name": call.name, "arguments": arguments(call)}} for call in message.calls]
    return {"role": "assistant", "content": message.text, **({"tool_calls": calls} if calls else {})}
