"""Runs the calls of one model reply, so that no effect happens twice."""

import asyncio
import json
import logging
from collections.abc import Mapping
from typing import Any

from symbiote.agent.history import UNKNOWN
from symbiote.agent.session import Session
from symbiote.core.errors import SymbioteError
from symbiote.core.events import ToolFinished, ToolStarted
from symbiote.core.inbound import Inbound
from symbiote.core.messages import ToolCall
from symbiote.core.text import excerpt, well_formed
from symbiote.core.tools import BoundCall, ToolContext, ToolError, ToolResult
from symbiote.security.workspace import Workspace
from symbiote.tools.registry import Toolbox

log = logging.getLogger(__name__)

LONGEST_RESULT = 20_000
SIDE_BY_SIDE = 8


class Calls:
    def __init__(self, toolbox: Toolbox, workspace: Workspace, services: Mapping[type, Any]) -> None:
        self._toolbox = toolbox
        self._workspace = workspace
        self._services = services

    async def run(self, session: Session, asker: Inbound) -> None:
        """Run the next call, or the next few side by side if none of them has an effect."""
        batch: list[tuple[ToolCall, BoundCall]] = []
        for call in session.state.history.open_calls[:SIDE_BY_SIDE]:
            try:
                bound = self._toolbox.bind(call, asker.sender)
                if call.id in session.state.history.started and not bound.tool.traits.replay:
                    raise ToolError(UNKNOWN)
            except ToolError as error:
                self._finish(session, call, call.name, ToolResult(str(error), failed=True))
                continue
            if bound.tool.traits.effect != "none":
                batch = batch or [(call, bound)]
                break
            batch.append((call, bound))
        async with asyncio.TaskGroup() as group:
            for call, bound in batch:
                group.create_task(self._run(session, asker, call, bound))

    async def _run(self, session: Session, asker: Inbound, call: ToolCall, bound: BoundCall) -> None:
        tool = bound.tool
        session.record(ToolStarted(call.id, tool.name, json.dumps(bound.arguments, ensure_ascii=False)))
        if tool.traits.effect != "none" or not tool.traits.replay:
            await session.journal.sync()
        context = ToolContext(
            session_id=session.id,
            call_id=call.id,
            sender=asker.sender,
            chat=asker.chat,
            services=self._services,
            tainted=session.state.history.tainted,
        )
        try:
            result = await bound.run(context)
        except SymbioteError as error:
            result = ToolResult(str(error), failed=True)
        except Exception as error:
            log.exception("The tool %s failed.", tool.name)
            result = ToolResult(f"{type(error).__name__}: {error}", failed=True)
        self._finish(
            session, call, tool.name, result, not tool.traits.trusted if result.untrusted is None else result.untrusted
        )

    def _finish(self, session: Session, call: ToolCall, name: str, result: ToolResult, untrusted: bool = False) -> None:
        text = session.journal.redact(well_formed(result.text)) or "(no output)"
        if len(text) > LONGEST_RESULT:
            text = excerpt(text, LONGEST_RESULT, keep_whole(self._workspace, call.id, text))
        session.record(ToolFinished(call.id, name, text, result.failed, result.images, untrusted))


def keep_whole(workspace: Workspace, name: str, text: str) -> str:
    """Save a text that the model is shown only in part, and say where it is."""
    path = f".output/{name}.txt"
    try:
        workspace.write_bytes(path, text.encode())
    except (SymbioteError, OSError) as error:
        return f"The whole could not be saved: {error}"
    return f"Page through the whole with read: {path}"
