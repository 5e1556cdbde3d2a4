"""OpenAI's Responses API, through the openai SDK. The service is asked to store nothing."""

from typing import TYPE_CHECKING

import aiohttp

from symbiote.core.messages import AssistantMessage, ToolCall, ToolMessage, UserMessage
from symbiote.core.models import ModelRequest, ProviderError, ToolSpec, Usage
from symbiote.providers.adapter import BROKE_OFF, Endpoint, refused
from symbiote.providers.blocks import Answer, BlockAdapter, in_order
from symbiote.providers.chat_answer import detail
from symbiote.providers.chat_body import filled
from symbiote.providers.choices import Choice, chosen, limit_choice
from symbiote.providers.pictures import Picture
from symbiote.providers.tool_schema import safe_name
from symbiote.providers.wire import Json, arguments, encode

if TYPE_CHECKING:
    from openai import AsyncOpenAI

STATUSES = {
    "invalid_api_key": 401,
    "rate_limit": 429,
    "insufficient_quota": 429,
    "overloaded": 503,
    "slow_down": 503,
    "context_length": 400,
    "invalid": 400,
    "image": 400,
    "policy": 400,
}
"""By a part of the error's code. The first that fits counts."""
FEWEST_TOKENS = 16


class ResponsesAnswer(Answer):
    _items = 0

    def take(self, event: Json) -> None:
        match kind := event.get("type", ""):
            case "response.output_text.delta" | "response.refusal.delta":
                self.on_text(event["delta"])
            case "response.output_item.done":
                self._add(event["item"])
                self.on_text("")
            case "response.completed" | "response.incomplete":
                reason = (event["response"].get("incomplete_details") or {}).get("reason")
                if reason == "content_filter":
                    raise ProviderError("The service's content filter stopped the answer (content_filter).", 400)
                self.cut = kind == "response.incomplete" or event["response"].get("status") == "incomplete"
                for item in (event["response"].get("output") or [])[self._items :]:  # one that was cut may get no end
                    self._add(item)
                usage = event["response"].get("usage") or {}
                cache = usage.get("input_tokens_details") or {}
                self.usage = Usage(
                    usage.get("input_tokens") or 0,
                    usage.get("output_tokens") or 0,
                    cache.get("cached_tokens") or 0,
                    cache.get("cache_write_tokens") or 0,
                )
                self.finished = True
            case "response.failed" | "error":
                failure = event.get("response", event).get("error") or event
                code = str(failure.get("code") or failure.get("type"))
                status = next((status for part, status in STATUSES.items() if part in code), 500)
                raise ProviderError(refused(status, f"{failure.get('message', '')} ({code})"), status)
            case _ if kind.endswith((".delta", ".added")):
                self.on_text("")

    def _add(self, item: Json) -> None:
        self._items += 1
        if item["type"] == "message":
            text = "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
            self.add_text(text, **({"phase": item["phase"]} if item.get("phase") else {}))
        elif item["type"] == "function_call":
            cut = item.get("status") in ("incomplete", "in_progress")
            self.add_call(item["name"], item.get("arguments") or "", cut=cut)
        elif item["type"] == "reasoning" and (sealed := item.get("encrypted_content")):
            # No id: the service would look it up among stored items.
            self.add_reasoning({"type": "reasoning", "summary": item.get("summary") or [], "encrypted_content": sealed})


class Responses(BlockAdapter):
    path = "/responses"
    answer = ResponsesAnswer
    reasoning_words = ("reasoning", "encrypted", "rs_")
    wrong_server = 'The server sent no Responses stream. If it has only Chat Completions, use "openai-compatible".'

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._limit = limit_choice("max_output_tokens")
        forms: list[Json] = [{"include": ["reasoning.encrypted_content"]}, {}]
        self._include = Choice("encrypted reasoning", r"\binclude\b|encrypted.content.*not supported", forms)
        self.choices = [self._limit, self._include]

    def load(self) -> "AsyncOpenAI":
        import openai

        endpoint = self.endpoint
        options = endpoint.http_options()
        # aiohttp takes a tenth less CPU for a turn, but the SDK's transport for it knows no SOCKS.
        http = openai.DefaultAsyncHttpxClient if options["proxy"] else openai.DefaultAioHttpClient
        client = openai.AsyncOpenAI(
            api_key="unused",
            base_url=endpoint.url,
            max_retries=0,
            timeout=openai.Timeout(endpoint.patience, connect=endpoint.connect_seconds),
            http_client=http(**options),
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

    def content(self, request: ModelRequest) -> bytes:
        fields: Json = {"model": self.model, "stream": True, "store": False, **chosen([self._include, self.reasoning])}
        if self._limit.form:
            fields[self._limit.form] = max(request.max_tokens, FEWEST_TOKENS)
        if request.temperature is not None:
            fields["temperature"] = request.temperature
        if request.system:
            fields["instructions"] = request.system
        usable = self._tools(request.tools)
        tools = b',"tools":[%b]' % b",".join(usable) if usable else b""
        items = b",".join(blocks for _, blocks in self.history(request))
        return b'%b%b,"input":[%b]}' % (encode(fields)[:-1], tools, items)

    def render_answer(self, message: AssistantMessage, layout: list[Json] | None) -> list[Json]:
        items: list[Json] = []
        for part in in_order(message, layout):
            if isinstance(part, ToolCall):
                given = encode(arguments(part)).decode("utf-8")
                items.append(
                    {"type": "function_call", "call_id": part.id, "name": safe_name(part.name), "arguments": given}
                )
            elif isinstance(part, tuple):
                items.append({"type": "message", "role": "assistant", "content": part[0], **part[1]})
            else:
                items.append(part)
        return items

    def render_input(self, message: UserMessage | ToolMessage, text: str, pictures: list[Picture]) -> list[Json]:
        shown = [{"type": "input_image", "image_url": f"data:{each.mime};base64,{each.base64}"} for each in pictures]
        said = [{"type": "input_text", "text": text}] if text.strip() else []
        content = said + shown if shown else filled(text)
        if isinstance(message, UserMessage):
            return [{"type": "message", "role": "user", "content": content}]
        return [{"type": "function_call_output", "call_id": message.call_id, "output": content}]

    def render_tool(self, tool: ToolSpec, parameters: Json) -> Json:
        """Strict mode, the default here, would make every optional argument required."""
        described = {"name": tool.name, "description": tool.description, "parameters": parameters}
        return {"type": "function", **described, "strict": False}

    def explain(self, error: Exception) -> str | None:
        import httpx2
        import openai

        host = self.endpoint.host
        if isinstance(error, openai.APIStatusError):
            refusal = refused(error.status_code, detail(error.body or error.message))
            if error.status_code in (404, 405) and host != "api.openai.com":
                return f'{refusal} A server that has only Chat Completions needs the type "openai-compatible".'
            return refusal
        cause: BaseException = error  # The SDK's aiohttp transport calls every lost connection a timeout.
        while cause.__cause__ and not isinstance(cause, aiohttp.ClientError):
            cause = cause.__cause__
        if isinstance(cause, TimeoutError):
            return f"{host} did not answer in time."
        if isinstance(error, openai.APIConnectionError):
            return self.endpoint.unreachable(str(cause) or "the connection was lost")
        if isinstance(error, (httpx2.HTTPError, aiohttp.ClientError, OSError)):
            return f"{BROKE_OFF} {error}"
        return str(error) if isinstance(error, openai.OpenAIError) else None
