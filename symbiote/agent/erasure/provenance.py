"""Follows one journal, and finds what came from the things that are being forgotten.

It reads only what every format has held: turns, recalled ids, the ids in tools' results, and calls' ids.
Beside items' ids, these carry a finding from one chat or store to another:

    call:ID      what that call saved or sent        task:KEY     that task, and what its runs delivered
    held:ID      the question about that call        answer:ID    that sub-agent's, heartbeat's or run's answer
    file:PATH    an attachment, or saved output      picture:ID   a picture
"""

import json
import re
from collections import deque
from dataclasses import dataclass, field

from symbiote.agent.erasure.alike import repeats, telling_words
from symbiote.agent.erasure.parts import FORGET, cited_in, file_origin, part_id
from symbiote.core import events as ev
from symbiote.core.erasure import call_source, line_source
from symbiote.core.inbound import Inbound
from symbiote.core.json_text import json_values
from symbiote.core.memory import record_id
from symbiote.core.text import shorten

SENT_FILE = re.compile(r"^\(sent the file (inbox/(?:guests/)?\w[^\s/\\:()]*)\)$", re.MULTILINE)
SAVED_OUTPUT = re.compile(r"\.output/[\w.-]+\.txt")
NEW_TASK = re.compile(r"Set ([0-9a-f]{10}),")
SENDING_SECONDS = 150
LONGEST_QUOTE = 1000


@dataclass
class Findings:
    """Shared by the walks through all the journals."""

    ids: set[str]
    trimmed: set[str]
    words: set[str]
    """The telling words of what was asked for."""
    follows_calls: bool
    sent: dict[tuple[str, str], list[float]] = field(default_factory=dict)
    """When forgotten calls sent a chat a text."""


class Walk:
    def __init__(self, first: Inbound, findings: Findings) -> None:
        self._first, self._session_id = first, first.session_id
        self._findings, self._ids = findings, findings.ids
        self._messages: set[str] = set()
        """The ids of the forgotten messages."""
        self._quotes: set[str] = set()
        self._said: deque[str] = deque(maxlen=20)
        """The latest messages that stay."""
        self._runs: dict[str, str] = {}
        """By message, the heartbeat or run that its answer is passed on for."""
        self._in_view = False
        """Something forgotten is in the model's history."""
        self._source_in_view = False
        """Some of it is untrusted, and a request for approval names where that came from."""
        self._in_profile = False
        """A forgotten fact stands in the system prompt."""
        self._begin_turn()

    def step(self, event: ev.Event) -> None:
        match event:
            case ev.Accepted() if event.command != FORGET:
                self._accepted(event)
            case ev.TurnStarted() | ev.TurnEnded():
                self._begin_turn()
            case ev.ProfileChosen():
                self._in_profile = any(map(self._goes, event.facts))
            case ev.ContextAttached():
                if self._in_profile:
                    self._in_view = True
                    self._shown |= self._findings.words - telling_words("\n".join(self._said))
                self._asked.update(event.message_ids)
                self._answering |= not self._messages.isdisjoint(event.message_ids)
                for each in event.recalled:
                    self._copy(event, each.id, each.text)
            case ev.ModelReplied():
                self._model_replied(event)
            case ev.ToolStarted():
                self._call(event.call_id, event.tool, event.arguments)
                if call_source(event.call_id) in self._ids:
                    self._effects(event)
            case ev.ApprovalAsked() if self._named(event.call_id) or self._source_in_view:
                self._ids.update((f"held:{event.call_id}", part_id(self._session_id, event.seq)))
            case ev.ToolFinished():
                self._result(event)
            case ev.ReplyQueued():
                self._reply(event)
            case ev.FileAttached(file=file) if file:
                if self._answering or self._named(file.id) or self._named(file_origin(file)):
                    self._take_file(file)
            case ev.Sent():
                # Older journals do not name the call, so there its text and time must tell.
                times = self._findings.sent.get((self._session_id, event.text), ())
                in_time = any(0 <= event.at - at <= SENDING_SECONDS for at in times)
                if call_source(event.call_id) in self._ids or in_time or self._named(event.seq):
                    self._take(event.seq)
            case ev.Summary() if self._in_view or self._named(event.seq):
                self._take(event.seq)
                self._ids.update(f"file:{path}" for path in SAVED_OUTPUT.findall(event.whole))
            case ev.ModelFailed() if self._answering:
                self._take(event.seq)
            case ev.Folded():
                self._source_in_view = False
            case ev.Cleared():
                self._in_view = self._source_in_view = self._in_profile = False

    def _begin_turn(self) -> None:
        self._answering = False
        """The turn answers a forgotten message, so all that the agent does in it goes."""
        self._shown: set[str] = set()
        """The words that the turn had only from recalled copies."""
        self._steps: list[int] = []
        self._asked: set[str] = set()

    def _named(self, origin: int | str) -> bool:
        return part_id(self._session_id, origin) in self._ids or self._goes(record_id(self._session_id, origin))

    def _goes(self, item_id: str) -> bool:
        return item_id in self._ids or item_id in self._findings.trimmed

    def _take(self, origin: int | str) -> None:
        self._ids.add(part_id(self._session_id, origin))
        self._in_view = True

    def _take_with_record(self, origin: int | str) -> None:
        self._take(origin)
        self._ids.add(record_id(self._session_id, origin))

    def _take_file(self, file: ev.SentFile) -> None:
        self._take(file_origin(file))
        self._ids.add(f"picture:{file.blob}")

    def _derives(self, text: str) -> bool:
        """Whether the agent's text answers a forgotten message, or passes on a copy that this turn was shown."""
        return self._answering or repeats(text, self._shown)

    def _accepted(self, event: ev.Accepted) -> None:
        message = event.message
        if message.traits.routine or message.job:
            self._runs[message.id] = message.run or message.id
        if self._named(event.seq) or not self._ids.isdisjoint(_sources(message)):
            self._take_with_record(event.seq)
            self._messages.add(message.id)
            if message.traits.verbatim:  # If it is a job's result, the next run must not be shown it.
                self._ids.add(f"answer:{message.id}")
            self._quotes.add(shorten(message.text, LONGEST_QUOTE))
            self._ids.update(f"picture:{blob}" for blob in ev.blobs_in(event))
            files = SENT_FILE.findall(message.text)
            self._ids.update(f"file:{path}" for path in files if message.sender.is_owner or "/guests/" in path)
            return
        self._said.append(message.text)
        context = f"{event.seq}.context"
        if (message.quoted and message.quoted in self._quotes) or part_id(self._session_id, context) in self._ids:
            self._take(context)

    def _copy(self, event: ev.Event, item_id: str, text: str) -> None:
        origin = f"{event.seq}.{item_id}"
        if self._goes(item_id) or part_id(self._session_id, origin) in self._ids:
            self._take(origin)
            self._shown |= (telling_words(text) & self._findings.words) - telling_words("\n".join(self._said))

    def _model_replied(self, event: ev.ModelReplied) -> None:
        self._steps.append(event.seq)
        if self._derives(event.message.text) or part_id(self._session_id, event.seq) in self._ids:
            self._take(event.seq)
        for call in event.message.calls:
            self._call(call.id, call.name, call.arguments)
        if self._in_view and event.message.reasoning:  # It may be sealed, so nobody can tell what it holds.
            self._take(f"{event.seq}.reasoning")

    def _call(self, call_id: str, tool: str, arguments: str) -> None:
        """What a call saved goes only if the call is derived. One that is merely named loses its own text."""
        text = json_values(arguments, keys=False) if self._shown else ""
        if self._derives(text):
            self._take_with_record(call_id)
            if not self._findings.follows_calls:
                return
            if self._answering or "core_memory_" not in f"{tool} {text}":
                self._ids.add(call_source(call_id))
            else:  # Each line is an item, and the others did not come from the copy.
                self._ids.update(line_source(line) for line in text.split("\n") if self._derives(line))
        elif self._named(call_id):
            self._take(call_id)

    def _effects(self, event: ev.ToolStarted) -> None:
        given = json.loads(event.arguments)
        if event.tool in ("core_memory_append", "core_memory_replace"):
            written = str(given.get("content") or given.get("newText") or "")
            self._ids.update(line_source(line) for line in written.split("\n") if line.strip())
        elif event.tool == "message" and "content" in given:
            chat = f"{given.get('channel')}:{given.get('chatId')}"
            self._findings.sent.setdefault((chat, str(given["content"])), []).append(event.at)
            self._ids.add(part_id(chat, call_source(event.call_id)))  # It names no part, but has that chat walked.

    def _result(self, event: ev.ToolFinished) -> None:
        cites = False
        for line in event.text.split("\n"):
            for item_id in cited_in(line):
                cites = True
                self._copy(event, item_id, line)
        if event.tool == "schedule" and call_source(event.call_id) in self._ids:
            self._ids.update(f"task:{key}" for key in NEW_TASK.findall(event.text))
        if self._named(event.call_id) or self._named(event.seq) or (not cites and self._derives(event.text)):
            self._take(event.seq)
            self._source_in_view |= bool(event.source)
            self._ids.add(f"file:.output/{event.call_id}.txt")
            self._ids.update(f"picture:{blob}" for blob in ev.blobs_in(event))

    def _reply(self, event: ev.ReplyQueued) -> None:
        if event.lists and any(map(self._goes, event.lists)):
            self._ids.add(part_id(self._session_id, event.seq))
        elif f"held:{event.approval}" in self._ids:
            self._take(event.seq)
        elif not self._messages.isdisjoint(event.answers) or self._named(event.seq) or self._passes_on(event):
            self._take_with_record(event.seq)
            for file in event.files:
                self._take_file(file)
            self._quotes.add(shorten(event.text, LONGEST_QUOTE))
            self._ids.update(self._passed_on_as(event))
            if self._first.lineage:
                self._ids.add(f"answer:{self._session_id}")
            if not self._asked.isdisjoint(event.answers):  # A reply is made of what the model said in its turn.
                self._ids.update(part_id(self._session_id, seq) for seq in self._steps)

    def _passed_on_as(self, event: ev.ReplyQueued) -> list[str]:
        return [f"answer:{self._runs[each]}" for each in event.answers if each in self._runs]

    def _passes_on(self, event: ev.ReplyQueued) -> bool:
        if self._first.job and not self._ids.isdisjoint(self._passed_on_as(event)):
            return True
        return not self._asked.isdisjoint(event.answers) and repeats(event.partial or event.text, self._shown)


def _sources(message: Inbound) -> list[str]:
    """Where a message that nobody typed here was written."""
    if message.traits.own_words or message.traits.scripted:
        return []
    sources = [call_source(message.id)]
    if message.id.startswith("task:"):
        sources.append(":".join(message.id.split(":")[:2]))
    if message.job:
        sources.append(message.job.name)
    if message.lineage:
        sources.append(call_source(message.session_id.removeprefix("sub:")))
    if message.origin:
        sources.append(f"answer:{message.origin}")
    if message.traits.verbatim:
        sources.append(f"answer:{message.id}")
    return sources
