"""`symbiote chat`."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from symbiote.cli.chat_files import read_attachments, save
from symbiote.cli.client import Client, Form
from symbiote.cli.options import TERMINAL_SESSION
from symbiote.cli.terminal import CONTROLS, argument, show
from symbiote.config.home import Home
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.session_id import check_session_id
from symbiote.core.text import shorten

LONGEST = 2_000_000  # the most that the daemon takes in one request
INTERRUPTED = 130
SUBJECTS = ("command", "path", "url", "query")


@click.command()
@click.argument("message", nargs=-1)
@click.option("--session", "-s", default=TERMINAL_SESSION, show_default=True, help="The conversation to carry on.")
@click.option(
    "--attach",
    "-a",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Send this file with the message. It can be repeated.",
)
@click.option(
    "--save-to",
    default=".",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for files that the agent sends. By default, the current one.",
)
def chat(message: tuple[str, ...], session: str, attach: tuple[Path, ...], save_to: Path) -> None:
    """Talk to the running agent.

    With MESSAGE, or with text on standard input, print one answer and exit. Ctrl-C stops the agent's turn.
    """
    check_session_id(session)
    client = Client(Home.default())
    if not message and sys.stdin.isatty():
        _converse(client, session, list(attach), save_to)
    elif not _ask(client, session, " ".join(message) if message else sys.stdin.read(LONGEST + 1), attach, save_to):
        sys.exit(INTERRUPTED)


def _converse(client: Client, session: str, attached: list[Path], folder: Path) -> None:
    if sys.platform != "win32":
        import readline  # noqa: F401  (gives input() line editing and history)
    click.echo("/help lists the commands. /attach PATH adds a file. Ctrl-C stops an answer; /exit leaves.")
    with suppress(EOFError, KeyboardInterrupt):
        while (text := input("> ").strip()) not in ("/exit", "/quit"):
            try:
                command, _, rest = text.partition(" ")
                if command == "/attach":
                    attached = _attach(attached, rest)
                elif text.startswith("/") and "/" not in command[1:]:  # The files wait for a message.
                    _ask(client, session, text, (), folder, in_person=True)
                elif text or attached:
                    files, attached = attached, []
                    _ask(client, session, text, files, folder, in_person=True)
            except SymbioteError as error:
                click.echo(f"Error: {error}", err=True)
    click.echo()


def _attach(attached: list[Path], typed: str) -> list[Path]:
    if not (name := typed.strip().strip("'\"")):
        raise Invalid("Say which file: /attach PATH.")
    paths = [*attached, Path(os.path.expanduser(name))]
    read_attachments(paths)  # What is wrong is said now, before a message has been typed.
    _note(f"{paths[-1].name} goes with your next message.")
    return paths


def _ask(
    client: Client, session: str, text: str, attached: Sequence[Path], folder: Path, in_person: bool = False
) -> bool:
    """False if Ctrl-C stopped the turn."""
    text = argument(text)
    if len(text.encode()) > LONGEST:
        raise Invalid("A message is at most 2 MB. Put a longer text in the workspace, and name the file.")
    fields, files = {"text": text, "sessionId": session}, read_attachments(attached)
    flags = {"stream": True, "inPerson": in_person}
    form = fields | {name: json.dumps(value) for name, value in flags.items()}
    try:
        _print_answer(client, Form(form, files) if files else {**fields, **flags}, folder)
    except KeyboardInterrupt:
        click.echo(client.post("chat", {"text": "/stop", "sessionId": session})["text"], err=True)
        return False
    return True


def _print_answer(client: Client, body: object, folder: Path) -> None:
    """A terminal sees the answer grow. A pipe cannot take back a draft, so it gets the final text alone."""
    live, draft = sys.stdout.isatty(), ""
    try:
        for name, data in client.stream("chat", body):
            if name == "error":
                _save_files(client, data, folder)
                raise SymbioteError(data["error"])
            if name == "done":
                if draft.strip() != data["text"].strip():
                    show(("\n" if draft else "") + data["text"])
                elif draft:
                    show("")
                draft = ""
                _save_files(client, data, folder)
                return
            if name == "notice":
                notice = ": ".join(filter(None, [data["provider"], data["message"]]))
                _note(f"[{notice}]")
            elif name == "delta" and live:
                draft += data["text"]
                show(data["text"], end="")
            elif name in ("reset", "tool"):
                if draft:
                    show("")
                    draft = ""
                if name == "tool" and data["state"] == "started":
                    _note(f"[{data['name']}] {_subject(data['arguments'])}".rstrip())
    finally:
        if draft:
            show("")
    raise SymbioteError("The daemon stopped before it answered. It takes the message up again when it starts.")


def _subject(arguments: str) -> str:
    """What a call works on, in one line."""
    given = json.loads(arguments)
    return shorten(" ".join(next((str(given[key]) for key in SUBJECTS if given.get(key)), "").split()), 300)


def _save_files(client: Client, answer: dict[str, Any], folder: Path) -> None:
    problems = []
    for file in answer.get("files", ()):
        try:
            data = b"".join(client.download(f"sessions/{answer['sessionId']}/files/{file['id']}"))
            if len(data) != file["size"]:
                raise SymbioteError("The download was cut short.")
            _note(f"Saved {argument(str(save(folder, file['name'], data)))}")
        except (OSError, SymbioteError) as error:
            problems.append(CONTROLS.sub("", f"{file['name']} was not saved, and is still in the console: {error}"))
    if problems:
        raise SymbioteError("\n".join(problems))


def _note(text: str) -> None:
    click.secho(CONTROLS.sub("", text), dim=True, err=True)
