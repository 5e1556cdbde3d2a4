"""A run that has started sub-agents goes on until they have reported, and its last answer is its result."""

from dataclasses import replace
from itertools import takewhile

from symbiote.agent.session.host import SessionHost
from symbiote.agent.session.session import Session
from symbiote.core.events import Accepted, Event, ReplyQueued
from symbiote.security.checkpoints.wording import NOTICE


def events_of(session: Session, run: str) -> list[Event]:
    """What has followed the run's prompt, the newest first."""
    events = session.journal.backwards()
    return list(takewhile(lambda each: not (isinstance(each, Accepted) and each.message.id == run), events))


async def until_idle(agent: SessionHost, session_id: str) -> None:
    """Wait for the session and all below it. A report is unsent until its parent has it, so none slips between."""
    while session := _at_work(agent, session_id):
        with session.watch() as feed:
            while _works(session) and await anext(feed, None) is not None:
                pass


def last_reply(session: Session, run: str) -> ReplyQueued | None:
    """With the files, and the notices of destroyed files, of the answers that it replaces. None if it was stopped."""
    accepted = [each for each in reversed(events_of(session, run)) if isinstance(each, Accepted)]
    ids = [run, *(each.message.id for each in accepted if each.message.job)]
    replies = [reply for each in ids if (reply := session.outcome(each))]
    if not replies or any(each.command == "stop" for each in accepted):
        return None
    # Silence about one report does not take back the answer to another.
    last = next((each for each in reversed(replies[1:]) if each.text), replies[-1])
    lines = [line for each in replies if each is not last for line in each.text.splitlines()]
    merged = replace(
        last,
        text="\n\n".join([last.text, *(line for line in lines if line.startswith(NOTICE))]).strip(),
        files=tuple(file for each in replies for file in each.files),
        untrusted=any(each.untrusted for each in replies),
    )
    merged.seq = last.seq
    return merged


def _at_work(agent: SessionHost, session_id: str) -> Session | None:
    session = agent.session(session_id)
    if _works(session):
        return session
    return next(filter(None, (_at_work(agent, child) for child in session.state.children)), None)


def _works(session: Session) -> bool:
    return bool(session.state.turn or session.state.waiting or session.state.unsent)
