"""Builds the channels."""

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.runtime.attachments import Attachments
from symbiote.agent.runtime.channel_trouble import tell_of_trouble
from symbiote.agent.runtime.home_chat import HomeChat
from symbiote.agent.runtime.outbox import Outbox
from symbiote.agent.runtime.subagents import SubAgentChannel
from symbiote.agent.session.authority import Authority
from symbiote.channels.declaration import ChannelContext
from symbiote.channels.http import HttpChannel
from symbiote.channels.ipc import IpcChannel
from symbiote.channels.rooms import Rooms
from symbiote.channels.supervisor import Services, Supervised
from symbiote.channels.table import build_service, enabled
from symbiote.config.load import Config
from symbiote.core.channels import Channel, Voice
from symbiote.core.people import HTTP, IPC, PARENT, ROOM
from symbiote.core.tools import SubAgents
from symbiote.daemon.wiring.registry import ServiceRegistry
from symbiote.security.file_taint import FileTaint
from symbiote.security.people import People
from symbiote.security.workspace import Workspace
from symbiote.storage import open_storage
from symbiote.storage.pictures import Pictures
from symbiote.storage.system import System
from symbiote.voice.speech import Speech


def add_channels(parts: ServiceRegistry, config: Config) -> None:
    use, voice = parts.use, parts.add(Speech(config.settings.voice, config.proxies), Voice)
    speaker = voice if config.settings.voice.reply else None
    context = channel_context(parts, config)
    built = {name: build_service(name, context) for name in enabled(config)}
    running = parts.add(Services({name: Supervised(name, each, speaker) for name, each in built.items()}))
    parts.add(IpcChannel(config.settings.ipc, config.settings.sessions.max_concurrent, config.proxies))
    parts.add(Rooms(use(System), config.proxies))
    parts.add(SubAgentChannel(lambda: use(Agent), config.settings.sessions.max_subagents), SubAgents)
    people = parts.add(People(use(System), lambda text: use(HomeChat).tell(text)))
    authority = parts.add(Authority(people, running, config.settings.ipc))
    parts.add(Outbox(outlets(parts), authority))
    parts.add(Attachments(use(Pictures), use(Workspace), use(FileTaint), voice))


def channel_context(parts: ServiceRegistry, config: Config) -> ChannelContext:
    return ChannelContext(
        config,
        open_storage(config),
        tell_owner=lambda text, broken: tell_of_trouble(parts.use(Agent), parts.use(HomeChat), text, broken),
    )


def outlets(parts: ServiceRegistry) -> dict[str, Channel]:
    """Where a reply can go."""
    use = parts.use
    peers = {IPC: use(IpcChannel)} if use(IpcChannel).settings.keyring else {}
    return {HTTP: HttpChannel(), ROOM: use(Rooms), PARENT: use(SubAgentChannel), **use(Services), **peers}
