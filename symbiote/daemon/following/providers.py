"""The providers and the budget."""

import time

from symbiote.agent.runtime.agent import Agent
from symbiote.core.errors import Invalid
from symbiote.core.models import Models
from symbiote.daemon.connections import Connections
from symbiote.daemon.following.change import Apply, Change
from symbiote.providers.chain import Chain
from symbiote.usage.ledger import Ledger


def chain(change: Change) -> Apply:
    use, settings = change.parts.use, change.new.settings
    try:
        links = use(Chain).link(settings.chain, change.new.env)
    except Invalid as error:
        raise Invalid(f"{'provider' if settings.provider else 'providers'}: {error}") from None

    def apply() -> None:
        use(Chain).follow(links, change.new.env)
        if change.parts[Models] is use(Chain):
            use(Connections).aside(use(Chain).warm_up())

    return apply


def budget(change: Change) -> Apply:
    """The ledger reads the cap when it acts. What waits for budget tries again now."""
    use = change.parts.use

    def apply() -> None:
        use(Ledger).wake()
        for session in list(use(Agent).loaded.values()):
            if session.retry_at:
                session.retry_at = time.monotonic()
                use(Agent).runner.wake(session)

    return apply
