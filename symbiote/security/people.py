"""The people who may talk to the agent, their tokens, and the strangers who asked."""

import hashlib
import re
import secrets
import shlex
import time
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from symbiote.core.errors import Invalid, NotFound
from symbiote.core.people import HTTP, OWNER, Credential, Person, Role
from symbiote.core.text import shorten
from symbiote.security.rates import RateLimit
from symbiote.storage.system import AccessRequest, Admitted, Announced, Retired, Seen, System, Token

NAME = r"\w[\w .@+-]{0,63}"
"""It has no colon, so no name can pass for an account's key."""
ACCOUNT = r"[A-Za-z0-9_.:@+=!/-]{1,100}"
MOST_KNOCKS = 100
KNOCKS_A_MINUTE = 120
NOTICES_A_DAY = 5


class People:
    def __init__(self, system: System, tell_owner: Callable[[str], None]) -> None:
        self._system = system
        self._tell_owner = tell_owner
        self._knocking = RateLimit(KNOCKS_A_MINUTE)

    async def issue(self, user: str, role: Role, seconds: int | None = None, agent: str = "") -> str:
        """A new token. Only its hash is stored."""
        if role == "owner" and (seconds or agent):
            raise Invalid("expiresIn and agent are for a guest's token. An owner could make themselves another.")
        token = f"sym_{secrets.token_urlsafe(32)}"
        person = Person(OWNER.id, role, user) if role == "owner" else self.guest_named(user)
        self._system.put(Token(_hash(token), person, seconds and time.time() + seconds, agent))
        await self._system.sync()
        return token

    def issued(self, token: str) -> Token | None:
        row = self._system.rows(Token).get(_hash(token))
        if not (row and _lives(row)):
            return None
        if row.person.is_owner:
            return replace(row, person=replace(row.person, credential=Credential(HTTP, (_short(row.key),))))
        return row

    def guest_named(self, name: str) -> Person:
        """The guest who has the name now. Each holder has an id of their own, and so their own chats and memory."""
        if not re.fullmatch(NAME, name):
            raise Invalid(
                "A user's name is 1 to 64 letters, digits, spaces and _.@+-, and starts with a letter or digit."
            )
        first = f"~{name}" if name == OWNER.id else name
        retired = self._system.rows(Retired).get(name)
        return Person(f"{first}~{retired.count + 1}" if retired else first, "guest", name)

    def is_retired(self, person: Person) -> bool:
        """Whether this is a named guest who has been removed."""
        if person.is_owner or person.name not in self._system.rows(Retired):
            return False
        return person.id != self.guest_named(person.name).id

    def has_access(self, guest: Person) -> bool:
        """Whether a named guest has a token or an account left."""
        return guest.name in self._names() and not self.is_retired(guest)

    async def purge(self) -> None:
        self._system.remove(Token, *(key for key, row in self._system.rows(Token).items() if not _lives(row)))

    def tokens(self) -> dict[str, Token]:
        """By id, oldest first."""
        return {_short(key): row for key, row in self._system.rows(Token).items() if _lives(row)}

    async def revoke(self, public_id: str) -> None:
        if not (row := self.tokens().get(public_id)):
            raise NotFound(f"There is no token with the id {public_id}. `symbiote pair` lists them.")
        if not row.person.is_owner:
            self._release(row.person.name)
        self._system.remove(Token, row.key)
        await self._system.sync()

    def identify(
        self, channel: str, user_ids: Sequence[str], name: str, *, owners: Collection[str], guests: Collection[str]
    ) -> Person | None:
        """Who has these ids on a chat channel; None for a stranger. The display name decides nothing."""
        if any(each in owners for each in user_ids):
            return replace(OWNER, name=inert(name))
        admitted = {key: row for row in self.admitted() for key in (*row.aliases, row.key)}
        rows = [admitted[key] for each in user_ids if (key := f"{channel}:{each}") in admitted]
        if linked := next((row.linked for row in rows if row.linked), ""):
            return self.guest_named(linked)
        keys = [f"{channel}:{each}" for each in guests if each in user_ids] + [row.key for row in rows]
        return Person(keys[0], "guest", inert(name)) if keys else None

    def asked(self, channel: str, user_id: str, name: str) -> None:
        """A stranger wrote. The owner hears of each one once, and of only a few a day."""
        key, knocks = f"{channel}:{user_id}", self._system.rows(AccessRequest)
        if key not in knocks:
            if not (re.fullmatch(ACCOUNT, user_id) and self._knocking.take(channel)):
                return
            if len(knocks) >= MOST_KNOCKS:  # A flood pushes out its own before any that the owner knows of.
                self._system.remove(AccessRequest, min(knocks.values(), key=lambda row: row.told).key)
            self._system.put(AccessRequest(key, inert(name)))
        knock, now = knocks[key], time.time()
        past = self._system.rows(Announced).get("strangers")
        recent = [moment for moment in past.times if now - moment < 86400] if past else []
        if knock.told or len(recent) >= NOTICES_A_DAY:
            return
        self._system.put(replace(knock, told=True), Announced("strangers", (*recent, now)))
        who = f'A stranger who goes by "{knock.who}"' if knock.who else "A stranger"
        last = " Any more today are listed by `symbiote pair`." if len(recent) + 1 == NOTICES_A_DAY else ""
        command = f"symbiote pair admit {shlex.quote(key)}"
        self._tell_owner(f"{who} wrote and got no answer. To make them a guest: `{command}`.{last}")

    def admitted(self) -> list[Admitted]:
        return list(self._system.rows(Admitted).values())

    def requests(self) -> list[AccessRequest]:
        return [row for row in self._system.rows(AccessRequest).values() if not row.dismissed]

    async def admit(self, channel: str, forms: Sequence[str], linked: str | None) -> Admitted:
        """`forms` are those of one account's id. With a name, it is the same guest as all else of that name."""
        if not all(re.fullmatch(ACCOUNT, each) for each in forms):
            raise Invalid("id: an account's id is 1 to 100 letters, digits and _.:@+=!/-.")
        keys = [f"{channel}:{each}" for each in forms]
        key = self.known_key(keys)
        before = self._system.rows(Admitted).get(key)
        known = before or self._system.rows(AccessRequest).get(key)
        name = linked or (before.linked if before else "")
        if before and before.linked != name:
            self._release(before.linked)
        self._system.put(Admitted(key, known.who if known else "", name, tuple(each for each in keys if each != key)))
        self._system.remove(AccessRequest, key)
        row = self._system.rows(Admitted)[key]
        await self._system.sync()
        return row

    async def remove(self, key: str) -> None:
        """Remove a guest or dismiss a request. The owner is not told when they write again."""
        known = self._system.rows(Admitted).get(key) or self._system.rows(AccessRequest).get(key)
        if not known:
            raise NotFound(f"{key} is neither admitted nor asking. A guest in the settings is removed there.")
        if isinstance(known, Admitted):
            self._release(known.linked)
            self._system.remove(Seen, key, *known.aliases)
        self._system.remove(Admitted, key)
        self._system.put(AccessRequest(key, known.who, told=True, dismissed=True))
        await self._system.sync()

    def known_key(self, keys: Sequence[str]) -> str:
        """Of one account's keys, that under which it is admitted or has asked; else the first."""
        known = (key for kind in (Admitted, AccessRequest) for key in keys if key in self._system.rows(kind))
        return next(known, keys[0])

    def _names(self) -> list[str]:
        """Each guest's name, once for every token and account that has it."""
        tokens = [row.person.name for row in self.tokens().values() if not row.person.is_owner]
        return tokens + [row.linked for row in self.admitted() if row.linked]

    def _release(self, name: str) -> None:
        """Called before a token or account of this name goes, so that no crash leaves the name to be inherited."""
        if self._names().count(name) == 1:
            retired = self._system.rows(Retired).get(name)
            self._system.put(Retired(name, retired.count + 1 if retired else 1))


def token_id(token: str) -> str:
    """Names a token in lists, and cannot be used to sign in."""
    return _short(_hash(token))


def _lives(row: Token) -> bool:
    return row.expires is None or time.time() < row.expires


def inert(name: str) -> str:
    """Letters, digits and spaces alone, so that it can hold no link, mention, markup or command."""
    return shorten(re.sub(r"[\W_]+", " ", unicodedata.normalize("NFC", name[:200])), 32)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode("utf-8", "replace")).hexdigest()


def _short(digest: str) -> str:
    return digest[:12]
