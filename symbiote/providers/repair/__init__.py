"""The one step that every adapter's reply passes on its way to the loop."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from symbiote.core.asides import is_filler
from symbiote.core.messages import CUT_ARGUMENTS, AssistantMessage, Message, ToolCall, ToolMessage
from symbiote.core.models import ModelReply, ModelRequest
from symbiote.core.text import well_formed
from symbiote.core.tool_names import bare_name
from symbiote.providers.adapter import Adapter
from symbiote.providers.repair.scanner import Scanner

_THINKERS = re.compile(r"\br1\b|qwq|thinking", re.IGNORECASE)
_began_in_thought: WeakKeyDictionary[Adapter, bool] = WeakKeyDictionary()
"""How each model's last reply began. Reasoning with no opening tag looks like an answer until its end."""


async def repaired_reply(adapter: Adapter, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
    scanner, pieces = Scanner(request), []
    wary = _began_in_thought.get(adapter, bool(_THINKERS.search(adapter.model)))
    shown = False

    def on_piece(piece: str) -> None:
        nonlocal shown
        pieces.append(piece)
        more = scanner.feed(piece) if piece else ""
        if not scanner.began_in_thought:
            more = "" if wary else more
            shown = shown or bool(more)
        elif shown:  # The loop takes the reasoning back when it shows the answer.
            more = ""
        on_text(more)  # Empty text still tells the chain that the model is at work.

    reply = await adapter.complete(request, on_piece)
    if "".join(pieces) != reply.message.text:  # An adapter need not stream all that it returns.
        scanner = Scanner(request)
        scanner.feed(reply.message.text)
    text = well_formed(scanner.finish(reply.cut))
    calls = _calls(reply, scanner.calls.found, request)
    if not reply.cut or scanner.began_in_thought:
        _began_in_thought[adapter] = scanner.began_in_thought
    elif _began_in_thought.get(adapter):
        text = ""  # It was cut while it still thought.
    if not (text.strip() or calls or reply.cut):
        text = _answered_already(request.messages)
    if (text, calls) == (reply.message.text, reply.message.calls):
        return reply
    return replace(reply, message=replace(reply.message, text=text, calls=calls))


def _calls(reply: ModelReply, written: list[ToolCall], request: ModelRequest) -> tuple[ToolCall, ...]:
    offered = {tool.name for tool in request.tools}

    def named(call: ToolCall) -> ToolCall:
        return call if call.name in offered else replace(call, name=bare_name(call.name))

    calls = [named(call) for call in reply.message.calls]
    if reply.cut and calls:  # Even if its JSON parses: some servers close what the model left open.
        calls[-1] = replace(calls[-1], arguments=CUT_ARGUMENTS)
    # A server may both parse a call and leave it in the text.
    parsed = [_meaning(call) for call in calls] if written else []
    return (*calls, *(call for call in map(named, written) if _meaning(call) not in parsed))


def _meaning(call: ToolCall) -> tuple[str, object]:
    try:
        return call.name, json.loads(call.arguments)
    except (ValueError, RecursionError):
        return call.name, call.arguments


def _answered_already(messages: Sequence[Message]) -> str:
    """A model that gave its answer beside calls, which then worked, often has nothing to add. That answer stands."""
    for message in reversed(messages):
        if isinstance(message, AssistantMessage) and message.calls and not is_filler(message.text):
            return message.text
        if not isinstance(message, ToolMessage) or message.failed:
            break
    return ""
