"""How a message or a result enters the model's history, with its label."""

from dataclasses import replace

from symbiote.agent.session.history import History
from symbiote.agent.session.rendering import as_last_result, as_memories, as_said, source_of
from symbiote.agent.session.turn import Turn
from symbiote.core import events as ev
from symbiote.core.memory import record_id
from symbiote.core.messages import ToolMessage, UserMessage
from symbiote.core.taint import fenced, links_in, plain_link


def show_message(
    history: History,
    turn: Turn,
    accepted: ev.Accepted,
    event: ev.ContextAttached,
    newest: bool,
    last: ev.ReplyQueued | None,
) -> None:
    """An outsider's message, or a forward, is this turn's own material. A memory, quote or last result is older."""
    message = accepted.message
    turn.messages.append(message)
    note, recalled = (f"{event.note}\n", event.recalled) if newest else ("", ())
    outsider = message.untrusted or not message.sender.is_owner
    source = source_of(message) if outsider else ""
    if message.input:
        outsider, source = True, message.input_source or "a job's input"
    if message.earlier:
        history.add(UserMessage(message.earlier, untrusted=outsider, source=source), accepted.seq)
    history.add_links(message.links)
    if not message.untrusted and (message.sender.is_owner or not message.chat.shared):
        history.add_links(links_in(message.text))
    holder = history.holder(message.quoted) if message.quoted else None
    forwarded = bool(message.quoted) and not holder  # Or a link's preview.
    own = message
    if forwarded or (holder and holder.untrusted):
        source, own = source or "a quoted message", replace(message, quoted="")
    if outsider or forwarded:
        turn.sources.append(source)
    if any(each.untrusted for each in recalled):
        source = source or "a recalled memory"
    before = trusted_before = as_last_result(last) if last and message.job and message.traits.routine else ""
    if before and last and last.untrusted:
        source, trusted_before = source or "this task's last result", ""
    shown = UserMessage(
        f"{note}{as_memories(recalled)}{before}{as_said(message)}", message.images, bool(source), source
    )
    if source and not outsider:
        trusted = as_memories(each for each in recalled if not each.untrusted)
        shown = replace(shown, own=f"{note}{trusted}{trusted_before}{as_said(own)}")
    history.add(shown, event.seq)
    history.known[record_id(message.session_id, accepted.seq)] = event.seq


def show_result(history: History, turn: Turn | None, event: ev.ToolFinished) -> None:
    """A call that was made from code counts for the turn, though the model sees only the outer result."""
    text, images, private, untrusted = event.text, event.images, event.private, event.untrusted
    sources: tuple[str, ...] = (event.source or event.tool,)
    if reopened := history.reopened.get(event.call_id):
        text, images, private, untrusted = reopened.text, reopened.images, reopened.private, True
        sources = reopened.sources or sources
    if turn:
        turn.read_private |= private
        turn.followed += event.followed
        if untrusted:
            turn.sources += sources
    if event.call_id in history.calls:
        text, source = (fenced(text, event.tool), sources[0]) if untrusted else (text, "")
        history.add_links(map(plain_link, event.links))
        result = ToolMessage(event.call_id, event.tool, text, event.failed, images, untrusted, source, private)
        if turn:
            turn.progress.note(history.calls[event.call_id], result, history.marks[-1])
        history.finish(result)
