"""Builds the models, the loop and the chat commands."""

from collections.abc import Sequence
from functools import partial

from symbiote.agent.erasure.command import ForgetCommand
from symbiote.agent.erasure.delete import Deleter
from symbiote.agent.erasure.files import SavedFiles
from symbiote.agent.erasure.forget import Forgetter
from symbiote.agent.erasure.journals import Journals
from symbiote.agent.erasure.names import Names
from symbiote.agent.gateways.contacts import Contacts
from symbiote.agent.gateways.messenger import ChannelMessenger
from symbiote.agent.runtime.agent import Agent, Chore
from symbiote.agent.runtime.approvals import Approvals
from symbiote.agent.runtime.commands import Command, Commands
from symbiote.agent.runtime.home_chat import HomeChat
from symbiote.agent.runtime.memory_command import memory_command
from symbiote.agent.runtime.model_command import choose_model
from symbiote.agent.runtime.outbox import Outbox
from symbiote.agent.runtime.reflection import Reflection
from symbiote.agent.runtime.status import StatusMonitor
from symbiote.agent.runtime.subagents import SubAgentChannel
from symbiote.agent.runtime.undo import undo_command
from symbiote.agent.session.slices import Slices
from symbiote.agent.session.store import SessionStore
from symbiote.agent.turn.agent_registry import AgentRegistry, Role
from symbiote.agent.turn.compactor import Compactor
from symbiote.agent.turn.ending import Ending
from symbiote.agent.turn.executor import ToolExecutor
from symbiote.agent.turn.folding import Reopener
from symbiote.agent.turn.loop import Loop
from symbiote.agent.turn.memory_sync import MemorySync
from symbiote.agent.turn.prompt import Prompt
from symbiote.api.openai_threads import Threads
from symbiote.channels.ipc import IpcChannel
from symbiote.channels.rooms import Rooms
from symbiote.channels.supervisor import Services
from symbiote.channels.table import account_ids
from symbiote.config.load import Config
from symbiote.core.agents import Definition
from symbiote.core.channels import Messenger
from symbiote.core.erasure import Forgetting
from symbiote.core.facts import Facts
from symbiote.core.memory import CoreMemory
from symbiote.core.models import Models
from symbiote.core.tools import InnerCalls
from symbiote.daemon.agents import configured_agents
from symbiote.daemon.wiring.registry import Given, ServiceRegistry
from symbiote.daemon.wiring.storage import storage_status
from symbiote.mail.account import Account
from symbiote.mcp.client import Servers
from symbiote.memory.forgetting import Records
from symbiote.memory.store import MemoryStore
from symbiote.providers.chain import Chain
from symbiote.providers.own_client import OwnClientChain
from symbiote.security.checkpoints import Checkpoints
from symbiote.security.file_taint import FileTaint
from symbiote.security.mirror import Mirror
from symbiote.security.people import People
from symbiote.security.policy import Policy
from symbiote.security.rates import RateLimit
from symbiote.security.sandbox import Sandbox
from symbiote.security.workspace import Workspace
from symbiote.storage.interface import Storage
from symbiote.storage.pictures import Pictures
from symbiote.storage.stores import Stores
from symbiote.storage.system import System
from symbiote.tools.code.folders import CodeFolders
from symbiote.tools.processes import Processes
from symbiote.tools.registry import Toolbox
from symbiote.tools.reopen import Stubs
from symbiote.tools.skills.library import Skills
from symbiote.usage.ledger import Ledger


def add_models(parts: ServiceRegistry, config: Config, models: Models | None) -> None:
    ledger = parts.add(Ledger(config, lambda text: parts.use(HomeChat).tell(text)))
    chain = parts.add(Chain(config.settings.chain, config.env, ledger))
    parts[Models] = models or chain


def agent_registry(
    parts: ServiceRegistry, config: Config, toolbox: Toolbox, configured: Sequence[Definition]
) -> AgentRegistry:
    settings, use = config.settings, parts.use
    own, named = Role(Definition(""), toolbox, use(Models)), [*configured, *use(Given).agents]
    for model in own.models, *(each.model for each in named):
        if isinstance(model, OwnClientChain):
            model.book_to(use(Ledger))
    return AgentRegistry(own, settings.tools, named, [name for name, each in settings.agents.items() if each.guests])


def add_named_agents(parts: ServiceRegistry, config: Config) -> None:
    use = parts.use
    registry = parts.add(agent_registry(parts, config, use(Toolbox), configured_agents(config, use(Workspace))))

    async def definition(name: str) -> Definition:
        return (await registry.resolve(name)).definition

    use(Stores).append(parts.add(Slices(use(SessionStore), definition)))


def add_agent(parts: ServiceRegistry, config: Config) -> None:
    settings, use = config.settings, parts.use
    policy = parts.add(Policy(settings.tools, use(Workspace), use(Sandbox), use(System)))
    calls = ToolExecutor(
        use(AgentRegistry),
        use(Slices),
        policy,
        use(Workspace),
        use(FileTaint),
        parts,
        lambda *held: use(Approvals).ask(*held),
    )
    parts.add(calls, InnerCalls)
    loop = Loop(
        settings=settings.sessions,
        agents=use(AgentRegistry),
        prompt=parts.add(Prompt(settings, use(Workspace), use(Toolbox), use(CoreMemory), use(Facts), use(Skills))),
        compactor=parts.add(Compactor(use(AgentRegistry), use(MemorySync), calls, settings.sessions.max_tokens)),
        memory_sync=use(MemorySync),
        slices=use(Slices),
        executor=calls,
        ending=parts.add(Ending(use(Checkpoints))),
        pictures=use(Pictures),
        tell_owner=lambda text: use(HomeChat).tell(text),
    )
    outbox = use(Outbox)
    agent = parts.add(
        Agent(
            settings.sessions,
            use(SessionStore),
            parts.add(loop),
            _commands(parts),
            outbox,
            RateLimit(settings.guests.messages_per_minute),
        )
    )
    _add_erasure(parts, agent)
    if settings.memory.reflect:
        parts.add(reflection(parts))
    parts.add(Reopener(agent.session), Stubs)
    parts.add(Approvals(agent, parts.add(HomeChat(agent, settings.home_session)), use(System)))
    parts.add(Threads(agent, parts.use(Storage)))
    contacts = Contacts(
        settings.contacts, use(People), use(Services), use(Rooms), agent.sessions, use(System), account_ids
    )
    parts.add(ChannelMessenger(agent, use(Services), use(Rooms), use(IpcChannel), parts.add(contacts)), Messenger)
    mail = use(Account) if settings.mail else None
    parts.add(
        StatusMonitor(
            settings.name,
            agent,
            use(Chain),
            use(Ledger),
            use(MemoryStore),
            use(Workspace),
            outbox,
            use(Servers).status,
            lambda: storage_status(parts),
            use(Mirror),
            mail,
        )
    )


def reflection(parts: ServiceRegistry) -> Reflection:
    use = parts.use
    return Reflection(use(Agent), use(Facts), use(MemoryStore), use(Models), use(Storage))


def _add_erasure(parts: ServiceRegistry, agent: Agent) -> None:
    use, sessions = parts.use, agent.sessions
    use(Stores).extend(
        [
            Journals(sessions, use(System), agent.loaded, agent.watchers),
            Records(use(MemoryStore)),  # After the journals, which would otherwise hand it the records again.
            SavedFiles(use(Workspace), sessions, use(System)),
            Names(use(System), sessions),
        ]
    )
    forgetter = parts.add(Forgetter(use(Stores), use(System)), Forgetting)
    parts.add(ForgetCommand(forgetter))
    parts.add(Deleter(agent, use(MemoryStore), forgetter))


def _commands(parts: ServiceRegistry) -> Commands:
    """The parts that need the agent do not exist yet, so they are looked up when their command runs."""
    use = parts.use
    table = {
        "status": Command(lambda *sent: use(StatusMonitor).command(*sent)),
        "model": Command(partial(choose_model, use(Chain))),
        "usage": Command(lambda *sent: use(StatusMonitor).usage_command(*sent)),
        "compact": Command(use(Compactor).command, "after"),
        "approve": Command(lambda *sent: use(Approvals).command(True, *sent)),
        "deny": Command(lambda *sent: use(Approvals).command(False, *sent)),
        "permits": Command(lambda *sent: use(Approvals).permits_command(*sent)),
        "undo": Command(partial(undo_command, use(Checkpoints), use(Workspace).root), "after"),
        "memory": Command(partial(memory_command, use(Facts))),
        "forget": Command(lambda *sent: use(ForgetCommand)(*sent), "after"),
    }
    return Commands(
        table,
        on_stop=(use(SubAgentChannel).stop, use(Processes).stop),
        stop_runs=lambda asked: use(Agent).stop_runs(asked),
        answer=lambda *said: use(Approvals).answer(*said),
        ending=use(Ending),
    )


def chores(parts: ServiceRegistry) -> tuple[Chore, ...]:
    use = parts.use

    async def settle_slices() -> None:
        if use(AgentRegistry).definitions:
            await use(Slices).settle()

    async def reflect() -> None:
        if Reflection in parts:
            await use(Reflection).tick()

    return (
        use(Forgetter).resume,
        use(Checkpoints).tidy,
        use(Approvals).expire,
        use(ToolExecutor).tidy,
        use(CodeFolders).tidy,
        use(MemoryStore).tick,
        settle_slices,
        use(People).purge,
        use(Contacts).learn_titles,
        reflect,
    )
