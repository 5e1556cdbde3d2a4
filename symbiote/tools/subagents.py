"""Tools that hand work to sub-agents."""

from typing import Annotated, Literal

from pydantic import Field

from symbiote.core.tools import Reach, SubAgents, ToolContext, ToolError, ToolResult
from symbiote.tools.define import tool


@tool(replay=True, effect="workspace", trusted=True, reach=Reach())
async def spawn(
    ctx: ToolContext,
    task: Annotated[str, Field(min_length=1), "All that it needs to know; it sees nothing of this chat"],
    maxIterations: Annotated[int | None, Field(ge=1), "The most steps that it may take"] = None,
) -> str:
    """Start a sub-agent on a task in the background. Its result comes to you later as a message, so do not wait."""
    return f"Started {await ctx.use(SubAgents).spawn(ctx, task, maxIterations)}."


@tool(replay=True, effect="workspace", trusted=True, reach=Reach())
async def subagent_status(
    ctx: ToolContext,
    sessionId: str | None = None,
    action: Literal["list", "check", "status", "steer", "kill"] = "check",
    message: Annotated[str, "What to tell it, with steer"] = "",
) -> ToolResult | str:
    """List this chat's sub-agents, or check, steer or kill one."""
    children = ctx.use(SubAgents)
    if action not in ("steer", "kill"):
        return children.report(ctx, None if action == "list" else sessionId)
    if not sessionId or not (message or action == "kill"):
        raise ToolError("kill needs sessionId; steer needs sessionId and message.")
    await (children.kill(ctx, sessionId) if action == "kill" else children.steer(ctx, sessionId, message))
    return "Killed." if action == "kill" else "Told."
