"""Builds the unread notices, and their way to closed browsers."""

from symbiote.agent.runtime.agent import Agent
from symbiote.api.guard import Guard
from symbiote.api.push import Push
from symbiote.api.unread import Notices
from symbiote.config.load import Config
from symbiote.daemon.wiring.registry import ServiceRegistry
from symbiote.security.dialer import Dialer
from symbiote.security.people import People
from symbiote.storage.interface import Storage
from symbiote.storage.stores import Stores


def add_notices(parts: ServiceRegistry) -> None:
    use = parts.use
    notices = parts.add(Notices(use(Agent), use(Storage)))
    use(Stores).append(notices)  # After the journals, from which it reads what is left.
    push = parts.add(Push(use(Config), notices, use(People), use(Dialer), use(Storage)))
    use(Guard).on_leave.append(push.unsubscribe)
