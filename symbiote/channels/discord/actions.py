"""What the messaging tools can do on Discord."""

import asyncio

import discord
from discord.http import Route

from symbiote.channels.discord.markup import LIMIT, DiscordRenderer
from symbiote.channels.discord.posts import Posts
from symbiote.channels.discord.rest import MESSAGE, Rest
from symbiote.channels.discord.settings import is_id
from symbiote.core.channels import Action, Undeliverable

PRESENCES = {
    "online": discord.Status.online,
    "idle": discord.Status.idle,
    "busy": discord.Status.dnd,
    "offline": discord.Status.invisible,
}


class Actions:
    def __init__(self, client: discord.Client, rest: Rest, posts: Posts, groups: list[str]) -> None:
        self._client, self._rest, self._posts, self._groups = client, rest, posts, groups

    async def do(self, action: Action) -> str:
        match action.kind:
            case "mark_read":
                raise Undeliverable("Discord has no read receipts.")
            case "voice_members":
                return self._voice_members()
            case "presence":
                if action.value not in PRESENCES:
                    raise Undeliverable(f"A presence is one of {', '.join(PRESENCES)}.")
                async with self._rest.guarded():
                    await self._client.change_presence(status=PRESENCES[action.value])
                self._client.status = PRESENCES[action.value]
                return f"Now {action.value}."
            case "typing":
                await self._rest.typing(await self._rest.channel(action.chat_id))
                return "Typing."
        return await self._on_message(action)

    async def _on_message(self, action: Action) -> str:
        if not is_id(action.message_id):
            raise Undeliverable(f'"{action.message_id}" is not the id of a Discord message.')
        channel, message = await self._rest.channel(action.chat_id), action.message_id
        if action.kind == "delete":
            await self._rest.call(Route("DELETE", MESSAGE, channel_id=channel, message_id=message))
            return "Deleted."
        if action.kind == "edit":
            parts = await asyncio.to_thread(DiscordRenderer().parts, action.value)
            if len(parts) != 1:
                raise Undeliverable(f"An edited message holds 1 to {LIMIT} characters.")
            await self._posts.edit(channel, message, {"content": parts[0]})
            return "Edited."
        if not action.value.strip("<>. "):
            raise Undeliverable("A reaction needs an emoji.")
        async with self._rest.guarded():
            await self._client.http.add_reaction(channel, message, action.value.strip("<> "))
        return "Reacted."

    def _voice_members(self) -> str:
        lines = []
        for guild in self._client.guilds:
            if any(guild.get_channel_or_thread(int(group)) for group in self._groups):
                for room in (*guild.voice_channels, *guild.stage_channels):
                    members = {user: guild.get_member(user) for user in room.voice_states}
                    if names := [member.display_name if member else str(user) for user, member in members.items()]:
                        lines.append(f"{guild.name}, {room.name}: {', '.join(names)}")
        return "\n".join(lines) or "Nobody is in a voice channel."
