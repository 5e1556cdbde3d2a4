"""The parts of an event that can be forgotten one by one, and the event without them.

A part's id is its session's, `#`, and an event's number or a call's id.
"""

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import replace

from symbiote.core import events as ev
from symbiote.core.erasure import FORGOTTEN_ARGUMENTS, Item
from symbiote.core.inbound import Inbound
from symbiote.core.json_text import json_values
from symbiote.core.memory import FORGOTTEN, record_id
from symbiote.core.session_id import SESSION_ID

FORGET = "forget"
PART = re.compile(rf"{SESSION_ID}#")
CITATION = re.compile(r", id (.+?)\] |^(sub:\S+) \[|^([0-9a-f]{10}) \[")
"""How a line of a tool's result names the memory, sub-agent or task that it quotes."""


def part_id(session_id: str, origin: int | str) -> str:
    return f"{session_id}#{origin}"


def file_origin(file: ev.SentFile) -> str:
    return f"{file.id}.file"


def is_part(item_id: str) -> bool:
    return bool(PART.match(item_id))


def cited_in(line: str) -> list[str]:
    return [item or (f"answer:{child}" if child else f"task:{task}") for item, child, task in CITATION.findall(line)]


def parts_of(first: Inbound, event: ev.Event) -> Iterator[Item]:
    """`first` is the session's first message."""
    for origin, kind, text in _texts(event):
        if text.strip() not in ("", FORGOTTEN):
            yield Item(
                id=part_id(first.session_id, origin),
                kind=kind,
                text=text,
                audience=first.audience,
                untrusted=not _is_owners(event),
                listed=bool(kind),
                same_as=record_id(first.session_id, origin),
            )


def _is_owners(event: ev.Event) -> bool:
    if isinstance(event, ev.Accepted):
        return event.message.sender.is_owner and not (event.message.untrusted or event.message.input)
    return isinstance(event, ev.ReplyQueued | ev.Sent) and not event.untrusted


def _texts(event: ev.Event) -> Iterator[tuple[int | str, str, str]]:
    """Each part's origin, kind and text. An inner copy has no kind."""
    seq = event.seq
    match event:
        case ev.Accepted(message=message):
            kind = "message" if message.traits.own_words and not event.command else "notice"
            yield seq, "" if event.command == FORGET else kind, _words(message)
            yield f"{seq}.context", "quote", "\n".join((message.quoted, message.earlier, message.guidance))
            yield f"{seq}.links", "", "\n".join(message.links)
        case ev.ContextAttached():
            yield from ((f"{seq}.{each.id}", "", each.text) for each in event.recalled)
        case ev.ModelReplied(message=reply):
            yield seq, "", "\n".join([reply.text, *(json_values(each.value) for each in event.state)])
            yield f"{seq}.reasoning", "", json_values(reply.reasoning.data) if reply.reasoning else ""
            yield from ((call.id, "tool call", json_values(call.arguments, keys=False)) for call in reply.calls)
        case ev.ToolStarted():
            yield event.call_id, "tool call", json_values(event.arguments, keys=False)
        case ev.ApprovalAsked():
            yield event.call_id, "tool call", json_values(event.arguments, keys=False)
            yield seq, "", f"{event.description}\n{event.reason}"
        case ev.ToolFinished():
            state = (json_values(each.value) for each in event.state)
            yield seq, "tool result", "\n".join([event.text, *event.links, *state])
            yield f"{seq}.source", "", event.source
        case ev.ReplyQueued():
            yield seq, "" if event.lists else "reply", f"{event.partial}\n{event.text}" if event.partial else event.text
        case ev.FileAttached() if event.file:
            yield file_origin(event.file), "sent file", event.file.name
        case ev.Sent():
            yield seq, "reply", event.text
        case ev.Summary():
            yield seq, "summary", f"{event.text}\n{event.trail}"
        case ev.ModelFailed() | ev.ReplyAttempted() | ev.ReplyFailed():
            yield seq, "error", event.error


def _words(message: Inbound) -> str:
    return f"{message.text}\n{message.input}\n{message.job.title}".strip() if message.job else message.text


def without(session_id: str, ids: Container[str], event: ev.Event) -> ev.Event:
    """The event less its parts that are among `ids`."""

    def goes(origin: int | str) -> bool:
        return part_id(session_id, origin) in ids

    seq = event.seq
    match event:
        case ev.Accepted():
            return replace(event, message=_message(event, goes))
        case ev.ContextAttached():
            return replace(event, recalled=tuple(each for each in event.recalled if not goes(f"{seq}.{each.id}")))
        case ev.ModelReplied():
            return _model_reply(event, goes)
        case ev.ToolStarted() if goes(event.call_id):
            return replace(event, arguments=FORGOTTEN_ARGUMENTS)
        case ev.ApprovalAsked() if goes(event.call_id):
            return replace(
                event, arguments=FORGOTTEN_ARGUMENTS, reason=FORGOTTEN, widens=(), lasting=(), description=""
            )
        case ev.ApprovalAsked() if goes(seq):
            return replace(event, reason=FORGOTTEN, description="")
        case ev.ToolFinished() if goes(seq):
            return replace(event, text=FORGOTTEN, images=(), links=(), state=(), source="")
        case ev.ToolFinished():
            kept = [line for line in event.text.split("\n") if not any(goes(f"{seq}.{it}") for it in cited_in(line))]
            source = "" if goes(f"{seq}.source") else event.source
            return replace(event, text="\n".join(kept) if kept else FORGOTTEN, source=source)
        case ev.ReplyQueued() if (event.text or event.partial) and goes(seq):
            text, unsaid = event.text and FORGOTTEN, event.unsaid and FORGOTTEN
            return replace(event, text=text, unsaid=unsaid, partial="", lists=(), files=())
        case ev.ReplyQueued() if event.files:
            return replace(event, files=tuple(each for each in event.files if not goes(file_origin(each))))
        case ev.FileAttached() if event.file and goes(file_origin(event.file)):
            return replace(event, file=None)
        case ev.Sent() if goes(seq):
            return replace(event, text=FORGOTTEN)
        case ev.Summary() if goes(seq):
            return ev.Summary("", before=0, seq=seq, at=event.at)
        case ev.ModelFailed() | ev.ReplyAttempted() | ev.ReplyFailed() if goes(seq):
            return replace(event, error=FORGOTTEN)
    return event


def _message(event: ev.Accepted, goes: Callable[[int | str], bool]) -> Inbound:
    message, whole = event.message, goes(event.seq)
    if whole:
        text = f"/{event.command} {FORGOTTEN}" if event.command else FORGOTTEN
        message = replace(
            message, text=text, images=(), input="", input_source="", job=message.job and replace(message.job, title="")
        )
    if whole or goes(f"{event.seq}.context"):
        message = replace(message, quoted="", earlier="", guidance="")
    return replace(message, links=()) if whole or goes(f"{event.seq}.links") else message


def _model_reply(event: ev.ModelReplied, goes: Callable[[int | str], bool]) -> ev.ModelReplied:
    calls = tuple(
        replace(each, arguments=FORGOTTEN_ARGUMENTS) if goes(each.id) else each for each in event.message.calls
    )
    reply = replace(event.message, calls=calls)
    if goes(f"{event.seq}.reasoning"):
        reply = replace(reply, reasoning=None)
    if goes(event.seq):
        return replace(event, message=replace(reply, text=FORGOTTEN if reply.text else ""), state=())
    return replace(event, message=reply)
