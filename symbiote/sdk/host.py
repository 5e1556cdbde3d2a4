"""Symbiote inside your own program."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, aclosing
from functools import partial
from pathlib import Path
from typing import Any, Self

from symbiote.agent.runtime.approvals import Approval, Approvals
from symbiote.agent.session.session_ids import main_id
from symbiote.agent.turn.agent_registry import AgentRegistry
from symbiote.channels.http import chat_of
from symbiote.config.home import Home
from symbiote.config.load import load
from symbiote.core import events as ev
from symbiote.core.agents import Definition
from symbiote.core.errors import Invalid, NotFound, SymbioteError
from symbiote.core.inbound import Inbound, new_id
from symbiote.core.models import Models
from symbiote.core.people import OWNER
from symbiote.daemon.app import Daemon
from symbiote.daemon.instance import Launch, claim, record
from symbiote.daemon.process import furnish
from symbiote.daemon.standby import deposed, take_storage
from symbiote.sdk.turn import Answer, AnswerFile, Turn, TurnEvent, TurnFailed, TurnStarter
from symbiote.security.people import People
from symbiote.storage import open_storage


class Host(TurnStarter):
    """Runs agents for as long as its `async with` lasts. What is unfinished then resumes at the next one.

    `settings` are laid over the home's symbiote.json, and `model` stands in for the provider chain. With `listen`, it
    also serves the API and the console.
    """

    def __init__(
        self,
        *agents: Definition,
        home: str | os.PathLike[str] = ".symbiote-app",
        settings: Mapping[str, Any] | None = None,
        model: Models | None = None,
        listen: bool = False,
    ) -> None:
        self._agents, self._model, self._listen = agents, model, listen
        self._home, self._settings = Home(Path(home).expanduser().resolve()), json.loads(json.dumps(settings or {}))
        self._stops = AsyncExitStack()
        self._running: Daemon | None = None
        self._deposed: SymbioteError | None = None

    async def __aenter__(self) -> Self:
        self._deposed = None
        async with AsyncExitStack() as stack:
            self._home.create()
            stack.enter_context(claim(self._home, Launch()))
            furnish(self._home)
            config = load(self._home, over=self._settings)
            stack.push_async_callback(open_storage(config).close)
            await take_storage(config)
            daemon = Daemon(config, self._model, agents=self._agents)
            await daemon.start(listen=self._listen)
            stack.push_async_callback(daemon.stop)
            watching = asyncio.create_task(self._stop_once_deposed(daemon))
            stack.push_async_callback(asyncio.wait, [watching])
            stack.callback(lambda: self._deposed or watching.cancel())
            record(self._home, Launch(), daemon.url or None)
            self._running, self._stops = daemon, stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._running = None
        await self._stops.aclose()

    async def _stop_once_deposed(self, daemon: Daemon) -> None:
        self._deposed = await deposed(daemon.config)
        await daemon.stop()

    @property
    def url(self) -> str:
        return self._daemon.url

    @property
    def token(self) -> str:
        """The owner's."""
        return self._daemon.config.token

    async def start(
        self,
        text: str,
        *,
        agent: str | None = None,
        user: str | None = None,
        session: str | None = None,
        message_id: str | None = None,
    ) -> Turn:
        """Returns once the message is on disk. `agent` is by default the first, and `user` the owner.

        If the session has the same text still unanswered, as after a crash, this is that turn and no new one.
        """
        if not text.strip():
            raise Invalid("The text is empty.")
        door = self._daemon.agent
        sender = OWNER if user is None else self._daemon.services.use(People).guest_named(user)
        name = self._daemon.services.use(AgentRegistry).known(self._default if agent is None else agent)
        state = (await door.load(session := session or main_id(door.sessions, sender, name))).state
        open_ = [each.message for each in state.waiting.values()] + (state.turn.messages if state.turn else [])
        same = (each.id for each in open_ if each.by_person and each.text == door.sessions.redact(text))
        message_id = message_id or next(same, None) or new_id()
        message = Inbound(
            session_id=session,
            id=message_id,
            text=text,
            sender=sender,
            chat=chat_of(session),
            agent=name,
            unattended=True,
        )
        await door.accept(message)
        return self.resume(session, message_id)

    def resume(self, session: str, message_id: str) -> Turn:
        """The turn of an earlier message, finished or not."""
        if message_id not in self._daemon.agent.session(session).state.outcomes:
            raise NotFound(f"The session {session} has no message {message_id}.")
        return Turn(session, message_id, partial(self._follow, session, message_id))

    def approvals(self) -> list[Approval]:
        """The calls that wait for you."""
        return self._daemon.services.use(Approvals).pending()

    async def decide(self, approval_id: str, approve: bool) -> None:
        """The held turn goes on; await it again for its answer."""
        await self._daemon.services.use(Approvals).decide(approval_id, approve)

    @property
    def _default(self) -> str:
        return self._agents[0].name if self._agents else ""

    @property
    def _daemon(self) -> Daemon:
        if self._deposed:
            raise self._deposed
        if not self._running:
            raise SymbioteError("The Host is not running. Use it inside `async with`.")
        return self._running

    async def _follow(self, session: str, message_id: str) -> AsyncIterator[TurnEvent]:
        shown = ""
        async with aclosing(self._daemon.agent.follow(session, message_id)) as feed:
            async for item in feed:
                match item:
                    case ev.Delta(text=text) if text:
                        shown += text
                        yield item
                    case ev.Reset() if shown:
                        shown = ""
                        yield item
                    case ev.ToolStarted() | ev.ToolFinished():
                        yield item
                    case ev.ReplyQueued(outcome=outcome):
                        if outcome == "failed" or outcome == "refused":
                            raise TurnFailed(item.text)
                        if item.text and not shown:
                            yield ev.Delta(item.text)
                        read = self._daemon.agent.sessions.read_file
                        files = (AnswerFile(it.name, it.mime, it.size, partial(read, it)) for it in item.files)
                        yield Answer(item.text, outcome, tuple(files))
