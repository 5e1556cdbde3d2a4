"""Checks that each calendar answers."""

import asyncio
from collections.abc import Iterator

from symbiote.cli.doctor.finding import Finding, ok, with_config, wrong
from symbiote.config.load import Config
from symbiote.core.errors import SymbioteError


@with_config
def calendars(config: Config) -> Iterator[Finding]:
    from symbiote.tools.calendar.trial import try_calendar

    for name, entry in config.settings.calendars.items():
        try:
            yield ok(asyncio.run(try_calendar(name, entry, config.proxies)))
        except SymbioteError as error:
            yield wrong(f"{name}: {error}", f"Check calendars.{name}, or run `symbiote init --calendar {name}`.")
