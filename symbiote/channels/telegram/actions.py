"""What the messaging tools can do on Telegram."""

from symbiote.channels.telegram.api import BotApi, Refused
from symbiote.channels.telegram.chats import Chats, message_number
from symbiote.channels.telegram.markup import LIMIT, render
from symbiote.channels.telegram.posts import Posts
from symbiote.core.channels import Action, Undeliverable

IMPOSSIBLE = {
    "presence": "A Telegram bot has no presence.",
    "mark_read": "A Telegram bot sends no read receipts.",
    "voice_members": "A Telegram bot cannot see who is in a call.",
}


async def act(action: Action, api: BotApi, chats: Chats, posts: Posts) -> str:
    if action.kind in IMPOSSIBLE:
        raise Undeliverable(IMPOSSIBLE[action.kind])
    address = chats.address(action.chat_id)
    if action.kind == "typing":
        await api.call("sendChatAction", action="typing", **address)
        return "Typing."
    if not (number := message_number(action.message_id)):
        raise Undeliverable(f'"{action.message_id}" is not the id of a Telegram message.')
    target = {"chat_id": address["chat_id"], "message_id": number}
    if action.kind == "delete":
        await api.call("deleteMessage", **target)
        return "Deleted."
    if action.kind == "react":
        # Telegram lists its reactions without the variation selector that most keyboards add.
        emoji = action.value.strip().replace("\ufe0f", "")
        await api.call("setMessageReaction", reaction=[{"type": "emoji", "emoji": emoji}], **target)
        return "Reacted."
    if len(parts := await render(action.value)) != 1:
        raise Undeliverable(f"An edited message holds 1 to {LIMIT} characters.")
    try:
        await posts.write("editMessageText", parts[0], **target)
    except Refused as error:
        if "not modified" not in str(error):
            raise
    return "Edited."
