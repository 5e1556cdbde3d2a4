"""Starts and stops a home's daemon through this system's service manager."""

import sys
import time
from pathlib import Path

import click

from symbiote.cli.service.manager import Manager
from symbiote.cli.terminal import show_sign_in
from symbiote.config.env import TOKEN, read_env
from symbiote.config.home import Home
from symbiote.core.errors import SymbioteError
from symbiote.daemon.instance import Instance, running

PATIENCE = 90


def manager_for(home: Home) -> Manager:
    if sys.platform == "win32":
        from symbiote.cli.service.windows import TaskScheduler as Native
    elif sys.platform == "darwin":
        from symbiote.cli.service.launchd import Launchd as Native
    else:
        from symbiote.cli.service.systemd import Systemd as Native
    return Native(home)


def in_charge(home: Home, instance: Instance | None) -> Manager | None:
    """The home's service, unless there is none or the running daemon was started by hand."""
    manager = manager_for(home)
    return manager if manager.file.exists() and (not instance or instance.launch.service) else None


def start_service(manager: Manager) -> None:
    """Return once the daemon accepts messages or stands by, or fail as it failed."""
    home = manager.home
    home.create()
    manager.output.write_bytes(b"")
    manager.start()
    give_up = time.monotonic() + PATIENCE
    while not ((instance := running(home)) and instance.url):
        if instance and instance.waiting:
            click.echo(f"The service {manager.name} is standing by. {instance.waiting}")
            return
        if cause := last_error(manager.output):
            raise SymbioteError(f"The service did not start: {cause}")
        if time.monotonic() > give_up:
            raise SymbioteError(f"The service is {manager.state()}, but does not answer. See {manager.output}.")
        time.sleep(0.05)
    click.echo(f"The service {manager.name} is running at {instance.url}.")
    show_sign_in(instance.url, read_env(home.env).get(TOKEN, ""))


def last_error(output: Path) -> str:
    said = output.read_text(encoding="utf-8", errors="replace") if output.exists() else ""
    return "" if "\nError: " not in f"\n{said}" else f"\n{said}".rpartition("\nError: ")[2].strip()
