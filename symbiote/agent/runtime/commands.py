"""Chat commands: what a message can ask of Symbiote itself, with no model."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Literal

from symbiote.agent.session.session import Session
from symbiote.agent.turn.ending import Ending
from symbiote.core.commands import COMMANDS
from symbiote.core.events import Cleared, ReplyQueued
from symbiote.core.inbound import Inbound

STOP_PHRASE = re.compile(
    r"\W{0,9}(please,? )?(stop( it| that)?|cancel( it| that)?|never ?mind)(,? please)?\W{0,9}", re.I
)
FOR_PEERS = ("stop", "new")
COMMAND = re.compile(r"\s*/([a-zA-Z]+)(?:\s+|$)")


@dataclass(frozen=True)
class Command:
    """Its description is in `symbiote.core.commands`."""

    run: Callable[[Session, Inbound, str], Awaitable[str]]
    """Takes the words after the command's name and returns the answer."""
    when: Literal["beside", "after", "instead"] = "beside"
    """How it stands to a running turn."""


class Commands:
    def __init__(
        self,
        more: Mapping[str, Command],
        on_stop: Sequence[Callable[[str], Awaitable[None]]],
        answer: Callable[[Session, Inbound], str],
        ending: Ending,
        stop_runs: Callable[[Inbound], Awaitable[None]],
    ) -> None:
        self._stop_runs = stop_runs
        self._ending = ending
        self._answer = answer
        """The command that a plain yes or no stands for, if it answers a question."""
        own = {
            "new": Command(self._new, "instead"),
            "stop": Command(self._stop, "instead"),
            "help": Command(self._help),
        }
        self.table = MappingProxyType({**own, **more})
        self.on_stop = tuple(on_stop)
        """Each ends whatever else it runs for the session with that id."""

    def recognise(self, session: Session, message: Inbound) -> str:
        """The command's name, or nothing if the message is for the model."""
        match = COMMAND.match(message.text)
        # Another agent may have been fooled, so whatever its role, it cannot approve, forget or look inside.
        if match and match[1].lower() in (FOR_PEERS if message.chat_traits.peer else self.table):
            return match[1].lower()
        if name := self._answer(session, message):
            return name
        working = session.state.turn or session.state.waiting
        return "stop" if working and STOP_PHRASE.fullmatch(message.text.strip()) else ""

    def halts(self, session: Session, message: Inbound, name: str) -> bool:
        """Whether the command ends the turn. In a group, one guest cannot end another's."""
        turn = session.state.turn
        return self.table[name].when == "instead" and (not turn or turn.takes(message))

    async def run(self, session: Session, message: Inbound, name: str) -> None:
        answer = await self.table[name].run(session, message, COMMAND.sub("", message.text, count=1).strip())
        if message.id in session.state.waiting:
            session.record(ReplyQueued(answer * message.by_person, message.chat, (message.id,)))

    async def _stop(self, session: Session, message: Inbound, _: str) -> str:
        await self._stop_runs(message)
        await self._halt(session, message, (message.id,))
        return "Stopped all that was running in the background, if anything was."

    async def _new(self, session: Session, message: Inbound, _: str) -> str:
        if message.chat.shared and not message.sender.is_owner:
            return "In a group, only my owner can start afresh."
        await self._halt(session, message, ())
        session.record(Cleared())
        return "Started a new conversation."

    async def _halt(self, session: Session, message: Inbound, also: tuple[str, ...]) -> None:
        """Stop the turn, and the sender's messages that were waiting when this one came."""
        for stop in self.on_stop:
            await stop(session.id)
        seq = session.state.waiting[message.id].seq
        earlier = [each.message for each in session.state.waiting.values() if each.seq < seq and not each.beside]
        dropped = tuple(each.id for each in earlier if each.sender == message.sender)
        if session.state.turn and not session.state.turn.replied:
            await self._ending.end(session, "Stopped.", "stopped", also=dropped + also)
        elif dropped:
            session.record(session.reply(message, "Stopped.", dropped + also, "stopped"))

    async def _help(self, session: Session, message: Inbound, _: str) -> str:
        return "\n".join(f"- /{name}: {COMMANDS[name]}" for name in self.table)
