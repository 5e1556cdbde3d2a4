"""The mail's part of `symbiote init`."""

import asyncio
import sys
from collections.abc import Mapping
from typing import Any

import click

from symbiote.cli.terminal import attended, save_secret
from symbiote.config.extras import missing
from symbiote.config.home import Home
from symbiote.config.mail import MailSettings
from symbiote.config.mail_services import service_of
from symbiote.config.section import validate
from symbiote.core.errors import Invalid, SymbioteError

GIVEN, VARIABLE = "symbiote.init.mail", "MAIL_PASSWORD"
FLAGS = {
    "address": ("ADDRESS", "Your mail address"),
    "password": ("PASSWORD", "Its app password; `-` reads standard input"),
    "user": ("NAME", "The name to log in with, if not the address"),
    "imap": ("URL", "Such as imaps://HOST. Known for big providers"),
    "smtp": ("URL", "Such as smtps://HOST. Known for big providers"),
}


def mail_options(command: click.Command) -> click.Command:
    def keep(ctx: click.Context, option: click.Parameter, value: str | bool | None) -> None:
        if value:
            ctx.meta.setdefault(GIVEN, {})[str(option.name).removeprefix("mail_")] = value

    shared: dict[str, Any] = {"expose_value": False, "callback": keep}
    text = "Connect your mailbox. Without --provider, only mail is set up."
    command.params.append(click.Option(["--mail"], is_flag=True, help=text, **shared))
    for name, (metavar, text) in FLAGS.items():
        command.params.append(
            click.Option([f"--mail-{name}"], metavar=metavar, help=f"{text}. Implies --mail.", **shared)
        )
    return command


class MailSetup:
    def __init__(self) -> None:
        given = click.get_current_context().meta.get(GIVEN, {})
        self.wanted = bool(given)
        self._section = {name: given[name].strip() for name in FLAGS if name in given}

    def run(self, written: Mapping[str, Any], env: Mapping[str, str], *, check: bool) -> None:
        """Nothing is written yet."""
        if not self.wanted:
            return
        if not isinstance(old := written.get("mail") or {}, dict):
            raise Invalid("mail should be an object, {…}.")
        section = self._section
        if "address" not in section:
            section["address"] = _ask("address", "Your mail address", old.get("address"))
        if same := section["address"] == old.get("address"):  # Another account's servers must not get this password.
            section |= {name: old[name] for name in ("user", "imap", "smtp") if name in old and name not in section}
        if service := service_of(section["address"], section.get("imap")):
            if not service.takes_passwords:
                raise Invalid(service.advice)
            click.echo(service.advice)
        for kind in "imap", "smtp":
            if not service and kind not in section:
                section[kind] = _ask(kind, f"The {kind.upper()} server, as {kind}s://HOST or {kind}://HOST")
        if section.get("password") == "-":
            section["password"] = sys.stdin.readline().strip()
        elif "password" not in section:
            section["password"] = _ask(
                "password", "Password (not shown)", env.get(VARIABLE) if same or not old else None
            )
        settings = validate(MailSettings, section, "mail")
        if install := missing("mail"):
            click.echo(f"Mail needs an extra, so the login was not tried. Install it with: {install}")
        elif check:
            from symbiote.mail.check import check_login

            try:
                asyncio.run(check_login(settings))
            except SymbioteError as error:
                raise SymbioteError(f"{error} Nothing was written.") from None

    def save(self, home: Home, written: dict[str, Any]) -> dict[str, Any]:
        """Store the password, and return the settings to write."""
        if not self.wanted:
            return written
        save_secret(home, VARIABLE, self._section["password"])
        kept = {name: value for name, value in (written.get("mail") or {}).items() if name not in FLAGS}
        return written | {"mail": kept | self._section | {"password": f"${{{VARIABLE}}}"}}


def _ask(flag: str, question: str, default: str | None = None) -> str:
    if attended():
        secret = flag == "password"
        return str(click.prompt(question, default=default, hide_input=secret, show_default=not secret)).strip()
    if not default:
        raise Invalid(f"There is no terminal to ask at. Give --mail-{flag}.")
    return default
