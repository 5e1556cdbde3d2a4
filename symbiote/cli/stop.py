"""`symbiote stop`."""

import os
import signal
import sys
import time
from contextlib import suppress

import click

from symbiote.cli.service.control import in_charge
from symbiote.cli.service.manager import Manager
from symbiote.config.home import Home
from symbiote.core.errors import SymbioteError
from symbiote.daemon.instance import Instance, running

PATIENCE = 20


@click.command()
def stop() -> None:
    """Stop the agent. Unfinished work carries on at the next start."""
    home = Home.default()
    instance = running(home)
    halt(home, manager := in_charge(home, instance))
    click.echo("Stopped." if instance else "Symbiote is not running.")
    if manager:
        click.echo("The service starts again at the next login, or with `symbiote restart`.")


def halt(home: Home, manager: Manager | None) -> None:
    """The manager goes first, or it could take the end for a crash."""
    if manager:
        manager.stop()
    if instance := running(home):
        end(home, instance)


def end(home: Home, instance: Instance) -> None:
    if _ends_on(signal.SIGTERM, home, instance):
        return
    if sys.platform != "win32":
        click.echo(f"It did not stop within {PATIENCE} s; killing it.", err=True)
        if _ends_on(signal.SIGKILL, home, instance):
            return
    raise SymbioteError(f"Process {instance.pid} does not end.")


def _ends_on(number: int, home: Home, instance: Instance) -> bool:
    with suppress(ProcessLookupError):
        os.kill(instance.pid, number)
    give_up = time.monotonic() + PATIENCE
    while (now := running(home)) and now.pid == instance.pid:
        if time.monotonic() > give_up:
            return False
        time.sleep(0.05)
    return True
