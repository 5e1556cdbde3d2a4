"""Whom a name means: the people and groups that the owner has admitted or named."""

import asyncio
import logging
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from symbiote.agent.session.session_ids import main_id
from symbiote.agent.session.store import SessionStore, opening
from symbiote.channels.rooms import Rooms
from symbiote.channels.supervisor import Services
from symbiote.core.channels import Incoming, Linkable, Recipient
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.people import HTTP, IPC, ROOM, Chat
from symbiote.core.text import shorten
from symbiote.core.tools import ToolContext, ToolError
from symbiote.security.people import People, inert
from symbiote.storage.system import Seen, System

log = logging.getLogger(__name__)

MOST_LISTED = 20
WORDS_SHOWN = 3
"""Of a name that its bearer chose: enough to tell two apart, and too few to give the model orders."""
UNACCENTED = str.maketrans("øłđı", "oldi")  # Unicode does not take these apart.


@dataclass(frozen=True)
class Contact:
    name: str
    chat: Chat
    given: bool = False
    """The owner gave this name to this person or group."""

    @property
    def label(self) -> str:
        return self.name if self.given else " ".join(self.name.split()[:WORDS_SHOWN])


@dataclass
class Contacts:
    named: Mapping[str, str]
    """The setting `contacts`."""
    people: People
    services: Services
    rooms: Rooms
    sessions: SessionStore
    system: System
    account_ids: Callable[[str, str], Sequence[str]]
    """The forms in which a channel writes an id that somebody typed."""
    _asked_for_titles: set[str] = field(default_factory=set)

    def learn(self, message: Incoming, group: str) -> None:
        """From a message that is heard. `group` is the listed group that it was written in, if any."""
        channel = message.chat.channel
        if group:
            self._see(f"{channel}:{group}", message.group_title)
        roster = self.services[channel].service.roster
        if not group or self.people.identify(channel, message.user_ids, "", owners=(), guests=roster.guests):
            for each in message.user_ids:
                self._see(f"{channel}:{each}", message.name, "" if group else message.chat.id)

    async def learn_titles(self) -> None:
        """A linked account can be asked for its groups, so they need not be written in first."""
        for channel, each in self.services.items():
            if channel in self._asked_for_titles or each.status().state != "connected":
                continue
            self._asked_for_titles.add(channel)
            untitled = [it for it in each.service.roster.groups if not self._seen(f"{channel}:{it}").who]
            if untitled and isinstance(each.service, Linkable):
                try:
                    titles = await asyncio.wait_for(each.service.groups(), 5)
                except (SymbioteError, TimeoutError) as error:
                    log.warning("The groups of %s have no titles until the next start: %r", channel, error)
                    continue
                for group in untitled:
                    self._see(f"{channel}:{group}", titles.get(group, ""))

    def private_chat(self, chat: Chat) -> Chat:
        """For a user's id, the chat in which they write. Any other chat is itself."""
        forms: Sequence[str] = ()
        with suppress(Invalid):
            forms = self.account_ids(chat.channel, chat.id) if chat.channel in self.services else ()
        found = (self._seen(f"{chat.channel}:{each}").chat_id for each in (chat.id, *forms))
        return Chat(chat.channel, next(filter(None, found), chat.id))

    def recipient(self, context: ToolContext, channel: str, to: str) -> Recipient:
        """Raises ToolError, which tells the model what to ask. Only the owner's turns look names up."""
        prefix, _, rest = to.partition(":")
        if not channel and rest and prefix in (*self.services, ROOM, HTTP):
            channel, to = prefix, rest
        elif not channel and to == context.chat.id and context.chat.channel != IPC:
            channel = context.chat.channel
        if context.sender.is_owner and not (channel and self._is_id(channel, to)):
            found = self._look_up(context, channel, to)
        elif channel:
            found = Recipient(Chat(channel, to))
        else:
            raise ToolError("Give channel, and the chat's id as chatId.")
        return replace(found, here=self.private_chat(found.chat) == Chat(context.chat.channel, context.chat.id))

    def _look_up(self, context: ToolContext, channel: str, name: str) -> Recipient:
        everyone, wanted = list(self._all()), _words(name)
        # A model in a web chat gives that channel whoever it writes to.
        reachable = [each for each in everyone if channel in ("", HTTP, each.chat.channel)]
        reachable.sort(key=lambda each: (each.chat.channel == HTTP, each.chat.channel != context.chat.channel))
        found = [each for each in reachable if each.given and wanted and _words(each.name) == wanted]
        found = self._one_each(found or [each for each in reachable if wanted and wanted <= _words(each.name)])
        if len(found) == 1:
            return Recipient(found[0].chat, found[0].label)
        shown = shorten(name, 60)
        if found:
            raise ToolError(
                f'Not sent: "{shown}" fits more than one contact.{_listed(context, found)} '
                "Do not guess. Ask the user which one they mean."
            )
        unknown = (
            f'No contact{f" on {channel}" if channel else ""} is called "{shown}".'
            f"{_listed(context, self._one_each(everyone))} Ask the user who they mean. An id needs its channel."
        )
        if not channel:
            raise ToolError(f"Not sent. {unknown}")
        return Recipient(Chat(channel, name), hint=unknown)

    def _is_id(self, channel: str, to: str) -> bool:
        """An id is never taken for a name, or a guest could call themselves by somebody else's."""
        if channel == HTTP:
            return to == "main" or bool(self.sessions.journal(to).modified())
        if channel == ROOM:
            return to in self.rooms.all() or ":" in to
        if channel not in self.services or not any(map(str.isalpha, to)) or re.search(r":|^\S*(\d|\S@)\S*$", to):
            return True
        roster, seen = self.services[channel].service.roster, self.system.rows(Seen).values()
        return to in (*roster.owners, *roster.guests, *roster.groups) or any(
            row.key == f"{channel}:{to}" or (row.chat_id == to and row.key.startswith(f"{channel}:")) for row in seen
        )

    def _all(self) -> Iterator[Contact]:
        for name, key in self.named.items():
            if _chat(key).channel != IPC:  # Hops are counted by a call's own arguments.
                yield Contact(name, _chat(key), given=True)
        for row in self.people.admitted():
            if _chat(row.key).channel in self.services:
                if row.linked:
                    yield Contact(row.linked, _chat(row.key), given=True)
                names = (row.who, *(self._seen(key).who for key in (row.key, *row.aliases)))
                if name := next(filter(None, names), ""):
                    yield Contact(name, _chat(row.key))
        for channel, each in self.services.items():
            for listed in (*each.service.roster.guests, *each.service.roster.groups):
                if name := self._seen(f"{channel}:{listed}").who:
                    yield Contact(name, Chat(channel, listed))
        for token in self.people.tokens().values():
            session_id = main_id(self.sessions, token.person)
            if not token.person.is_owner and opening(self.sessions.journal(session_id)):
                yield Contact(token.person.name, Chat(HTTP, session_id), given=True)
        for name in self.rooms.all():
            yield Contact(name, Chat(ROOM, name))

    def _one_each(self, contacts: list[Contact]) -> list[Contact]:
        """The first for each person, who may have several names, accounts and forms of an id."""
        names = {self.private_chat(_chat(row.key)): row.linked for row in self.people.admitted()}
        for token in self.people.tokens().values():
            if not token.person.is_owner:
                names[Chat(HTTP, main_id(self.sessions, token.person))] = token.person.name
        first: dict[str | Chat, Contact] = {}
        for each in contacts:
            chat = self.private_chat(each.chat)
            first.setdefault(names.get(chat) or chat, each)
        return list(first.values())

    def _see(self, key: str, name: str, chat_id: str = "") -> None:
        """The first name stays, so that nobody can take another's messages by renaming themselves or a group."""
        known = self._seen(key)
        who = known.who or (inert(name) if any(map(str.isalpha, name)) else "")
        if (who, chat_id or known.chat_id) != (known.who, known.chat_id):
            self.system.put(Seen(key, who, chat_id or known.chat_id))

    def _seen(self, key: str) -> Seen:
        return self.system.rows(Seen).get(key) or Seen(key, "")


def _chat(key: str) -> Chat:
    channel, _, chat_id = key.partition(":")
    return Chat(channel, chat_id)


def _words(name: str) -> set[str]:
    letters = unicodedata.normalize("NFKD", inert(name).casefold()).translate(UNACCENTED)
    return set("".join(each for each in letters if not unicodedata.combining(each)).split())


def _listed(context: ToolContext, contacts: list[Contact]) -> str:
    """A group is not told whom the owner knows."""
    if context.chat.shared:
        return ""
    shown = [f'"{each.label}" (chatId {each.chat.channel}:{each.chat.id})' for each in contacts[:MOST_LISTED]]
    more = f" and {len(contacts) - MOST_LISTED} more" if len(contacts) > MOST_LISTED else ""
    return f" Contacts: {', '.join(shown)}{more}."
