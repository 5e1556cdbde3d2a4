"""The tool that speaks."""

import asyncio
import secrets
from typing import Annotated

from pydantic import Field

from symbiote.config.settings import VoiceName
from symbiote.core.channels import Messenger, Outgoing, Voice
from symbiote.core.tools import Reach, ToolContext, ToolError
from symbiote.security.workspace import Workspace
from symbiote.tools.define import tool


@tool(trusted=True, reach=Reach(), needs="voice")
async def tts(
    ctx: ToolContext, text: str, voice: VoiceName | None = None, speed: Annotated[float, Field(ge=0.5, le=2)] = 1
) -> str:
    """Speak a text aloud: saves the audio in the workspace and, in a chat app, sends it here as a voice note."""
    file = await ctx.use(Voice).speak(text, voice, speed)
    path = f"voice/{secrets.token_hex(6)}.ogg"
    await asyncio.to_thread(ctx.use(Workspace).write_bytes, path, file.data)
    saved = f"Saved {file.seconds:.1f} seconds of speech as {path}"
    if ctx.chat.channel == "http":
        return f"{saved} (it may leave out part of the text, so give that in writing too)" if file.incomplete else saved
    written = text if file.incomplete else ""
    try:
        await ctx.use(Messenger).send(Outgoing(id=ctx.call_id, chat=ctx.chat, text=written, files=(file,)))
    except Exception as error:  # An outage comes as any kind of error, and the model should still learn the path.
        raise ToolError(f"{saved} but could not send it: {str(error) or type(error).__name__}") from None
    also = " The text went with it, since part of it may not have been spoken." if written else ""
    return f"{saved} and sent it to this chat as a voice note.{also}"
