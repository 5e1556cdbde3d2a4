"""The parts that only take new values."""

from symbiote.agent.gateways.briefing import Briefing
from symbiote.agent.gateways.contacts import Contacts
from symbiote.agent.runtime.agent import Agent
from symbiote.agent.runtime.home_chat import HomeChat
from symbiote.agent.runtime.reflection import Reflection
from symbiote.agent.runtime.status import StatusMonitor
from symbiote.agent.runtime.subagents import SubAgentChannel
from symbiote.agent.turn.compactor import Compactor
from symbiote.agent.turn.loop import Loop
from symbiote.agent.turn.memory_sync import MemorySync
from symbiote.agent.turn.prompt import Prompt
from symbiote.api.guard import Guard
from symbiote.daemon.following.change import Apply, Change
from symbiote.daemon.wiring.agent import reflection
from symbiote.daemon.wiring.schedule import check_heartbeat
from symbiote.memory.store import MemoryStore
from symbiote.schedule.clock import Clock
from symbiote.schedule.pulse import Pulse
from symbiote.voice.speech import Speech


def prompt(change: Change) -> Apply:
    use, settings = change.parts.use, change.new.settings

    def apply() -> None:
        use(Prompt).follow(settings)
        use(Briefing).settings = settings
        use(StatusMonitor).name = settings.name

    return apply


def sessions(change: Change) -> Apply:
    use, settings = change.parts.use, change.new.settings

    def apply() -> None:
        use(Loop).settings = settings.sessions
        use(Compactor).most_tokens = settings.sessions.max_tokens
        use(SubAgentChannel).most_running = settings.sessions.max_subagents
        use(HomeChat).chosen = settings.home_session
        use(Contacts).named = settings.contacts
        use(Agent).set_limits(settings.sessions, settings.guests.messages_per_minute)

    return apply


def memory(change: Change) -> Apply:
    parts, settings = change.parts, change.new.settings.memory

    def apply() -> None:
        parts.use(MemoryStore).follow(settings)
        parts.use(MemorySync).budget_tokens = settings.recall_tokens
        parts.renew(Reflection, (parts.get(Reflection) or reflection(parts)) if settings.reflect else None)

    return apply


def voice(change: Change) -> Apply:
    return lambda: change.parts.use(Speech).follow(change.new.settings.voice)


def schedule(change: Change) -> Apply:
    use, settings = change.parts.use, change.new.settings
    check_heartbeat(settings, use(Clock))

    def apply() -> None:
        use(Clock).follow(settings.zone)
        use(Pulse).follow(settings.cron.heartbeat)

    return apply


def guard(change: Change) -> Apply:
    return lambda: change.parts.use(Guard).follow(change.new)
