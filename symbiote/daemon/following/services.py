"""What the daemon connects to: chat services, peers, MCP servers, mail and calendars."""

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.runtime.outbox import Outbox
from symbiote.agent.runtime.status import StatusMonitor
from symbiote.agent.session.authority import Authority
from symbiote.channels.ipc import IpcChannel
from symbiote.channels.supervisor import Services, Supervised
from symbiote.channels.table import build_service, enabled, made_from
from symbiote.daemon.connections import Connections
from symbiote.daemon.following.change import Apply, Change
from symbiote.daemon.wiring.channels import channel_context, outlets
from symbiote.daemon.wiring.registry import ServiceRegistry
from symbiote.mail.account import Account
from symbiote.mail.rules import MailWatch
from symbiote.mcp.client import Servers
from symbiote.tools.calendar.service import Calendars
from symbiote.voice.speech import Speech


def channels(change: Change) -> Apply:
    parts, new = change.parts, change.new
    running, context = parts.use(Services), channel_context(parts, new)
    wanted = {
        name: running[name]
        if name in running and made_from(name, change.old) == made_from(name, new)
        else Supervised(name, build_service(name, context), None)
        for name in enabled(new)
    }

    def apply() -> None:
        running.clear()
        running.update(wanted)
        for each in running.values():
            each.voice = parts.use(Speech) if new.settings.voice.reply else None
        _admit_anew(parts)

    return apply


def peers(change: Change) -> Apply:
    use, settings = change.parts.use, change.new.settings

    def apply() -> None:
        use(Authority).ipc = use(IpcChannel).settings = settings.ipc
        use(IpcChannel).most_turns = settings.sessions.max_concurrent
        _admit_anew(change.parts)

    return apply


def _admit_anew(parts: ServiceRegistry) -> None:
    parts.use(Outbox).channels = outlets(parts)
    parts.use(Connections).aside(parts.use(Agent).stop_unauthorized())


def servers(change: Change) -> Apply:
    running, wanted = change.parts.use(Servers), change.stage(Servers(change.new))
    wanted.update({name: each for name, each in running.items() if name in wanted and each.is_like(wanted[name])})

    def apply() -> None:
        running.clear()
        running.update(wanted)

    return apply


def mail(change: Change) -> Apply:
    parts, settings = change.parts, change.new.settings.mail

    def apply() -> None:
        parts.use(StatusMonitor).mail = account = Account(settings, change.new.redact) if settings else None
        parts.renew(Account, account)
        parts.use(MailWatch).follow(settings)

    return apply


def calendars(change: Change) -> Apply:
    built = Calendars(change.new.settings, change.new.proxies)
    return lambda: change.parts.renew(Calendars, built)
