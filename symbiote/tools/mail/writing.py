"""Tools that draft and send letters."""

import asyncio
import hashlib
import importlib
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field

from symbiote.core.channels import LARGEST_FILE
from symbiote.core.tools import Reach, ToolContext, ToolError, ToolResult
from symbiote.mail.account import Account
from symbiote.mail.compose import Composed, addresses, compose, one_line
from symbiote.mail.errors import MailError
from symbiote.mail.selection import LetterId
from symbiote.security.workspace import Workspace
from symbiote.tools.define import tool
from symbiote.tools.messaging import load_file

People = Annotated[str | list[str], "Addresses, with commas between them"]
Subject = Annotated[str, Field(max_length=500)]
Body = Annotated[str, Field(max_length=30_000), "Plain text"]
ReplyTo = Annotated[str, "The id of the letter that this answers, to keep its thread"]
Files = Annotated[list[str] | None, Field(max_length=10), "Workspace files"]


def _files(ctx: ToolContext, paths: list[str] | None) -> list[str]:
    """Each with a mark that changes when the file does, so that an approval does not pass to other content."""
    workspace, described = ctx.use(Workspace), []
    for given in paths or ():
        path = workspace.locate(given, ctx.chat)
        if not ctx.sender.is_owner and (workspace.is_private(path) or workspace.in_other_group(path, ctx.chat)):
            raise ToolError("That file is not yours to send.")
        try:
            stat = workspace.resolve(path).stat()
        except OSError as error:
            raise ToolError(f"{given} cannot be attached: {error.strerror}.") from None
        version = hashlib.sha256(f"{stat.st_ino} {stat.st_mtime_ns} {stat.st_ctime_ns}".encode()).hexdigest()[:8]
        described.append(f"{path} ({stat.st_size:,} bytes, version {version})")
    return described


def _drafts(ctx: ToolContext, given: dict[str, Any]) -> Reach:
    _files(ctx, given["attachments"])
    return Reach(private=True, does="save a draft in your mailbox")


def _sends(ctx: ToolContext, given: dict[str, Any]) -> Reach:
    """What could never be sent is refused before the owner is asked."""
    try:
        to, cc = addresses(given["to"]), addresses(given["cc"])
        one_line("subject", given["subject"])
        if given["replyTo"]:
            LetterId.parse(given["replyTo"])
    except MailError as error:
        raise ToolError(str(error)) from None
    if not to:
        raise ToolError("Name a recipient in `to`.")
    does = f"send an email to {', '.join(each.addr_spec for each in (*to, *cc))}"
    if files := _files(ctx, given["attachments"]):
        does += f", with {', '.join(files)}"
    return Reach(does=does, in_owners_name=True)


@tool(trusted=True, needs="mail", reach=_drafts)
async def mail_draft(
    ctx: ToolContext,
    subject: Subject,
    body: Body,
    to: People = "",
    cc: People = "",
    replyTo: ReplyTo = "",
    attachments: Files = None,
) -> str:
    """Save an email in the owner's Drafts folder, for them to edit and send. Needs no approval."""
    letter = await _compose(ctx, to, cc, subject, body, replyTo, attachments)
    flags = ["\\Draft", "\\Seen"]
    folder = await ctx.use(Account).use(lambda box: box.file("Drafts", letter.data, letter.message_id, flags))
    return f"The draft is in {folder}. Nothing was sent."


@tool(trusted=True, needs="mail", ask=True, reach=_sends)
async def mail_send(
    ctx: ToolContext,
    to: People,
    subject: Subject,
    body: Body,
    cc: People = "",
    replyTo: ReplyTo = "",
    attachments: Files = None,
) -> ToolResult:
    """Send an email, or a reply to one, from the owner's address. The owner is shown it and asked first."""
    account = ctx.use(Account)
    letter = await _compose(ctx, to, cc, subject, body, replyTo, attachments)
    await asyncio.to_thread(importlib.import_module, "symbiote.mail.smtp")
    from symbiote.mail.smtp import send

    try:
        refused = await send(account.settings, letter)
    except MailError as error:
        return ToolResult(str(error), failed=True, untrusted=True)
    troubles = [f"It was NOT sent to {address}: {reason}." for address, reason in refused.items()]
    if not account.settings.files_sent:
        try:
            await account.use(lambda box: box.file("Sent", letter.data, letter.message_id, ["\\Seen"]))
        except MailError as error:
            troubles.append(f"No copy could be put in Sent, but do not send it again. {error}")
    if replyTo:
        with suppress(MailError):  # The mark is a courtesy, and the letter has gone.
            await account.use(lambda box: box.flag(LetterId.parse(replyTo), "\\Answered", True))
    reached = ", ".join(each for each in letter.recipients if each not in refused)
    return ToolResult("\n".join([f"Sent to {reached}.", *troubles]), untrusted=bool(troubles))


async def _compose(
    ctx: ToolContext, to: People, cc: People, subject: str, body: str, reply_to: str, paths: list[str] | None
) -> Composed:
    account, files = ctx.use(Account), [await load_file(ctx, path) for path in paths or ()]
    if sum(len(each.data) for each in files) > LARGEST_FILE:
        raise ToolError(f"An email takes attachments of {LARGEST_FILE >> 20} MB in all.")
    answered = (await account.use(lambda box: box.get(LetterId.parse(reply_to)))).letter if reply_to else None

    def build() -> Composed:
        texts = [str(to), str(cc), subject, body, *(each.name + each.data.decode(errors="replace") for each in files)]
        if any(account.redact(text) != text for text in texts):
            raise ToolError("The email or an attachment holds one of the owner's stored secrets, so it was dropped.")
        return compose(account.settings, addresses(to), addresses(cc), subject, body, files, answered)

    return await asyncio.to_thread(build)
