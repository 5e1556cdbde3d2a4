"""The chat command /forget."""

import asyncio
import re
from dataclasses import dataclass, replace
from itertools import islice

from symbiote.agent.erasure.forget import Forgetter, distinct
from symbiote.agent.erasure.parts import part_id
from symbiote.agent.session.session import Session
from symbiote.core.erasure import STAYS, Erasure, Forgotten, Item, Words
from symbiote.core.errors import Forbidden, Invalid
from symbiote.core.events import Accepted, ReplyQueued
from symbiote.core.inbound import Inbound
from symbiote.core.memory import FORGOTTEN

MOST_UNASKED = 5
LOOK_BACK = 200  # events in which the list that "yes" answers is sought
ALL = re.compile(r"all(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
YES = re.compile(r"yes((?:[\s,]+\d{1,3})*)", re.IGNORECASE)
ASK = "Shall I forget these too? Send `/forget yes` for all that are listed, or `/forget yes 1 3` for some."


@dataclass
class ForgetCommand:
    forgetter: Forgetter

    async def __call__(self, session: Session, message: Inbound, words: str) -> str:
        if message.chat.shared and not message.sender.is_owner:
            raise Forbidden("In a group, only my owner can make me forget.")
        if words == FORGOTTEN:  # This very command, cleaned just before a crash.
            await self.forgetter.erase(Erasure(ids=set()))  # It waits for the work that is left.
            return f"Forgotten. {STAYS}"
        audience, own = message.audience, part_id(session.id, session.state.waiting[message.id].seq)
        if every := ALL.fullmatch(words):
            result = await self.forgetter.forget_all(Words(every[1] or ""), audience, [own])
        elif yes := YES.fullmatch(words):
            result = await self._confirmed(session, audience, [int(each) for each in re.findall(r"\d+", yes[1])])
        elif words:
            named = await self._named(Words(words), audience)
            if len(named) > MOST_UNASKED:
                await self.forgetter.erase(Erasure(ids={own}))
                return f"{len(named)} memories hold those words. Add more words, or send /forget all WORDS."
            result = await self.forgetter.forget(named, audience, Words(words), [own])
        else:
            last = await self.forgetter.lookup(await asyncio.to_thread(_last_message, session, message))
            result = await self.forgetter.forget(last, audience)
        answer = _answer(result)
        if result.alike:
            session.record(ReplyQueued(answer, message.chat, (message.id,), lists=tuple(it.id for it in result.alike)))
        return answer

    async def _named(self, words: Words, audience: str) -> list[Item]:
        """What people said and what was noted. The agent's replies count only where nothing else holds the words."""
        found = await self.forgetter.find(
            audience, lambda item: item.audience == audience and words.are_in(item.text), words.may_be_in
        )
        items = distinct(found)
        return [it for it in items if it.kind in ("message", "note")] or [it for it in items if it.kind == "reply"]

    async def _confirmed(self, session: Session, audience: str, numbers: list[int]) -> Forgotten:
        recent = islice(session.journal.backwards(), LOOK_BACK)
        listed = next((each.lists for each in recent if isinstance(each, ReplyQueued) and ASK in each.text), ())
        if not listed:
            raise Invalid("No list is waiting for an answer. Send /forget WORDS first.")
        if any(not 1 <= number <= len(listed) for number in numbers):
            raise Invalid(f"The list goes from 1 to {len(listed)}. Nothing was forgotten.")
        chosen = {listed[number - 1] for number in numbers} or set(listed)
        result = await self.forgetter.forget(await self.forgetter.lookup(chosen), audience)
        rest = {item.id: item for item in await self.forgetter.lookup(listed)}
        return replace(result, alike=[rest[each] for each in listed if each in rest], more=0)


def _last_message(session: Session, command: Inbound) -> list[str]:
    for event in session.journal.backwards():
        if isinstance(event, Accepted) and not event.command and event.seq < session.state.waiting[command.id].seq:
            message = event.message
            if message.traits.own_words and message.sender == command.sender and message.text != FORGOTTEN:
                return [part_id(session.id, event.seq)]
    return []


def _answer(result: Forgotten) -> str:
    if not (result.count or result.alike):
        return "I found nothing like that."
    paragraphs = [f"{result.summary} {STAYS}" if result.count else "I have forgotten nothing yet."]
    if result.alike:
        # As code, so that no chat service takes a link or a mention in it for its own.
        lines = [f"{n}. {it.kind}: `{it.shown.replace('`', chr(39))}`" for n, it in enumerate(result.alike, 1)]
        if result.more:
            lines.append(f"And {result.more} more. `/forget all WORDS` takes everything that holds the words.")
        paragraphs += ["These hold some of the same words, and stay:", "\n".join(lines), ASK]
    return "\n\n".join(paragraphs)
