"""The shapes of the Chat Completions API. Fields that mean nothing to an agent are ignored."""

import json
import time
from dataclasses import dataclass, field
from typing import Annotated, Literal

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from symbiote.agent.session.views import Download
from symbiote.api.openai_threads import Line
from symbiote.api.wire import Json
from symbiote.core.errors import Invalid
from symbiote.core.inbound import new_id
from symbiote.core.models import Usage

KINDS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded"}
MOST_MESSAGES = 10_000
RESTART = "\n\n[That answer broke off. Here it is again.]\n\n"


class _Lenient(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Url(_Lenient):
    url: str


class Part(_Lenient):
    type: str
    text: str = ""
    image_url: _Url | str | None = None


class ClientMessage(_Lenient):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | Annotated[list[Part], Field(fail_fast=True)] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.type == "text")
        return self.content or ""

    @property
    def pictures(self) -> tuple[str, ...]:
        urls = (part.image_url for part in self.content if part.image_url) if isinstance(self.content, list) else ()
        return tuple(each if isinstance(each, str) else each.url for each in urls)


class _StreamOptions(_Lenient):
    include_usage: bool | None = None


class CompletionBody(_Lenient):
    model: str = "symbiote"
    messages: list[ClientMessage] = Field(min_length=1, max_length=MOST_MESSAGES, fail_fast=True)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None

    @property
    def guidance(self) -> str:
        return "\n\n".join(each.text for each in self.messages if each.role in ("system", "developer")).strip()

    def lines(self) -> list[Line]:
        """The conversation, which ends with the message to answer."""
        talk = [each for each in self.messages if each.role not in ("system", "developer")]
        if not talk or talk[-1].role != "user":
            raise Invalid("messages must end with a user message.")
        for part in talk[-1].content if isinstance(talk[-1].content, list) else ():
            if part.type not in ("text", "image_url"):
                raise Invalid("A content part must be of the type text or image_url.")
        if not (talk[-1].text.strip() or talk[-1].pictures):
            raise Invalid("The last message is empty.")
        return [
            Line("user", each.text, each.pictures) if each.role == "user" else Line("assistant", each.text)
            for each in talk
            if each.role == "user" or (each.role == "assistant" and each.text.strip())
        ]


@with_config(ConfigDict(alias_generator=None))
class _AsWritten(TypedDict):
    """OpenAI's keys are not camelCase."""


class Model(_AsWritten):
    id: str
    object: Literal["model"]
    created: int
    owned_by: str


class ModelList(_AsWritten):
    object: Literal["list"]
    data: list[Model]


class AssistantMessage(_AsWritten):
    role: Literal["assistant"]
    content: str


class CompletionChoice(_AsWritten):
    index: int
    message: AssistantMessage
    finish_reason: Literal["stop"]


class TokenCounts(_AsWritten):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: dict[str, int]


class CompletionHead(_AsWritten):
    id: str
    object: str
    created: int
    model: str


class ChatCompletion(CompletionHead):
    choices: list[CompletionChoice]
    usage: TokenCounts
    files: tuple[Download, ...]


class ErrorDetail(_AsWritten):
    message: str
    type: str
    param: None
    code: str | None


class OpenAIError(_AsWritten):
    error: ErrorDetail


@dataclass
class Completion:
    """Writes one answer. A client cannot take text back, so a draft that is dropped is either retraced or marked."""

    model: str
    id: str = field(default_factory=lambda: f"chatcmpl-{new_id()}")
    created: int = field(default_factory=lambda: int(time.time()))
    _shown: str = ""
    _gap: str = ""
    _asides: list[str] = field(default_factory=list)

    def towards(self, draft: str) -> str:
        """The text to send, now that the answer so far is this."""
        return self._towards(self._without_asides(draft))

    def _without_asides(self, text: str) -> str:
        """The whole reply opens with what was said beside calls, which this client has already."""
        if not (self._shown and text.startswith(self._shown)):
            for aside in self._asides:
                if text == aside or text.startswith(f"{aside}\n\n"):
                    text = text[len(aside) :].lstrip()
        return text

    def _towards(self, draft: str) -> str:
        if self._shown.startswith(draft):
            return ""
        more = draft[len(self._shown) :] if draft.startswith(self._shown) else RESTART + draft
        more, self._shown, self._gap = self._gap + more, draft, ""
        return more

    def ending(self, text: str) -> str:
        text = self._without_asides(text)
        if text and len(self._shown.rstrip()) > len(text) and self._shown.startswith(text):
            return RESTART + text
        return "" if self._shown.strip() == text.strip() else self._towards(text)

    def pause(self, said: str) -> None:
        """What was said before a tool call stays, as a paragraph of its own."""
        if self._shown:
            self._asides.append(said)
            self._shown, self._gap = "", "\n\n"

    def whole(self, text: str, usage: Usage, files: tuple[Download, ...]) -> ChatCompletion:
        choice: CompletionChoice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "finish_reason": "stop",
        }
        return {**self._head("chat.completion"), "choices": [choice], "usage": _counted(usage), "files": files}

    def chunk(self, finish: str | None = None, **delta: str) -> dict[str, object]:
        return {**self._head(), "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    def usage_chunk(self, usage: Usage) -> dict[str, object]:
        return {**self._head(), "choices": [], "usage": _counted(usage)}

    def _head(self, kind: str = "chat.completion.chunk") -> CompletionHead:
        return {"id": self.id, "object": kind, "created": self.created, "model": self.model}


def _counted(usage: Usage) -> TokenCounts:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }


def error_body(text: str, status: int) -> OpenAIError:
    kind = KINDS.get(status, "server_error" if status >= 500 else "invalid_request_error")
    return {"error": {"message": text, "type": kind, "param": None, "code": CODES.get(status)}}


def failure(text: str, status: int) -> web.Response:
    """The turn is over and its tools may have run, so an SDK is told not to try again by itself."""
    response = Json({"error": text}, status)
    response.headers["x-should-retry"] = "false"
    return response


@web.middleware
async def shaped_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    response = await handler(request)
    if response.status >= 400 and request.path.startswith("/v1/") and isinstance(response, web.Response):
        response.text = json.dumps(error_body(json.loads(response.text or "")["error"], response.status))
    return response
