"""Webhooks: their secrets, their runs, and how they are forgotten."""

import hashlib
import hmac
import secrets
from collections.abc import Iterable
from dataclasses import dataclass

from symbiote.core.erasure import Erasure, Item
from symbiote.core.errors import Busy, Invalid, NotFound
from symbiote.core.jobs import Jobs
from symbiote.core.schedule import PermitView, RunView
from symbiote.core.text import shorten
from symbiote.schedule.tasks import LONGEST_TEXT
from symbiote.security.rates import RateLimit
from symbiote.storage.interface import Row, Storage
from symbiote.storage.stores import Store

MOST_HOOKS = 200
POSTS_A_MINUTE = 30


@dataclass
class Hook(Row, name="hook"):
    title: str
    prompt: str
    secret_hash: str


@dataclass(frozen=True)
class HookView:
    id: str
    name: str
    prompt: str
    runs: list[RunView]
    """The newest first."""
    permits: list[PermitView]


class Hooks(Store):
    def __init__(self, storage: Storage, jobs: Jobs) -> None:
        self._table, self._jobs = storage.table("hooks"), jobs
        self.rate = RateLimit(POSTS_A_MINUTE)

    async def create(self, name: str, prompt: str) -> tuple[str, str]:
        """Its id and its secret."""
        if not prompt.strip() or len(prompt) > LONGEST_TEXT:
            raise Invalid(f"The prompt must be 1 to {LONGEST_TEXT:,} characters, and not blank.")
        if len(self._table.rows(Hook)) >= MOST_HOOKS:
            raise Busy(f"The limit is {MOST_HOOKS} webhooks. Revoke one first.")
        hook_id, secret = secrets.token_hex(5), secrets.token_hex(24)
        self._table.redact.add(secret)
        self._table.put(Hook(hook_id, name.strip(), prompt, _hash(secret)))
        await self._table.sync()
        return hook_id, secret

    def all(self) -> list[HookView]:
        return [self._view(hook, runs=1) for hook in self._table.rows(Hook).values()]

    def get(self, hook_id: str) -> HookView:
        return self._view(self._find(hook_id))

    async def revoke(self, hook_id: str) -> None:
        await self._remove(self._find(hook_id).key)
        await self._table.purge()

    def identify(self, secret: str) -> str:
        """The id of the hook with this secret, which is redacted from now on: a start knows only its hash."""
        given = _hash(secret)
        for hook in self._table.rows(Hook).values():
            if hmac.compare_digest(given, hook.secret_hash):
                self._table.redact.add(secret)
                return hook.key
        raise NotFound("Not found.")

    def within_rate(self, hook_id: str, delivery_id: str) -> bool:
        """Count a post. A delivery counts once, however often it is repeated."""
        return self._jobs.has_seen(_job(hook_id), delivery_id) or self.rate.take(hook_id)

    async def deliver(self, hook_id: str, post: str, delivery_id: str) -> None:
        """Returns once the run is on disk."""
        hook = self._find(hook_id)
        title = hook.title or "Webhook"
        await self._jobs.start(_job(hook_id), title, hook.prompt, input=post, source="a webhook", delivery=delivery_id)

    def items(self) -> Iterable[Item]:
        return [
            Item(id=_job(key), kind="webhook", text=f"{hook.title}\n{hook.prompt}".strip(), audience="owner")
            for key, hook in self._table.rows(Hook).items()
        ]

    async def erase(self, erasure: Erasure) -> None:
        for key in [key for key in self._table.rows(Hook) if _job(key) in erasure.ids]:
            await self._remove(key)
        await self._table.purge()

    async def _remove(self, hook_id: str) -> None:
        self._table.remove(Hook, hook_id)
        await self._jobs.drop(_job(hook_id))
        await self._table.sync()

    def _find(self, hook_id: str) -> Hook:
        if hook := self._table.rows(Hook).get(hook_id):
            return hook
        raise NotFound(f"There is no webhook {shorten(hook_id, 40)}.")

    def _view(self, hook: Hook, runs: int | None = None) -> HookView:
        job = _job(hook.key)
        return HookView(hook.key, hook.title, hook.prompt, self._jobs.runs(job)[:runs], self._jobs.permits(job))


def _job(hook_id: str) -> str:
    return f"hook:{hook_id}"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
