"""Takes forgotten records out of one session's events, with the agent's echoes of them."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from symbiote.core import events as ev
from symbiote.core.memory import FORGOTTEN, Record, record_id
from symbiote.core.messages import AssistantMessage

SHORTEST_COPY = 12  # A shorter text, such as "yes", turns up by chance.
WORD = re.compile(r"[^\W_]{4,}|\d{3,}")
PLAIN = frozenset(
    "about after also been before case could does from have here into just like more only over please remember should "
    "some than that their them then there these they this very want were what when where which will with would your "
    "forgotten".split()
)


def copies(records: Collection[Record]) -> list[str]:
    """The forms in which the records' texts may stand whole: as they are, and inside JSON."""
    texts = [record.text.strip() for record in records if len(record.text.strip()) >= SHORTEST_COPY]
    forms = {json.dumps(text, ensure_ascii=escaped)[1:-1] for text in texts for escaped in (True, False)}
    return sorted(forms.union(texts), key=len, reverse=True)


def without(text: str, forms: Sequence[str]) -> str:
    for form in forms:
        text = text.replace(form, FORGOTTEN)
    return text


class Scrub:
    """Goes through the events in order. `followers` are records that go only because they quote one of `records`."""

    def __init__(self, session_id: str, records: Collection[Record], followers: Collection[str]) -> None:
        self.changed: set[str] = set()
        """The ids that this session's altered messages have in memory."""
        self.blobs: set[str] = set()
        self._session_id = session_id
        self._ids = {record.id for record in records}
        self._all_ids = self._ids.union(followers)
        self._copies = copies(records)
        self._words = {word for record in records for word in _words(record.text)} - PLAIN
        self._seen = self._seen_this_turn = False

    def __call__(self, event: ev.Event) -> ev.Event:
        match event:
            case ev.Accepted(message=message):
                text = f"/forget {FORGOTTEN}" if event.command == "forget" else self._said(event, message.text)
                self._words -= set() if text != message.text else _words(text)  # Said again, so no secret.
                if text == FORGOTTEN:
                    self.blobs.update(image.blob for image in message.images)
                    message = replace(message, images=())
                return replace(event, message=replace(message, text=text, quoted=without(message.quoted, self._copies)))
            case ev.ContextAttached():
                kept = tuple(each for each in event.recalled if each.id not in self._all_ids)
                self._see(len(kept) < len(event.recalled))
                return replace(event, recalled=kept)
            case ev.ModelReplied(message=message):
                calls = tuple(replace(call, arguments=self._echo(call.arguments)) for call in message.calls)
                text = self._echo(message.text)
                return replace(event, message=AssistantMessage(text, calls, None if self._seen else message.reasoning))
            case ev.ToolStarted() | ev.ApprovalAsked():
                return replace(event, arguments=self._echo(event.arguments))
            case ev.ToolFinished():
                lines = event.text.split("\n")
                kept_lines = [line for line in lines if not any(f", id {each}] " in line for each in self._all_ids)]
                self._see(len(kept_lines) < len(lines))
                return replace(event, text=self._echo("\n".join(kept_lines)) or FORGOTTEN)
            case ev.ReplyQueued():
                return replace(event, text=self._said(event, event.text))
            case ev.Summary() if self._seen:  # It may hold the fact in any words. Memory has the rest.
                return replace(event, text="")
            case ev.TurnEnded():
                self._seen_this_turn = False
        return event

    def _said(self, event: ev.Event, text: str) -> str:
        own_id = record_id(self._session_id, event.seq)
        if own_id in self._ids:
            self._see(True)
            return FORGOTTEN
        cleaned = self._echo(text) if isinstance(event, ev.ReplyQueued) else without(text, self._copies)
        if cleaned != text:
            self._see(True)
            self.changed.add(own_id)
        return cleaned

    def _echo(self, text: str) -> str:
        """Mask the forgotten words in what the agent wrote in the turn that saw them, or plainly repeated later."""
        cleaned = without(text, self._copies)
        self._see(cleaned != text)
        shared = _words(cleaned) & self._words if self._seen else set()
        plainly = 2 * len(shared) >= len(self._words) or not all(word.isalpha() for word in shared)
        if shared and (self._seen_this_turn or plainly):
            return WORD.sub(lambda word: FORGOTTEN if word[0].lower() in shared else word[0], cleaned)
        return cleaned

    def _see(self, seen: bool) -> None:
        if seen:
            self._seen = self._seen_this_turn = True


def _words(text: str) -> set[str]:
    return set(WORD.findall(text.lower()))
