"""Processes that belong to no terminal."""

import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from symbiote.config.home import Home
from symbiote.core.errors import SymbioteError
from symbiote.daemon.instance import Launch, running


def spawn_module(
    words: Sequence[str], output: Path, stdin: int, env: Mapping[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """Run `python -m WORDS` where Ctrl-C and a closing terminal do not reach it."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    command = [sys.executable, "-P", "-m", *words]  # -P: nothing is imported from the current folder
    if output.exists():
        output.replace(output.with_name(f"{output.name}.1"))
    with output.open("ab") as file:  # appended to, so that the daemon can empty it in place
        return subprocess.Popen(
            command, stdin=stdin, stdout=file, stderr=file, env=env, start_new_session=True, creationflags=flags
        )


def start_in_background(home: Home, launch: Launch) -> str:
    """Return the daemon's address once it accepts messages, or fail as it failed."""
    words = ["symbiote", "start", "--background"]
    if launch.config:
        words.append(f"--config={launch.config}")
    if launch.local is not None:
        words += ["--local", launch.local] if launch.local else ["--local"]
    output = home.logs / "stderr.log"
    child = spawn_module(words, output, subprocess.DEVNULL)
    while child.poll() is None:
        if (instance := running(home)) and instance.url:
            return instance.url
        time.sleep(0.05)
    if said := output.read_text(encoding="utf-8", errors="replace").strip():
        click.echo(said, err=True)
        sys.exit(max(child.returncode, 1))
    raise SymbioteError(f"The daemon ended as it started, with status {child.returncode}. See `symbiote logs`.")
