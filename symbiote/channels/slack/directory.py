"""What people and the listed channels are called, and whether the app is in those."""

from collections.abc import Sequence

from symbiote.channels.slack.api import Api, Refused
from symbiote.channels.slack.places import Place
from symbiote.core.errors import SymbioteError


class Directory:
    def __init__(self, api: Api, groups: Sequence[str]) -> None:
        self._api, self._groups = api, groups
        self._names: dict[str, str] = {}
        self.titles: dict[str, str] = {}
        self.absent: set[str] = set()

    def heeds(self, place: Place) -> bool:
        return not place.group or place.group in self._groups

    async def name(self, user: str) -> str:
        """Empty if Slack does not say, since no message should wait for a name."""
        if user not in self._names:
            try:
                profile = (await self._api.call("users.info", user=user))["user"]["profile"]
            except SymbioteError:
                return ""
            self._names[user] = profile.get("display_name") or profile.get("real_name", "")
        return self._names[user]

    def left(self, channel: str) -> None:
        if channel in self._groups:
            self.titles.pop(channel, None)
            self.absent.add(channel)

    async def check_groups(self) -> None:
        for group in [each for each in self._groups if each not in self.titles]:
            try:
                info = (await self._api.call("conversations.info", channel=group))["channel"]
            except Refused:
                info = {"is_member": False}
            if info.get("is_member", True):
                self.titles[group] = "" if info.get("is_mpim") else info.get("name", "")
                self.absent.discard(group)
            else:
                self.absent.add(group)
