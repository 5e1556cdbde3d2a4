"""The tool for reminders and tasks."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Literal

from symbiote.core.errors import NotFound
from symbiote.core.schedule import Asker, Plan, Scheduler, TaskView, When
from symbiote.core.task_templates import BRIEFING, from_template
from symbiote.core.text import shorten
from symbiote.core.tools import Reach, ToolContext, ToolError, ToolResult
from symbiote.tools.define import tool
from symbiote.tools.registry import Toolbox

LISTED = 50


def _reach(ctx: ToolContext, given: dict[str, Any]) -> Reach:
    prompts = bool(given["prompt"]) or given["action"] == "briefing"
    if prompts and not ctx.use(Toolbox).may_prompt(ctx.sender):  # The owner is not asked about what would be refused.
        raise ToolError("A guest can set plain reminders only: give text.")
    action, task = given["action"], None
    if action not in ("create", "briefing", "list"):
        with suppress(NotFound):
            task = ctx.use(Scheduler).get(Asker(ctx.sender, ctx.audience), given["id"])
    does = f'{action} the task "{shorten(task.text or task.prompt or "", 80)}"' if task else "set a task for myself"
    if prompts or (task and task.prompt):
        return Reach(steers="tasks that prompt the agent", does=does)
    # The chat of a guest or a group is never clean, and reaches only its own reminders.
    return Reach(steers="reminders", does=does) if task and ctx.audience == "owner" else Reach(public=True)


@tool(replay=True, effect="workspace", trusted=True, reach=_reach)
async def schedule(
    ctx: ToolContext,
    action: Literal["create", "list", "update", "pause", "resume", "run", "delete", "briefing"] = "create",
    id: str = "",
    text: Annotated[str | None, "A reminder, sent as written"] = None,
    prompt: Annotated[str | None, "Or: work to do then, without this chat"] = None,
    at: Annotated[str | None, "Once: local YYYY-MM-DDTHH:MM"] = None,
    inMinutes: float | None = None,
    time: Annotated[str | None, "Daily HH:MM; narrow with days, dayOfMonth or everyDays"] = None,
    days: list[str] | None = None,
    dayOfMonth: int | None = None,
    everyDays: int | None = None,
    everyMinutes: int | None = None,
    cron: str | None = None,
    timezone: str | None = None,
) -> ToolResult | str:
    """Reminders and scheduled tasks, delivered to this chat. briefing: the day's calendar and mail each morning."""
    tasks, asker = ctx.use(Scheduler), Asker(ctx.sender, ctx.audience, ctx.session_id)
    when = When(  # Some models fill in every parameter, with an empty value for those that they do not mean.
        at=at or None,
        in_minutes=inMinutes or None,
        cron=cron or None,
        time=time or None,
        days=tuple(days) if days else None,
        day_of_month=dayOfMonth or None,
        every_days=everyDays or None,
        every_minutes=everyMinutes or None,
        timezone=timezone or None,
    )
    paused = {"pause": True, "resume": False}.get(action)
    plan = Plan(
        text=text or None, prompt=prompt or None, when=when, paused=paused, untrusted=ctx.tainted, source=ctx.source
    )
    if action == "list":
        return _show(tasks.all(asker))
    if action == "briefing":
        plan = from_template(BRIEFING, replace(plan, text=None))
    if action in ("create", "briefing"):
        made = await tasks.create(ctx.sender, ctx.session_id, plan, ctx.call_id)
        return f"Set {made.id}, {made.schedule}. Next run: {made.next_run}."
    if not id:
        raise ToolError(f"{action} needs the task's id. Find it with list.")
    if action == "delete":
        await tasks.delete(asker, id)
        return "Deleted."
    return _show([await (tasks.run_now(asker, id, ctx.call_id) if action == "run" else tasks.change(asker, id, plan))])


def _show(tasks: list[TaskView]) -> ToolResult:
    lines = []
    for task in tasks[:LISTED]:
        last = f" Last run: {task.runs[0].outcome}." if task.runs else ""
        words = f"{'Text' if task.text else 'Prompt'}: {shorten(task.text or task.prompt or '', 200)}"
        lines.append(f"{task.id} [{task.state}] {task.schedule}. Next run: {task.next_run or 'none'}.{last} {words}")
    lines += [f"And {len(tasks) - LISTED} more."] * (len(tasks) > LISTED)
    return ToolResult("\n".join(lines) or "No tasks.", untrusted=any(task.untrusted for task in tasks[:LISTED]))
