"""Processes that belong to no terminal."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import click

from symbiote.config.home import Home
from symbiote.core.errors import SymbioteError
from symbiote.daemon.instance import Instance, Launch, running


def new_log(path: Path) -> BinaryIO:
    """A file for a process's output. That of its last run is kept beside it."""
    if path.exists():
        path.replace(path.with_name(f"{path.name}.1"))
    return path.open("ab")  # appended to, so that the daemon can empty it in place


def _detach(words: Sequence[str], output: Path) -> subprocess.Popen[bytes]:
    """Run Symbiote where Ctrl-C and a closing terminal do not reach it. It keeps our keys, and outlives us."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    command = [sys.executable, "-P", "-m", "symbiote", *words]  # -P: nothing is imported from the current folder
    with new_log(output) as file:
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True, creationflags=flags
        )


def start_in_background(home: Home, launch: Launch) -> Instance:
    """Return once the daemon accepts messages or stands by, or fail as it failed."""
    words = ["start", "--background"]
    if launch.standby:
        words.append("--standby")
    if launch.config:
        words.append(f"--config={launch.config}")
    if launch.local is not None:
        words += ["--local", launch.local] if launch.local else ["--local"]
    output = home.logs / "stderr.log"
    child = _detach(words, output)
    while child.poll() is None:
        if (instance := running(home)) and (instance.url or instance.waiting):
            return instance
        time.sleep(0.05)
    if said := output.read_text(encoding="utf-8", errors="replace").strip():
        click.echo(said, err=True)
        sys.exit(max(child.returncode, 1))
    raise SymbioteError(f"The daemon ended as it started, with status {child.returncode}. See `symbiote logs`.")
