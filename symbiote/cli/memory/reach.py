"""Finds the way to the store: through the daemon if it runs, else directly."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from symbiote.cli.memory.remote import Remote
from symbiote.config.home import Home
from symbiote.core.errors import Busy
from symbiote.daemon.instance import AlreadyRunning, Launch, StandingBy, claim, running

if TYPE_CHECKING:
    from symbiote.cli.memory.direct import Direct

PATIENCE = 30


@contextmanager
def reach(*, writes: bool = True) -> Iterator["Remote | Direct"]:

    home, give_up = Home.default(), time.monotonic() + PATIENCE
    home.create()
    with ExitStack() as stack:
        while not ((instance := running(home)) and instance.url):
            if instance and instance.waiting:
                raise StandingBy(instance)
            try:
                stack.enter_context(claim(home, Launch()))
            except AlreadyRunning:
                if time.monotonic() > give_up:
                    raise Busy("Symbiote is starting, or another command is using its memory. Try again.") from None
                time.sleep(0.1)
            else:
                from symbiote.cli.memory.direct import Direct  # loads the index, which a client can do without
                from symbiote.cli.offline import holding
                from symbiote.config.load import load

                stack.enter_context(holding(config := load(home), writes=writes))
                yield stack.enter_context(closing(Direct(config)))
                return
        yield Remote(home)
