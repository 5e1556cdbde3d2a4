"""Runs the calls of one model reply: each past the policy, and no effect twice."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from symbiote.agent.session.history import UNKNOWN
from symbiote.agent.session.session import Session
from symbiote.agent.session.slices import Slices
from symbiote.agent.session.turn import Turn
from symbiote.agent.turn.agent_registry import AgentRegistry
from symbiote.agent.turn.folding import fold
from symbiote.agent.turn.standing import Standings
from symbiote.core.agents import Call
from symbiote.core.erasure import Erasure, Forgetting
from symbiote.core.errors import StorageError, SymbioteError
from symbiote.core.events import ApprovalAsked, ToolFinished, ToolStarted
from symbiote.core.memory import record_id
from symbiote.core.messages import ToolCall
from symbiote.core.slices import Change
from symbiote.core.taint import plain_link
from symbiote.core.text import excerpt, shorten, well_formed
from symbiote.core.tools import BoundCall, ToolContext, ToolError, ToolResult
from symbiote.security.checkpoints import Checkpoints
from symbiote.security.describe import description, source
from symbiote.security.file_taint import FileTaint
from symbiote.security.policy import Policy, Verdict
from symbiote.security.workspace import Workspace
from symbiote.tools.registry import Toolbox

log = logging.getLogger(__name__)

LONGEST_RESULT = 20_000
KEPT_SECONDS = 86400
SIDE_BY_SIDE = 8
WAS_FORGOTTEN = "The owner had this call forgotten. Do not make it again."
REFUSALS = {
    "denied": "The owner denied this call. Do not try to get round that.",
    "expired": "The owner did not approve this call in time, so it was not run.",
    "withdrawn": "Not run: it needed approval, and a new message came first.",
}


@dataclass
class _Nest:
    """What the calls made from inside a running call have seen."""

    session: Session
    turn: Turn
    count: int = 0
    untrusted: bool = False
    links: set[str] = field(default_factory=set)


@dataclass
class ToolExecutor:
    agents: AgentRegistry
    slices: Slices
    policy: Policy
    workspace: Workspace
    labels: FileTaint
    services: Mapping[type, Any]
    ask_owner: Callable[[Session, ApprovalAsked], None]
    _nests: dict[str, "_Nest"] = field(default_factory=dict)
    _standings: Standings = field(default_factory=Standings)
    _next_tidy: float = 0

    async def run(self, session: Session, turn: Turn) -> None:
        """Run the next call, or the next few side by side if none of them has an effect; or hold it for approval."""
        batch: list[Verdict] = []
        for call in session.state.history.open_calls[:SIDE_BY_SIDE]:
            try:
                verdict = await self._vet(session, turn, call)
            except ToolError as error:
                self._finish(session, call.id, call.name, _labelled(ToolResult(str(error), failed=True), turn))
                continue
            alone = verdict.call.tool.traits.effect != "none"
            held = bool(verdict.concerns) and turn.decisions.get(call.id) != "approved"
            if batch and (alone or held):
                break
            if held:
                return self._hold(session, verdict)
            self._standings.grant(session, turn, verdict)
            batch.append(verdict)
            if alone:
                break
        async with asyncio.TaskGroup() as group:
            for verdict in batch:
                group.create_task(self._run(session, turn, verdict))
        return None

    async def call(self, outer: ToolContext, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        nest = self._nests[outer.call_id]
        session, turn = nest.session, nest.turn
        nest.count += 1
        call = ToolCall(name, json.dumps(arguments), f"{outer.call_id}.{nest.count}")
        context = replace(
            self._context(session, turn, call),
            tainted=outer.tainted or nest.untrusted,
            from_code=True,
            read_private=outer.read_private or turn.read_private,
        )
        try:
            bound = outer.use(Toolbox).bind(call, outer.sender)
            if bound.tool.name == "execute_code":
                raise ToolError("Code cannot call execute_code.")
            standing = self._standings.of(session, turn, nest.links.union(session.state.history.links))
            verdict = await self.policy.judge(bound, context, standing)
            if verdict.concerns:
                reason = verdict.concerns[0].reason
                raise ToolError(f"This needs approval, because {reason}. Call it directly, not from code.")
        except ToolError as error:
            session.record(ToolFinished(call.id, name, str(error), failed=True))
            return ToolResult(str(error), failed=True)
        self._standings.grant(session, turn, verdict)
        async with self._performing(session, turn, bound, verdict.context) as (result, changes):
            nest.untrusted |= bool(result.untrusted)
            nest.links.update(map(plain_link, result.links))
            text = session.journal.redact(well_formed(result.text))
            finished = ToolFinished(call.id, bound.tool.name, shorten(text, 500), result.failed, state=changes)
            session.record(_traced(finished, result, verdict))
        return replace(result, text=text, private=result.private or verdict.private)

    async def _vet(self, session: Session, turn: Turn, call: ToolCall) -> Verdict:
        state, decision = session.state, turn.decisions.get(call.id)
        if decision in REFUSALS:
            raise ToolError(REFUSALS[decision])
        _check_not_forgotten(session, call.id)
        bound = self.agents.of(session).toolbox.bind(call, turn.opener.sender)
        if call.id in state.history.started and not bound.tool.traits.replay:
            raise ToolError(UNKNOWN)
        standing = self._standings.of(session, turn, state.history.links.keys())
        verdict = await self.policy.judge(bound, self._context(session, turn, call), standing)
        _check_not_forgotten(session, call.id)
        if verdict.reach.in_owners_name and decision == "approved":
            redact = session.journal.redact
            if redact(verdict.reach.does) != redact(turn.described.get(call.id, "")):
                raise ToolError("Not run: a file has changed since the owner was asked. Call it again to ask anew.")
        if verdict.concerns and decision != "approved" and state.unshown_messages():
            raise ToolError(REFUSALS["withdrawn"])
        return verdict

    def _context(self, session: Session, turn: Turn, call: ToolCall) -> ToolContext:
        return ToolContext(
            session_id=session.id,
            call_id=call.id,
            sender=turn.opener.sender,
            chat=turn.opener.chat,
            services={**self.services, Toolbox: self.agents.of(session).toolbox},
            tainted=session.state.tainted,
            approved=True,
            read_private=turn.read_private,
        )

    def _hold(self, session: Session, verdict: Verdict) -> None:
        """Ask the owner, unless the model can be asked again without the old taint that is the only cause."""
        concerns, tool = verdict.concerns, verdict.call.tool.name
        if all(each.taint for each in concerns) and fold(session, self.agents.of(session).toolbox):
            return
        question = ApprovalAsked(
            call_id=verdict.context.call_id,
            tool=tool,
            arguments=_arguments(verdict.call),
            reason="; ".join(dict.fromkeys(each.reason for each in concerns)),
            widens=tuple(each.permit for each in concerns) if all(each.permit for each in concerns) else (),
            lasting=tuple(each.permit for each in concerns if each.lasts == "chat"),
            expires=time.time() + self.policy.settings.approval_minutes * 60,
            description=description(tool, verdict.reach),
        )
        self.ask_owner(session, question)

    async def _run(self, session: Session, turn: Turn, verdict: Verdict) -> None:
        bound, call_id = verdict.call, verdict.context.call_id
        self._nests[call_id] = nest = _Nest(session, turn)
        try:
            async with self._performing(session, turn, bound, verdict.context) as (result, changes):
                result = _labelled(replace(result, untrusted=result.untrusted or nest.untrusted), turn)
                self._finish(session, call_id, bound.tool.name, result, changes, verdict)
        finally:
            del self._nests[call_id]

    @asynccontextmanager
    async def _performing(
        self, session: Session, turn: Turn, bound: BoundCall, context: ToolContext
    ) -> AsyncIterator[tuple[ToolResult, tuple[Change, ...]]]:
        """The tool's slices are held until the block has journaled its result. A failed call changes none."""
        agent, specs = self.agents.of(session).definition, bound.tool.traits.slices
        async with AsyncExitStack() as stack:
            try:
                held = await stack.enter_async_context(self.slices.holding(agent, specs, session.id, context.sender))
                result = await self._perform(session, turn, bound, replace(context, state=held.values))
                result = await self._unless_forgotten(session, context, result)
                changes = await self.slices.propose(held, session, {} if result.failed else result.state)
            except StorageError:
                raise
            except SymbioteError as error:
                result, changes = ToolResult(str(error), failed=True), ()
            yield result, changes

    async def _perform(self, session: Session, turn: Turn, bound: BoundCall, context: ToolContext) -> ToolResult:
        tool = bound.tool
        _check_not_forgotten(session, context.call_id)
        session.record(ToolStarted(context.call_id, tool.name, _arguments(bound)))
        if tool.traits.effect != "none" or not tool.traits.replay:
            await session.journal.sync()
        try:
            async with context.use(Checkpoints).around(bound, context, turn.opener):
                result = await self.agents.of(session).definition.around_tool(
                    context, Call(tool.name, bound.arguments), partial(bound.run, context)
                )
        except SymbioteError as error:
            result = ToolResult(str(error), failed=True, untrusted=_untrusted_error(bound, context))
        except Exception as error:
            log.exception("The tool %s failed.", tool.name)
            result = ToolResult(f"{type(error).__name__}: {error}", failed=True)
        return replace(result, untrusted=not tool.traits.trusted) if result.untrusted is None else result

    async def _unless_forgotten(self, session: Session, context: ToolContext, result: ToolResult) -> ToolResult:
        """A call that was under way must not bring the text back, in its result or in what it has saved since."""
        texts = result.text, *result.links, *result.state.values()
        if session.has_forgotten(context.call_id):
            await context.use(Forgetting).erase(Erasure(ids={context.source, record_id(session.id, context.call_id)}))
        elif not any(words.are_in(text) for words in session.unwanted for text in texts):
            return result
        return ToolResult(WAS_FORGOTTEN, untrusted=False)

    def _finish(
        self,
        session: Session,
        call_id: str,
        name: str,
        result: ToolResult,
        changes: tuple[Change, ...] = (),
        verdict: Verdict | None = None,
    ) -> None:
        text, untrusted = session.journal.redact(well_formed(result.text)) or "(no output)", bool(result.untrusted)
        if len(text) > LONGEST_RESULT:
            text = excerpt(text, LONGEST_RESULT, self.keep_whole(session, call_id, text, untrusted))
        finished = ToolFinished(call_id, name, text, result.failed, result.images, untrusted, result.links, changes)
        session.record(_traced(finished, result, verdict) if verdict else finished)

    def keep_whole(self, session: Session, name: str, text: str, untrusted: bool) -> str:
        """Save a text that the model is shown only in part, and say where it is."""
        if not session.private:  # Others cannot read the workspace, nor fill it.
            return "It is too long to show."
        path = f".output/{name}.txt"
        try:
            if untrusted:
                self.labels.mark(path)
            self.workspace.write_bytes(path, text.encode())
        except (SymbioteError, OSError) as error:
            return f"The whole could not be saved: {error}"
        return f"Page through the whole with read: {path}"

    async def tidy(self) -> None:
        """Saved output is for the work at hand. An untrusted file that stayed would taint every later command."""
        folder = self.workspace.root / ".output"
        if time.time() >= self._next_tidy and not folder.is_symlink():
            self._next_tidy = time.time() + 3600
            for path in folder.glob("*.txt"):
                if path.lstat().st_mtime < time.time() - KEPT_SECONDS:
                    path.unlink(missing_ok=True)


def _check_not_forgotten(session: Session, call_id: str) -> None:
    if session.has_forgotten(call_id):
        raise ToolError(WAS_FORGOTTEN)


def _arguments(bound: BoundCall) -> str:
    return json.dumps(bound.arguments, ensure_ascii=False)


def _traced(finished: ToolFinished, result: ToolResult, verdict: Verdict) -> ToolFinished:
    """With what later calls of the turn are judged by."""
    return replace(
        finished,
        untrusted=bool(result.untrusted),
        source=source(verdict.reach) if result.untrusted else "",
        private=result.private or verdict.private,
        followed=verdict.follows,
    )


def _labelled(result: ToolResult, turn: Turn) -> ToolResult:
    """An error may repeat what a tainted request wrote, such as a path, so it is as untrusted as that was.

    Where all the taint is old, the error is folded with its call. A label would count as new taint, and prevent that.
    Anyone else's chat is tainted for good, so a label would add nothing there.
    """
    ours = result.text in (*REFUSALS.values(), UNKNOWN, WAS_FORGOTTEN)
    if result.failed and turn.tainted and turn.opener.audience == "owner" and not ours:
        return replace(result, untrusted=True)
    return result


def _untrusted_error(bound: BoundCall, context: ToolContext) -> bool | None:
    """A missing file or a bad workdir is reported in our own words; a server's refusal may quote the server."""
    reach = bound.tool.reach(bound.arguments, context)
    return False if reach and (reach.reads or reach.command) and not (reach.url or reach.site) else None
