"""Tools that find, read and sort letters."""

from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from symbiote.core.taint import links_in
from symbiote.core.text import shorten
from symbiote.core.tools import Reach, ToolContext, ToolError, ToolResult
from symbiote.mail.account import Account
from symbiote.mail.errors import MailError
from symbiote.mail.selection import Filter, LetterId
from symbiote.security.file_taint import FileTaint
from symbiote.security.received import save_received
from symbiote.security.workspace import Workspace
from symbiote.tools.define import tool

if TYPE_CHECKING:
    from collections.abc import Callable

    from symbiote.mail.imap import Mailbox, Stored

PAGE, MOST_LISTED = 12_000, 30
Id = Annotated[str, "A letter's id, from mail_search"]
Ids = Annotated[list[str], Field(min_length=1, max_length=50), "Letters' ids, from mail_search"]


@tool(replay=True, effect="none", needs="mail", reach=Reach(private=True, does="search your mail"))
async def mail_search(
    ctx: ToolContext,
    query: Annotated[str, Field(max_length=500), "Words that all stand in the letter"] = "",
    unread: bool | None = None,
    flagged: bool | None = None,
    sender: Annotated[str, "Part of a name or address"] = "",
    to: str = "",
    subject: str = "",
    since: Annotated[date | None, "The first day"] = None,
    before: date | None = None,
    folder: Annotated[str, "Also Sent, Drafts, Archive, Junk, Trash, or a folder's name"] = "INBOX",
    limit: Annotated[int, Field(ge=1, le=50)] = 20,
) -> str:
    """Search the owner's email: lists letters in the inbox or another folder, newest first."""
    wanted = Filter(
        query=query, sender=sender, to=to, subject=subject, unread=unread, flagged=flagged, since=since, before=before
    )

    def search(mailbox: "Mailbox") -> str:
        opened = mailbox.open(folder or "INBOX")
        uids = mailbox.search(opened, wanted, limit + 1)[::-1]
        lines = [_line(each, opened.name != "INBOX") for each in mailbox.fetch(opened, uids[:limit])]
        if len(uids) > limit:
            lines.append("Older emails match too. Narrow the search, or give `before`.")
        return "\n".join(lines) or f"No email in {opened.name} matches."

    return await ctx.use(Account).use(search)


def _line(stored: "Stored", with_recipient: bool) -> str:
    letter = stored.letter
    marks = [name for name, on in (("unread", stored.unread), ("flagged", stored.flagged)) if on]
    people = f"from {shorten(letter.sender, 100)}" + (f" to {shorten(letter.to, 100)}" if with_recipient else "")
    return " | ".join([f"id {stored.id}", *marks, shorten(letter.date, 40), people, shorten(letter.subject, 150)])


@tool(replay=True, effect="none", needs="mail", reach=Reach(private=True, does="read an email in your mailbox"))
async def mail_read(
    ctx: ToolContext, id: Id, offset: Annotated[int, Field(ge=0), "The first character of a long text"] = 0
) -> ToolResult:
    """Read an email, and list its attachments. It stays unread."""
    stored = await _whole(ctx, id)
    letter = stored.letter
    headers = {"From": letter.sender, "To": letter.to, "Cc": letter.cc, "Date": letter.date, "Subject": letter.subject}
    headers["Send an answer to"] = ", ".join(letter.reply_to)
    lines = [f"{name}: {shorten(value, 600)}" for name, value in headers.items() if value]
    for number, each in enumerate(letter.attachments[:MOST_LISTED], 1):
        lines.append(f"Attachment {number}: {shorten(each.name, 80)} ({len(each.data):,} bytes)")
    if letter.attachments:
        lines.append(f"mail_attachment saves any of the {len(letter.attachments)}, so that read can open it.")
    if stored.cut:
        lines.append(f"The email has {stored.size:,} bytes, and only its start was fetched.")
    page = letter.text[offset : offset + PAGE]
    lines += ["", page or "(no text)"]
    if len(letter.text) > offset + PAGE:
        lines.append(f"[The text goes on. Continue with offset={offset + PAGE}.]")
    return ToolResult("\n".join(lines), links=tuple(sorted(links_in(page))))


@tool(replay=True, effect="workspace", needs="mail", reach=Reach(private=True, does="save an email's attachment"))
async def mail_attachment(ctx: ToolContext, id: Id, number: Annotated[int, Field(ge=1)] = 1) -> str:
    """Save an email's attachment in the workspace, where read can open it."""
    stored = await _whole(ctx, id)
    files = stored.letter.attachments
    if stored.cut and number >= len(files):
        raise ToolError("The email is too large to fetch whole, and that attachment is past the limit.")
    if number > len(files):
        raise ToolError(f"The email has {len(files)} attachments.")
    file, workspace = files[number - 1], ctx.use(Workspace)
    path = await save_received(workspace, ctx.use(FileTaint), "inbox", file.name, file.data)
    return f"Saved {len(file.data):,} bytes as {path}"


async def _whole(ctx: ToolContext, letter_id: str) -> "Stored":
    parsed = LetterId.parse(letter_id)
    return await ctx.use(Account).use(lambda mailbox: mailbox.get(parsed, whole=True))


def _moves(_: ToolContext, given: dict[str, Any]) -> Reach:
    """A hostile letter could have the agent hide others, such as a bank's warning."""
    return Reach(private=True, does=f"move mail to {given['folder']}", steers=f"the mail folder {given['folder']}")


@tool(needs="mail", reach=_moves)
async def mail_move(
    ctx: ToolContext, ids: Ids, folder: Annotated[str, "Archive, Trash, Junk, INBOX, or a folder's name"]
) -> ToolResult:
    """Move emails to a folder: archive or delete them. They get new ids."""
    return await _each(ctx, ids, lambda mailbox, each: f"moved to {mailbox.move(each, folder)}")


def _flags(_: ToolContext, given: dict[str, Any]) -> Reach:
    hides = given["unread"] is False or given["flagged"] is False
    return Reach(private=True, does="mark emails in your mailbox", steers="which emails stand out" if hides else "")


@tool(replay=True, needs="mail", reach=_flags)
async def mail_flag(ctx: ToolContext, ids: Ids, unread: bool | None = None, flagged: bool | None = None) -> ToolResult:
    """Mark emails as read or unread, or flag or unflag them."""
    if unread is None and flagged is None:
        raise ToolError("Give unread or flagged.")

    def mark(mailbox: "Mailbox", letter_id: LetterId) -> str:
        if unread is not None:
            mailbox.flag(letter_id, "\\Seen", not unread)
        if flagged is not None:
            mailbox.flag(letter_id, "\\Flagged", flagged)
        return "marked"

    return await _each(ctx, ids, mark)


async def _each(ctx: ToolContext, ids: list[str], change: "Callable[[Mailbox, LetterId], str]") -> ToolResult:
    """Stops at the first failure, and says what was done before it."""
    parsed, lines = [LetterId.parse(each) for each in dict.fromkeys(ids)], list[str]()

    def change_all(mailbox: "Mailbox") -> None:
        for each in parsed:
            lines.append(f"{each}: {change(mailbox, each)}.")

    try:
        await ctx.use(Account).use(change_all)
    except MailError as error:
        return ToolResult("\n".join([*lines, f"Stopped: {error}"]), failed=True)
    return ToolResult("\n".join(lines), untrusted=False)
