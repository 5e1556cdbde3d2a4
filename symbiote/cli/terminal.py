"""What is said only to a person at a terminal, and how text is made safe to show there."""

import os
import re
import sys
from datetime import datetime
from typing import TextIO
from urllib.parse import urlencode

import click

from symbiote.config.env import write_env
from symbiote.config.home import Home

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def attended() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def argument(text: str) -> str:
    """Under an ASCII locale, Python hands over an argument's other bytes as surrogates."""
    return text.encode(errors="surrogateescape").decode("utf-8-sig", "replace")


def show(text: str, *, end: str = "\n") -> None:
    """Print text that others wrote. A terminal would obey its control characters."""
    print(CONTROLS.sub("", text) if sys.stdout.isatty() else text, end=end, flush=True)


def print_plain(text: str, file: TextIO | None = None) -> None:
    """Controls go even from a pipe, which mostly ends in a pager. JSON has them escaped, and so loses nothing."""
    print(CONTROLS.sub("", text), file=file, flush=True)


def local_time(moment: str) -> datetime:
    return datetime.fromisoformat(moment).astimezone()


def show_sign_in(url: str, token: str) -> None:
    """The link holds the owner's token, so it never goes to a pipe or a log."""
    if sys.stdout.isatty():
        click.echo(f"Sign in: {url}/?{urlencode({'token': token})}")


def save_secret(home: Home, variable: str, value: str) -> None:
    """Keep it in .env, and say so if it would not be used."""
    write_env(home.env, variable, value)
    if (os.environ.get(variable) or value) != value:
        click.echo(f"Unset {variable} in your environment: it wins over the one just saved.", err=True)
