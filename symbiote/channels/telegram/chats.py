"""Our ids for Telegram's chats and messages, and what is known of the groups."""

import re
from dataclasses import dataclass

from symbiote.channels.telegram.api import BotApi, Json, Refused
from symbiote.channels.telegram.settings import TelegramSettings
from symbiote.core.channels import ChannelStatus, Roster, Undeliverable
from symbiote.core.people import Chat
from symbiote.storage.interface import Row, Table

PRIVACY_CURE = "Make it an administrator there; or send /setprivacy to @BotFather, choose Disable, and add it again."
MOST_UNLISTED = 5


@dataclass
class Supergroup(Row, name="telegram.supergroup"):
    """A group has become this supergroup. Its old id, the key, stays ours for it, so its history goes on."""

    id: str


def message_key(message: Json) -> str:
    """Numbers begin again in a new supergroup and with a new bot, so the number alone would pass for a repeat."""
    return f"{message['message_id']}-{message['date']}"


def message_number(key: str) -> int | None:
    found = re.fullmatch(r"([0-9]{1,18})(-[0-9]+)?", key)
    return int(found[1]) if found else None


class Chats:
    def __init__(self, settings: TelegramSettings, table: Table) -> None:
        self._settings, self._table = settings, table
        self._problems: list[str] = []
        self._unlisted: list[str] = []

    @property
    def roster(self) -> Roster:
        listed = self._settings.groups
        old_ids = [row.key for row in self._table.rows(Supergroup).values() if row.id in listed]
        return Roster(self._settings.owners, self._settings.guests, [*listed, *old_ids])

    def chat_of(self, message: Json) -> Chat:
        """A topic is a chat of its own, `CHAT:TOPIC`. Outside topics, a thread is only a chain of replies."""
        number = str(message["chat"]["id"])
        ours = next((row.key for row in self._table.rows(Supergroup).values() if row.id == number), number)
        topic = f":{message['message_thread_id']}" if message.get("is_topic_message") else ""
        return Chat("telegram", ours + topic, shared=message["chat"]["type"] != "private")

    def address(self, chat_id: str) -> Json:
        """The parameters that name this chat to Telegram."""
        found = re.fullmatch(r"(-?[0-9]{1,19})(?::([0-9]{1,18}))?", chat_id)
        if not found:
            raise Undeliverable(f'"{chat_id}" is not the id of a Telegram chat, which is a number.')
        moved = self._table.rows(Supergroup).get(found[1])
        return {"chat_id": int(moved.id if moved else found[1]), "message_thread_id": found[2] and int(found[2])}

    def move(self, old: int, new: int) -> None:
        if str(old) in self._settings.groups and str(old) not in self._table.rows(Supergroup):
            self._table.put(Supergroup(str(old), str(new)))

    def admits(self, chat: Chat, user: str) -> bool:
        """False for a group that is not listed. If an owner uses the bot there, the status tells them its id."""
        group = chat.id.partition(":")[0]
        if not chat.shared or group in self.roster.groups:
            return True
        if user in self._settings.owners and group not in self._unlisted:
            self._unlisted = [*self._unlisted, group][-MOST_UNLISTED:]
        return False

    async def check(self, api: BotApi) -> None:
        """Find the listed groups in which the bot would not hear a mention."""
        me, problems = await api.call("getMe"), []
        for group in self._settings.groups:
            try:
                member = await api.call("getChatMember", chat_id=self.address(group)["chat_id"], user_id=me["id"])
            except Refused as error:
                if error.moved_to:
                    self.move(int(group), error.moved_to)
                    continue
                member = {"status": "left"}
            match member:
                case {"status": "left" | "kicked"}:
                    problems.append(f"The bot is not in the group {group}. Check the id, and add the bot there.")
                case {"status": "administrator"}:
                    pass
                case _ if not me.get("can_read_all_group_messages"):
                    problems.append(f"In {group}, privacy mode hides most messages from the bot. {PRIVACY_CURE}")
        self._problems = problems

    def status(self) -> ChannelStatus:
        notes = [
            f"The group {row.key} is now the supergroup {row.id}. Either id works in groups."
            for row in self._table.rows(Supergroup).values()
            if row.key in self._settings.groups
        ]
        notes += [f"To be heard in the group {each}, add that id to groups." for each in self._unlisted]
        return ChannelStatus("connected", " ".join([*self._problems, *notes]), impaired=bool(self._problems))
