"""Tools that act on a chat service. An ordinary answer needs none of them."""

import asyncio
import mimetypes
from dataclasses import replace
from pathlib import PurePath
from typing import Annotated, Any, Literal

from symbiote.core.channels import LARGEST_FILE, Action, File, Messenger, Outgoing, Undeliverable
from symbiote.core.errors import SymbioteError
from symbiote.core.inbound import traits_of
from symbiote.core.tools import Reach, ToolContext, ToolError, ToolResult
from symbiote.security.workspace import Workspace
from symbiote.tools.define import tool
from symbiote.tools.files import reading

ChatId = Annotated[str, "A chat's id, as in the [bracket] line; or a user id or phone number"]


def _reach(ctx: ToolContext, given: dict[str, Any]) -> Reach:
    here = (given["channel"], given.get("chatId")) == (ctx.chat.channel, ctx.chat.id)
    return Reach(sends="" if here else f"{given['channel']}:{given.get('chatId') or 'everyone'}")


def _message_reach(ctx: ToolContext, given: dict[str, Any]) -> Reach:
    to = ctx.use(Messenger).recipient(ctx, given["channel"], given["chatId"])
    target = f"{to.chat.channel}:{to.chat.id}"
    file = reading(ctx, given["media"]) if given["media"] else Reach(public=True)
    harmless = given["action"] in ("send", "react") and file.public
    reach = Reach(public=to.here and harmless, sends="" if to.here else target, reads=file.reads)
    if to.name and given["action"] == "send":
        return replace(reach, does=f"send {file.reads or 'a message'} to {to.name} at {target}")
    return reach


@tool(trusted=True, reach=_message_reach)
async def message(
    ctx: ToolContext,
    chatId: Annotated[str, "A person's or group's name, such as Sam; or a chat id, user id or phone number"],
    channel: Annotated[str, "A chat service, room or ipc. A name needs none"] = "",
    content: str = "",
    action: Literal["send", "react", "edit", "delete", "voice_members"] = "send",
    replyToId: str = "",
    media: Annotated[str, "A workspace file to attach"] = "",
    emoji: str = "",
    messageId: Annotated[str, "The message to react to, edit or delete"] = "",
) -> ToolResult | str:
    """Tell a contact or group something: send a message or file. Also react, edit, or see who is in voice."""
    messenger = ctx.use(Messenger)
    to = messenger.recipient(ctx, channel, chatId)
    channel, chatId = to.chat.channel, to.chat.id
    if action == "voice_members":  # People choose their own names.
        return ToolResult(await messenger.act(channel, Action(kind=action, chat_id=chatId)), untrusted=True)
    if action != "send":
        value = emoji if action == "react" else content
        if not messageId or not (value or action == "delete"):
            raise ToolError(
                f"{action} needs messageId" + {"react": " and emoji.", "edit": " and content."}.get(action, ".")
            )
        return await messenger.act(channel, Action(kind=action, chat_id=chatId, message_id=messageId, value=value))
    if not (content.strip() or media):
        raise ToolError("Give content or media.")
    files = (await load_file(ctx, media),) if media else ()
    sent = Outgoing(id=ctx.call_id, chat=to.chat, text=content, files=files, reply_to=replyToId)
    if traits_of(sent.chat).peer:
        try:
            return ToolResult(await messenger.ask_peer(ctx.session_id, sent, ctx.tainted), untrusted=True)
        except Undeliverable as error:  # A refusal is in the peer's words too.
            return ToolResult(str(error), failed=True, untrusted=True)
    try:
        sent_id = await messenger.send(sent, ctx.tainted)
    except SymbioteError as error:
        if to.hint:
            raise ToolError(f"{error} {to.hint}") from None
        raise
    return f"Sent{f' to {to.name} on {channel}' if to.name else ''}, with the id {sent_id}."


@tool(replay=True, trusted=True, reach=_reach)
async def typing(ctx: ToolContext, channel: str, chatId: ChatId) -> str:
    """Show for a few seconds that you are typing in a chat."""
    return await ctx.use(Messenger).act(channel, Action(kind="typing", chat_id=chatId))


@tool(replay=True, trusted=True, reach=_reach)
async def presence(ctx: ToolContext, channel: str, status: Literal["online", "idle", "busy", "offline"]) -> str:
    """Set how you appear on a chat service."""
    return await ctx.use(Messenger).act(channel, Action(kind="presence", value=status))


@tool(replay=True, trusted=True, reach=_reach)
async def delete_message(ctx: ToolContext, channel: str, chatId: ChatId, messageId: str) -> str:
    """Delete a message in a chat."""
    return await ctx.use(Messenger).act(channel, Action(kind="delete", chat_id=chatId, message_id=messageId))


@tool(replay=True, trusted=True, reach=_reach)
async def mark_read(ctx: ToolContext, channel: str, chatId: ChatId, messageId: str) -> str:
    """Send a read receipt for a message."""
    return await ctx.use(Messenger).act(channel, Action(kind="mark_read", chat_id=chatId, message_id=messageId))


async def load_file(ctx: ToolContext, path: str) -> File:
    workspace = ctx.use(Workspace)
    data = await asyncio.to_thread(workspace.read_bytes, workspace.locate(path, ctx.chat), LARGEST_FILE)
    return File(PurePath(path).name, mimetypes.guess_type(path)[0] or "application/octet-stream", data)
