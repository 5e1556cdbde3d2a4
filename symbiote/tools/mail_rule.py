"""The tool for mail rules."""

from typing import Annotated, Any, Literal

from symbiote.core.mail_rules import MailRules, MailRuleView, Terms
from symbiote.core.text import shorten
from symbiote.core.tools import Reach, ToolContext, ToolError, ToolResult
from symbiote.tools.define import tool


def _reach(ctx: ToolContext, given: dict[str, Any]) -> Reach:
    if ctx.audience != "owner":
        raise ToolError("Mail rules are the owner's, and are managed in a private chat.")
    if given["action"] == "list":
        return Reach(private=True)
    return Reach(private=True, steers="mail rules", does=f"{given['action']} a mail rule")


@tool(replay=True, effect="workspace", reach=_reach, needs="mail")
async def mail_rule(
    ctx: ToolContext,
    action: Literal["create", "list", "delete"] = "create",
    id: str = "",
    prompt: Annotated[str, "What you are to do with each letter"] = "",
    sender: str = "",
    to: str = "",
    subject: str = "",
    words: str = "",
    folder: str = "INBOX",
    anyHour: Annotated[bool, "Also during quiet hours"] = False,
) -> ToolResult:
    """Watch the mailbox: a rule wakes you when a new email matches all its filters, and the owner gets your answer."""
    rules = ctx.use(MailRules)
    if action == "delete":
        await rules.delete(id)
        return ToolResult("Deleted.", untrusted=False)
    if action == "list":
        return _show(rules.all())
    terms = Terms(
        prompt=prompt,
        sender=sender,
        to=to,
        subject=subject,
        words=words,
        folder=folder or "INBOX",
        quiet_hours=not anyHour,
    )
    return _show([await rules.create(terms, ctx.source)])


def _show(rules: list[MailRuleView]) -> ToolResult:
    """A failure may quote the server."""
    lines = [f"{rule.id} [{rule.state}] {rule.filter}: {shorten(rule.prompt, 200)} {rule.detail}" for rule in rules]
    return ToolResult("\n".join(lines) or "No mail rules.", untrusted=any(rule.state == "failing" for rule in rules))
