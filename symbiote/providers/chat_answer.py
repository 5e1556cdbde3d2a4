"""Reads a Chat Completions stream."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from symbiote.core.messages import AssistantMessage, Reasoning, ToolCall
from symbiote.core.models import ProviderError, Usage
from symbiote.core.streams import ServerEvent
from symbiote.core.text import well_formed
from symbiote.providers.adapter import BROKE_OFF
from symbiote.providers.profile import Profile
from symbiote.providers.wire import Json, decode, encode

THINKING = ("reasoning", "reasoning_content", "reasoning_details", "reasoning_text", "reasoning_opaque")
AT_LIMIT = ("length", "model_length", "max_tokens")
FAILED = ("error", "insufficient_system_resource")
# An error inside a stream may carry only a word. The first of these that its code or type holds gives the status.
STATUSES = {"rate_limit": 429, "quota": 429, "overloaded": 503, "api_key": 401, "context": 400, "invalid_request": 400}


@dataclass
class PartialCall:
    id: str | None
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class Answer:
    """Gathers a reply from the events of its stream, as the service's profile says to read it."""

    def __init__(self, on_text: Callable[[str], None], profile: Profile) -> None:
        self.usage = Usage()
        self._on_text, self._keep, self._priced = on_text, profile.reasoning_fields, profile.states_cost
        self._text: list[str] = []
        self._calls: list[PartialCall] = []
        self._by_index: dict[int | None, PartialCall] = {}
        self._reasoning: Json = {}
        self._thoughts: dict[str, list[str]] = {}
        self._pieces: list[tuple[Json, str, list[str]]] = []
        """A block of reasoning, its field of text, and that text so far."""
        self._began = self._ended = False
        self.thought = False
        self._finish = ""

    @property
    def cut(self) -> bool:
        return self._finish in AT_LIMIT

    def read(self, event: ServerEvent) -> None:
        if event.data == b"[DONE]":
            self._ended = True
            return
        self._began = True
        chunk = decode(event.data)
        groq = chunk.get("x_groq") or {}
        if error := chunk.get("error") or groq.get("error"):
            raise _failure(error)
        if usage := chunk.get("usage") or groq.get("usage"):
            self.usage = _usage(usage, self._priced)
            self.thought |= bool((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
        for choice in chunk.get("choices") or ():
            if error := choice.get("error"):
                raise _failure(error)
            delta = choice.get("delta") or {}
            for name, thought in delta.items():
                if thought and name in THINKING:
                    self._think(name, thought)
            if text := delta.get("content") or delta.get("refusal"):
                self._say(text)
            for part in delta.get("tool_calls") or ():
                self._add_to_call(part)
            self._finish = choice.get("finish_reason") or self._finish

    def _say(self, content: str | Json | list[str | Json]) -> None:
        """Of typed parts, only text and refusals are the answer."""
        if isinstance(content, str):
            self._text.append(content)
            self._on_text(content)
        elif isinstance(content, list):
            for part in content:
                self._say(part)
        elif content.get("type", "text") in ("text", "output_text", "refusal"):
            self._say(content.get("text") or content.get("refusal") or "")
        else:
            self._think(content["type"], "")

    def _think(self, name: str, more: str | list[Json]) -> None:
        self._on_text("")
        self.thought = True
        if name not in self._keep:
            return
        if isinstance(more, str):
            self._thoughts.setdefault(name, []).append(more)
            return
        blocks = self._reasoning.setdefault(name, [])
        for piece in more:  # a block of text comes in pieces, its signature last, and has to go back whole
            holder = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
            last = blocks[-1] if blocks and not blocks[-1].get("signature") else {}
            if holder and all(last.get(key) == piece.get(key) for key in ("type", "index")):
                if not self._pieces or self._pieces[-1][0] is not last:
                    self._pieces.append((last, holder, [last.get(holder) or ""]))
                self._pieces[-1][2].append(piece.get(holder) or "")
                last |= {key: value for key, value in piece.items() if value}
            else:
                blocks.append(piece)

    def _add_to_call(self, part: Json) -> None:
        self._on_text("")
        index, call_id, function = part.get("index"), part.get("id"), part.get("function") or {}
        call = self._by_index.get(index)
        # Some services give parallel calls one index, or none; a name under a new id then starts the next.
        if call is None or (call.name and function.get("name") and (index is None or (call_id and call_id != call.id))):
            call = self._by_index[index] = PartialCall(call_id)
            self._calls.append(call)
        call.name = call.name or function.get("name") or ""
        if more := function.get("arguments"):
            call.arguments.append(more if isinstance(more, str) else json.dumps(more))

    def message(self, origin: str) -> AssistantMessage:
        if not self._began:
            raise ProviderError('The server sent no Chat Completions stream. Check "baseUrl", which often ends in /v1.')
        if self._finish in FAILED or not (self._finish or self._ended):
            raise ProviderError(BROKE_OFF)
        if self._finish == "content_filter":
            raise ProviderError("The service's content filter stopped the answer (content_filter).", 400)
        if self.cut and self._calls and not self._calls[-1].arguments:
            self._calls[-1].arguments = ["{"]  # cut before its arguments, and must not run without them
        calls = tuple(
            ToolCall(well_formed(call.name), well_formed("".join(call.arguments)) or "{}") for call in self._calls
        )
        for block, holder, pieces in self._pieces:
            block[holder] = "".join(pieces)
        kept = {name: "".join(pieces) for name, pieces in self._thoughts.items()} | self._reasoning
        reasoning = Reasoning(origin, encode(kept).decode("utf-8")) if kept else None
        return AssistantMessage(well_formed("".join(self._text)), calls, reasoning)


def _usage(usage: Json, priced: bool) -> Usage:
    prompt, details = usage.get("prompt_tokens") or 0, usage.get("prompt_tokens_details") or {}
    # xAI counts reasoning in the total only.
    written = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt)
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0  # the second is DeepSeek's
    return Usage(prompt, written, cached, details.get("cache_write_tokens") or 0, _cost(usage) if priced else None)


def _cost(usage: Json) -> float | None:
    """With the user's own key at OpenRouter, `cost` is only its fee, and the model's maker bills the rest."""
    cost = usage.get("cost")
    if not isinstance(cost, (int, float)) or not 0 <= cost < math.inf:
        return None
    upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost") if usage.get("is_byok") else None
    return float(cost + (upstream or 0))


def _failure(error: object) -> ProviderError:
    fields = error if isinstance(error, dict) else {}
    code = str(fields.get("status_code") or fields.get("code"))
    words = f"{code} {fields.get('type')}"
    named = next((status for word, status in STATUSES.items() if word in words), 500)
    status = int(code) if code.isdecimal() and 400 <= int(code) < 600 else named
    return ProviderError(f"The service failed while answering: {detail(error)}", status)


def detail(body: object) -> str:
    """The sentence and the code inside an error body, however the service nests them."""
    if isinstance(body, list) and body:
        return detail(body[0])
    if isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        code = body.get("code") if isinstance(body.get("code"), str) else body.get("type")
        upstream = body["metadata"].get("raw") if isinstance(body.get("metadata"), dict) else None  # OpenRouter's
        words, param = detail(inner), body.get("param")
        if isinstance(param, str) and param not in words:
            words += f" [{param}]"
        return words + (f" ({code})" if code else "") + (f" {upstream}" if upstream else "")
    return str(body)
