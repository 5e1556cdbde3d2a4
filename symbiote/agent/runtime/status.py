"""The daemon's true state, for the API and for /status."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.runtime.outbox import Outbox
from symbiote.agent.session.session import Session
from symbiote.agent.turn.persona_files import too_long
from symbiote.core.channels import ChannelStatus
from symbiote.core.inbound import CHAT_SERVICE, CHATS, Inbound
from symbiote.mail.account import Account
from symbiote.memory.store import MemoryStore
from symbiote.providers.chain import Chain
from symbiote.providers.discover import NO_PROVIDER
from symbiote.providers.link import ProviderStatus
from symbiote.security.mirror import Mirror
from symbiote.security.workspace import Workspace
from symbiote.usage.ledger import Ledger


@dataclass(frozen=True)
class Queue:
    running: int
    waiting: int
    unsent: int
    sessions_in_memory: int


@dataclass(frozen=True)
class Spend:
    today_usd: float
    daily_usd: float
    blocked: list[str]
    """Why paid requests do not go out now, if so."""


@dataclass(frozen=True)
class ServerStatus:
    state: Literal["starting", "connected", "needs login", "down"]
    detail: str
    left_out: dict[str, str]
    """The tools that cannot be used, each with the reason."""
    notes: list[str]
    """What in its entry has no effect."""


@dataclass(frozen=True)
class StorageStatus:
    back_end: Literal["files", "postgres"] = "files"
    state: Literal["connected", "down"] = "connected"
    detail: str = ""
    lacks: list[str] = field(default_factory=list)
    """What the machines that served the database before had, and this one has not."""
    left_out: list[str] = field(default_factory=list)
    """The persona files and skills' files that are not in step with the database, each with the reason."""


@dataclass(frozen=True)
class Status:
    name: str
    uptime_seconds: int
    channels: dict[str, ChannelStatus]
    providers: list[ProviderStatus]
    mcp_servers: dict[str, ServerStatus]
    queue: Queue
    memory: Mapping[str, object]
    spend: Spend
    storage: StorageStatus
    problems: list[str]


@dataclass
class StatusMonitor:
    name: str
    agent: Agent
    chain: Chain
    ledger: Ledger
    store: MemoryStore
    workspace: Workspace
    outbox: Outbox
    servers: Callable[[], dict[str, ServerStatus]]
    storage: Callable[[], StorageStatus]
    mirror: Mirror
    mail: Account | None = None
    settings_problems: Callable[[], list[str]] = list
    started: float = field(default_factory=time.monotonic)

    def status(self) -> Status:
        redact = self.agent.sessions.redact
        states = [session.state for session in self.agent.loaded.values()]
        waiting, unsent = sum(len(each.waiting) for each in states), sum(len(each.unsent) for each in states)
        providers = [replace(each, detail=redact(each.detail)) for each in self.chain.status()]
        problems = [f"Damaged journal lines were set aside in {path}." for path in self.agent.sessions.damaged()]
        problems += self.settings_problems()
        problems += self.ledger.blocked() + self.ledger.problems() + too_long(self.workspace)
        problems += self.mail.problems() if self.mail else []
        problems += filter(None, [self.store.status().get("problem")])
        storage = self.storage()
        problems += self.mirror.problems() + ([storage.detail] if storage.state == "down" else [])
        reports = {name: channel.status() for name, channel in self.outbox.channels.items()}
        channels = {
            name: each for name, each in reports.items() if each.impaired or CHATS.get(name, CHAT_SERVICE).in_status
        }
        return Status(
            name=self.name,
            uptime_seconds=round(time.monotonic() - self.started),
            channels={name: replace(each, detail=redact(each.detail)) for name, each in channels.items()},
            providers=providers,
            mcp_servers=self.servers(),
            queue=Queue(len(self.agent.runner.bus.running), waiting, unsent, len(states)),
            memory=self.store.status(),
            spend=Spend(self.ledger.today().usd, self.ledger.cap, self.ledger.blocked()),
            storage=storage,
            problems=problems if providers else [NO_PROVIDER, *problems],
        )

    async def command(self, session: Session, message: Inbound, _: str) -> str:
        lines = [f"{self.name} is {'working' if session.state.turn else 'idle'} in this chat."]
        if message.audience == "owner":
            status = self.status()
            lines += [f"- {name}: {each.state} {each.detail}".strip() for name, each in status.channels.items()]
            lines += [f"- {each.name}: {each.state} {each.detail}".strip() for each in status.providers]
            for name, server in status.mcp_servers.items():
                # A server's own words stay out of the chat, where the model would take them for ours.
                left_out = f", {len(server.left_out)} of its tools left out" * bool(server.left_out)
                lines.append(f"- MCP server {name}: {server.state}{left_out}")
            lines += [f"- {problem}" for problem in status.problems]
        return "\n".join(lines)

    async def usage_command(self, session: Session, message: Inbound, _: str) -> str:
        return self.ledger.describe(session.id, session.private)
