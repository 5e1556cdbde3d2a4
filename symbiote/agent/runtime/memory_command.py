"""The chat command /memory."""

import asyncio
import time

from symbiote.agent.session.session import Session
from symbiote.core.erasure import Words
from symbiote.core.errors import Forbidden
from symbiote.core.events import ReplyQueued
from symbiote.core.facts import Fact, Facts
from symbiote.core.inbound import Inbound
from symbiote.core.memory import age

MOST_LISTED = 20
HOW = "Change one with `/memory correct ID NEW WORDS` or `/memory remove ID`."
ORIGINS = {
    "chat": "said in {}",
    "import": "imported from {}",
    "remember": "noted by me in {}",
    "correction": "corrected",
    "reflection": "said more than once",
}


async def memory_command(facts: Facts, session: Session, message: Inbound, words: str) -> str:
    if session.state.agent:  # Its token may be one that reaches nothing but this agent.
        raise Forbidden("Send /memory in a chat with the main agent.")
    verb, *rest = words.split(maxsplit=2) or [""]
    if verb.lower() not in ("correct", "remove"):
        return await _list(facts, session, message, Words(words))
    if message.chat.shared and not message.sender.is_owner:
        raise Forbidden("In a group, only my owner can change what I know.")
    match verb.lower(), rest:
        case "correct", [fact_id, text]:
            return f"Corrected. Its id is now `{(await facts.correct(fact_id, message.audience, text)).id}`."
        case "remove", [fact_id]:
            await facts.remove(fact_id, message.audience)
            return "Removed. The message that it came from stays; `/forget WORDS` erases that too."
    return HOW


async def _list(facts: Facts, session: Session, message: Inbound, words: Words) -> str:
    profile = await facts.profile(message.audience)
    known = {each.id: each for each in (*profile, *await facts.current(message.audience))}
    found = await asyncio.to_thread(list, (each for each in known.values() if not words or words.are_in(each.text)))
    if not found:
        return "No fact holds those words." if words else "I know no lasting facts here yet."
    shown = found[:MOST_LISTED]
    lines = [_line(each) for each in shown]
    if len(found) > len(shown):
        lines.append(f"And {len(found) - len(shown)} more. `/memory WORDS` shows those that hold the words.")
    answer = "\n".join([*lines, "", HOW])
    # With the ids, this copy is forgotten along with any of the facts.
    session.record(ReplyQueued(answer, message.chat, (message.id,), lists=tuple(each.id for each in shown)))
    return answer


def _line(fact: Fact) -> str:
    origin = ORIGINS[fact.origin].format(_code(fact.conversation) if fact.conversation else "a chat")
    who = f" by {_code(fact.speaker)}" if fact.speaker else ""
    return f"- {_code(fact.text)} ({origin}{who}, {age(fact.at, time.time())}, id `{fact.id}`)"


def _code(text: str) -> str:
    """So that no chat service takes a link or a mention in it for its own."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
