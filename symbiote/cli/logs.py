"""`symbiote logs`."""

import os
import time
from contextlib import suppress
from pathlib import Path

import click

from symbiote.cli.terminal import show
from symbiote.config.home import Home
from symbiote.core.errors import NotFound


class Tail:
    """Reads what a rotating log has gained. It keeps no file open, which on Windows would block the rotation."""

    def __init__(self, path: Path) -> None:
        self._path, self._inode, self._offset = path, 0, 0

    def new_lines(self) -> list[str]:
        try:
            with self._path.open("rb") as file:
                now = os.fstat(file.fileno())
                if now.st_ino != self._inode or now.st_size < self._offset:
                    self._inode, self._offset = now.st_ino, 0
                file.seek(self._offset)
                lines = [line for line in file if line.endswith(b"\n")]
        except FileNotFoundError:
            return []
        self._offset += sum(map(len, lines))
        return [line.decode(errors="replace").rstrip("\r\n") for line in lines]


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Keep printing new lines, until Ctrl-C.")
@click.option("--lines", "-n", type=click.IntRange(0), default=50, show_default=True, help="How many old lines.")
def logs(follow: bool, lines: int) -> None:
    """Show the end of the agent's log."""
    path = Home.default().log_file
    if not follow and not path.exists():
        raise NotFound(f"There is no log yet. `symbiote start` writes {path}.")
    tail = Tail(path)
    old = tail.new_lines()
    for line in old[max(0, len(old) - lines) :]:
        show(line)
    with suppress(KeyboardInterrupt):
        while follow:
            time.sleep(0.2)
            for line in tail.new_lines():
                show(line)
