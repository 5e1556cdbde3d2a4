"""Buttons, the slash command and reactions. Each enters as a message of its person, so none carries authority."""

from symbiote.channels.buttons import choices, is_choice
from symbiote.channels.slack.api import Api, Refused
from symbiote.channels.slack.directory import Directory
from symbiote.channels.slack.places import Json, Place
from symbiote.core.channels import Inbox, Incoming, Outgoing
from symbiote.core.commands import COMMANDS

STYLES = {"Approve": {"style": "primary"}, "Deny": {"style": "danger"}}


def buttons(question: Outgoing) -> Json:
    elements = [
        {"type": "button", "action_id": label, "text": {"type": "plain_text", "text": label}, "value": command}
        | STYLES.get(label, {})
        for label, command in choices(question)
    ]
    return {"type": "actions", "elements": elements}


class Interactions:
    def __init__(self, api: Api, directory: Directory, owners: list[str], inbox: Inbox) -> None:
        self._api, self._directory, self._owners, self._inbox = api, directory, owners, inbox

    async def press(self, payload: Json) -> None:
        for action in payload.get("actions", []):
            if is_choice(action.get("value", "")):
                place = Place.of(payload["channel"]["id"], payload["message"])
                await self._hand_over(f"press:{action['action_ts']}", place, payload["user"]["id"], action["value"])

    async def remove_buttons(self, payload: Json) -> None:
        """Once an owner has decided."""
        values = [action.get("value", "") for action in payload.get("actions", [])]
        if payload["user"]["id"] in self._owners and any(map(is_choice, values)):
            message = payload["message"]
            blocks = [block for block in message["blocks"] if block["type"] != "actions"]
            await self._api.call(
                "chat.update", channel=payload["channel"]["id"], ts=message["ts"], text="…", blocks=blocks
            )

    async def slash_command(self, payload: Json) -> None:
        place, text = Place(payload["channel_id"]), payload["text"].strip().lstrip("/!")
        if not place.group:
            try:  # It can be typed in a direct message with anybody, where the app could not answer.
                await self._api.call("conversations.info", channel=place.channel)
            except Refused:
                return
        command = f"/{text}" if text and text.split()[0].lower() in COMMANDS else "/help"
        await self._hand_over(f"command:{payload['trigger_id']}", place, payload["user_id"], command)

    async def reaction(self, event: Json) -> None:
        item, user, emoji = event["item"], event["user"], event["reaction"]
        if item["type"] != "message" or event.get("item_user") != self._api.me or user == self._api.me:
            return
        place = Place(item["channel"])
        # The event does not say which thread the message is in.
        if self._directory.heeds(place) and (message := await self._api.message(place, item["ts"])):
            key, text = f"{item['ts']}:{user}:{emoji}", f"[reacted with :{emoji}:]"
            await self._hand_over(key, Place.of(place.channel, message), user, text, reaction=True)

    async def _hand_over(self, key: str, place: Place, user: str, text: str, *, reaction: bool = False) -> None:
        if self._directory.heeds(place):
            name = await self._directory.name(user)
            await self._inbox(
                Incoming(
                    id=key,
                    chat=place.chat,
                    user_ids=(user,),
                    name=name,
                    text=text,
                    group_id=place.group,
                    reaction=reaction,
                )
            )
