"""`symbiote init --calendar`."""

import asyncio
import re
from collections.abc import Mapping
from typing import Any

import click

from symbiote.cli.terminal import attended, save_secret, show
from symbiote.config.extras import missing
from symbiote.config.home import Home
from symbiote.config.proxy import Proxies
from symbiote.config.section import validate
from symbiote.config.settings import Settings
from symbiote.core.errors import Invalid, SymbioteError


def add_calendar(home: Home, name: str, written: dict[str, Any], env: Mapping[str, str], check: bool) -> dict[str, Any]:
    """Ask for the calendar, try it, store its secrets, and return the settings to write."""
    from symbiote.daemon.process import furnish
    from symbiote.tools.calendar.trial import try_calendar

    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):  # It becomes part of a variable's name.
        raise Invalid('--calendar takes a name in small letters and digits, such as "home".')
    if not isinstance(others := written.get("calendars", {}), dict):
        raise Invalid("calendars should be an object, {…}.")
    entry: dict[str, Any] = {"url": click.prompt("ICS link or CalDAV address (not shown)", hide_input=attended())}
    if user := click.prompt("User (Enter for none)", default="", show_default=False).strip():
        entry |= {"user": user, "password": click.prompt("Password (not shown)", hide_input=attended())}
    settings = validate(Settings, {"calendars": {name: entry}}).calendars[name]
    if not settings.is_link and click.confirm("Can only you read it? Then adding an event never needs approval"):
        entry["private"] = True
    if check:
        try:
            show(asyncio.run(try_calendar(name, settings, Proxies(env))))
        except SymbioteError as error:
            raise SymbioteError(f"{error} Nothing was written.") from None
    furnish(home)
    for key in "url", "password":
        if key in entry:
            variable = f"{name}_calendar_{key}".upper()
            save_secret(home, variable, entry[key])
            entry[key] = f"${{{variable}}}"
    if command := missing("calendar"):
        click.echo(f"Calendars need an extra. Install it with: {command}")
    return written | {"calendars": others | {name: entry}}
