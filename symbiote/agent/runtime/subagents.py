"""Sub-agents. Each is a session like any other, whose replies go to its parent through the outbox."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.session.session import Session
from symbiote.core.channels import ChannelStatus, Outgoing, Undeliverable
from symbiote.core.events import ChildStarted
from symbiote.core.inbound import Inbound, new_id
from symbiote.core.taint import links_in
from symbiote.core.text import shorten
from symbiote.core.tools import ToolContext, ToolError, ToolResult

DEEPEST = 3
LISTED = 20


@dataclass
class SubAgentChannel:
    find_agent: Callable[[], Agent]
    """The agent is built after its channels."""
    most_running: int

    @property
    def agent(self) -> Agent:
        return self.find_agent()

    async def spawn(self, context: ToolContext, task: str, max_steps: int | None) -> str:
        parent, child_id = self.agent.session(context.session_id), f"sub:{context.call_id}"
        assert parent.state.first and parent.state.turn
        lineage = (*parent.state.first.lineage, parent.id)
        opener = parent.state.turn.opener
        if opener.traits.routine and not opener.job:
            raise ToolError("This heartbeat ends with your answer, so a result would come too late. Do this yourself.")
        if len(lineage) > DEEPEST:
            raise ToolError(f"Sub-agents nest {DEEPEST} deep, and you are the last. Do this yourself.")
        if len([each for each in self._busy() if each.id != child_id]) >= self.most_running:
            raise ToolError(f"{self.most_running} sub-agents are running, which is the most. Wait, or do it yourself.")
        # The asker and the chat are the parent's, so the policy gives it the same rights and no more.
        message = Inbound(
            session_id=child_id, id="task", text=task, sender=context.sender, chat=context.chat, run=opener.run
        )
        message = replace(message, source="parent", lineage=lineage, max_steps=max_steps, agent=parent.state.agent)
        if child_id not in parent.state.children:
            parent.record(ChildStarted(child_id))
        await self.agent.accept(_labelled(message, parent, context.tainted))
        return child_id

    def report(self, context: ToolContext, child_id: str | None) -> ToolResult:
        ids = [child_id] if child_id else self.agent.session(context.session_id).state.children[-LISTED:]
        children = [self._child(context, each) for each in ids]
        lines = [_describe(child, 4000 if child_id else 100) for child in children]
        return ToolResult("\n".join(lines) or "No sub-agents.", untrusted=any(each.state.tainted for each in children))

    async def steer(self, context: ToolContext, child_id: str, text: str) -> None:
        first = self._child(context, child_id).state.first
        assert first
        message = replace(first, id=context.call_id, text=text)
        await self.agent.accept(_labelled(message, self.agent.session(context.session_id), context.tainted))

    async def kill(self, context: ToolContext, child_id: str) -> None:
        await self._halt(self._child(context, child_id))

    async def stop(self, session_id: str) -> None:
        """End every sub-agent below this session."""
        for child in list(self.agent.loaded.values()):
            if child.state.first and session_id in child.state.first.lineage:
                await self._halt(child)

    def status(self) -> ChannelStatus:
        return ChannelStatus("connected")

    async def send(self, message: Outgoing) -> str:
        """The outbox's id makes a second attempt harmless."""
        child = self.agent.session(message.chat.id)
        first = child.state.first
        if not (first and first.lineage and self.agent.session(first.lineage[-1]).state.first):
            raise Undeliverable("The sub-agent's parent is gone.")
        result = Inbound(
            session_id=first.lineage[-1],
            id=message.id,
            text=message.text,
            sender=first.sender,
            chat=first.chat,
            source="child",
            origin=child.id,
            job=self.agent.session(first.lineage[-1]).state.job if first.run else None,
            run=first.run,
        )
        if first.run:  # A report to a sub-agent of the run must not cost that one the job's permits.
            result = replace(result, lineage=first.lineage[:-1])
        # The child may have folded what it had read since it wrote this.
        await self.agent.accept(_labelled(result, child, any(each.untrusted for each in child.state.unsent.values())))
        return message.id

    async def _halt(self, child: Session) -> None:
        if child.state.first and not any(each.command == "stop" for each in child.state.waiting.values()):
            await self.agent.accept(replace(child.state.first, id=new_id(), text="/stop"), command="stop")

    def _busy(self) -> list[Session]:
        states = [(each, each.state) for each in self.agent.loaded.values()]
        return [each for each, state in states if state.first and state.first.lineage and (state.turn or state.waiting)]

    def _child(self, context: ToolContext, child_id: str) -> Session:
        if child_id not in self.agent.session(context.session_id).state.children:
            raise ToolError(f"This chat has no sub-agent {shorten(child_id, 40)}. List them with subagent_status.")
        return self.agent.session(child_id)


def _labelled(message: Inbound, writer: Session, tainted: bool = False) -> Inbound:
    """The taint and the hop count go along, and of the links only those that the writer did not compose."""
    links = links_in(message.text) & writer.state.history.links.keys()
    cause = writer.state.turn or writer.state.first
    untrusted = tainted or writer.state.tainted  # A call made from code may have seen more than its session has.
    return replace(message, untrusted=untrusted, links=tuple(sorted(links)), hops=cause.hops if cause else 0)


def _describe(child: Session, length: int) -> str:
    state = child.state
    replies = [each for each in state.outcomes.recent.values() if each]
    if state.turn:
        now = "waiting for approval" if state.turn.held else f"running, after {state.turn.progress.done.total()} calls"
    else:
        now = "queued" if state.waiting else replies[-1].outcome if replies else "gone"
    result = f" Result: {shorten(replies[-1].text, length)}" if now in ("answered", "failed") else ""
    return f"{child.id} [{now}] Task: {shorten(state.first.text if state.first else '', 100)}{result}"
