"""`symbiote init`."""

import asyncio
import sys
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from symbiote.cli.init_calendar import add_calendar
from symbiote.cli.init_channels import ChannelSetup, WithChannels
from symbiote.cli.init_mail import MailSetup, mail_options
from symbiote.cli.login import copilot_login
from symbiote.cli.terminal import argument, attended, save_secret
from symbiote.config.env import read_env, with_environment
from symbiote.config.home import Home
from symbiote.config.load import read_settings
from symbiote.config.proxy import Proxies
from symbiote.config.section import validate
from symbiote.config.settings import ProviderSettings, Settings
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.redact import Redactor
from symbiote.daemon.instance import running
from symbiote.providers.discover import KEY_VARIABLES, check
from symbiote.providers.table import ROWS, find_row, make_provider

LOCAL = "local"


@dataclass(frozen=True)
class Choice:
    """The provider, as far as flags and answers have settled it."""

    type: str
    model: str | None
    base_url: str | None
    key: str | None

    @property
    def variable(self) -> str:
        return find_row(self.type).key_variable or "MODEL_API_KEY"

    @property
    def entry(self) -> dict[str, str]:
        fields = {"type": self.type, "model": self.model or find_row(self.type).model, "baseUrl": self.base_url}
        if self.key and not find_row(self.type).key_variable:
            fields["apiKey"] = f"${{{self.variable}}}"
        return {name: value for name, value in fields.items() if value}


@mail_options
@click.command(cls=WithChannels)
@click.option("--provider", metavar="TYPE", help=f"One of {', '.join(ROWS)}; or {LOCAL}. With it, nothing is asked.")
@click.option("--model", help="The model's name. Most providers have a default.")
@click.option("--base-url", metavar="URL", help="The service's address, if not the usual one.")
@click.option("--api-key", metavar="KEY", help="`-` reads standard input. By default, the provider's usual variable.")
@click.option("--name", type=argument, help="What the agent is called.")
@click.option("--timezone", metavar="ZONE", help="Such as Europe/Berlin. By default, the machine's.")
@click.option("--port", type=int, help="The port of the web page and the API.")
@click.option(
    "--from",
    "rival",
    type=click.Choice(["openclaw", "nanobot", "hermes"], case_sensitive=False),
    help="Bring that agent's persona files, memory and skills. Without --provider, nothing else is set up.",
)
@click.option("--from-path", type=click.Path(path_type=Path), metavar="DIR", help="Its folder, if not the usual one.")
@click.option("--calendar", metavar="NAME", help="Ask for a calendar's address and login, and set up only that.")
@click.option("--no-check", is_flag=True, help="Do not try the key.")
@click.option("--force", is_flag=True, help="Replace the provider and its key without asking.")
def init(
    provider: str | None,
    model: str | None,
    base_url: str | None,
    api_key: str | None,
    name: str | None,
    timezone: str | None,
    port: int | None,
    rival: str | None,
    from_path: Path | None,
    calendar: str | None,
    no_check: bool,
    force: bool,
) -> None:
    """Write the settings, the key and starter persona files. Other settings and existing persona files are kept."""
    from symbiote.config.editing import save_changes
    from symbiote.daemon.process import furnish

    home, wizard = Home.default(), provider is None
    channels, mail = ChannelSetup(), MailSetup()
    has_steps = bool(channels.steps) or mail.wanted
    if calendar and (provider or model or base_url or api_key or name or timezone or port or rival or has_steps):
        raise Invalid("--calendar sets up only the calendar. Drop the other flags.")
    if from_path and not rival:
        raise Invalid("--from-path needs --from, to say whose folder it is.")
    if rival:
        from symbiote.cli.migrate import migrate

        if wizard and (model or base_url or api_key or name or timezone or port):
            raise Invalid("Without --provider, --from sets nothing. Give --provider, or drop the other flags.")
        migrate(home, rival, from_path)
        if wizard and not has_steps:
            if instance := running(home):
                click.echo(f"Symbiote is already running (process {instance.pid}).")
            else:
                click.echo("Next: symbiote " + ("start" if home.settings.exists() else "init"))
            return
    if wizard and not has_steps and not calendar and not attended():
        raise Invalid("There is no terminal to ask at. Give --provider; `symbiote init --help` lists the flags.")
    written = read_settings(home.settings) if home.settings.exists() else {}
    if not isinstance(written, dict):
        raise Invalid(f"{home.settings} should hold an object, {{…}}.")
    before, stored = deepcopy(written), read_env(home.env)
    env = with_environment(stored)

    if calendar:
        save_changes(home, before, add_calendar(home, calendar, written, env, check=not no_check))
        click.echo(_next_step(home))
        return
    if has_steps and wizard:
        if model or base_url or api_key or name or timezone or port:
            raise Invalid(
                "Without --provider, only the channel or mail is set up. Give --provider, or drop the other flags."
            )
        channels.run(written, env, check=not no_check)
        mail.run(written, env, check=not no_check)
        furnish(home)
        save_changes(home, before, mail.save(home, channels.save(home, written)))
        then = " or ".join(dict.fromkeys(step.then for step in channels.steps.values())) or "ask about your mail"
        click.echo(f"{_next_step(home)}, then {then}.")
        return
    if home.settings.exists() and not force:
        _confirm(f"{home.settings} exists. Replace its provider?")
    if wizard and not name:
        name = click.prompt("The agent's name", default=written.get("name", "Symbiote"))
    given = {"name": name, "timezone": timezone, "webPort": port}
    settings: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    validate(Settings, settings)
    key = (sys.stdin.readline() if api_key == "-" else api_key or "").strip()
    choice = Choice(provider or _ask_type(env), model, base_url, key or None)
    if choice.type != LOCAL:
        choice = _settle(choice, env, wizard=wizard, try_key=not no_check)
        settings["providers"] = [choice.entry]
        if choice.key and stored.get(choice.variable, choice.key) != choice.key and not force:
            _confirm(f"{home.env} holds another {choice.variable}. Replace it?")
    channels.run(written, env, check=not no_check)
    mail.run(written, env, check=not no_check)

    furnish(home)
    written = mail.save(home, channels.save(home, written))
    if choice.type != LOCAL and choice.key:
        save_secret(home, choice.variable, choice.key)
    kept = {key: value for key, value in written.items() if key not in ("provider", "providers")}
    save_changes(home, before, kept | settings)
    click.echo(f"Settings: {home.settings}\nSecrets:  {home.env}\nPersona:  {home.workspace}")
    if wizard:
        click.echo("\n".join([*channels.hints(), "To connect your mailbox: symbiote init --mail"]))
    start = f"symbiote start --local {model or ''}".rstrip() if choice.type == LOCAL else "symbiote start"
    click.echo(_next_step(home, start))


def _next_step(home: Home, start: str | None = None) -> str:
    """`start` is the command that uses the provider just chosen, if one was."""
    if not (instance := running(home)):
        return f"Next: {start or 'symbiote start'}"
    # The --config and --local that it was started with would hide what was just written.
    launch = instance.launch
    other_file = launch.config and Path(launch.config).resolve() != home.settings.resolve()
    other_model = start and (launch.local is not None or "--local" in start)
    running_now = f"Symbiote is already running (process {instance.pid})"
    if other_file or other_model:
        return f"{running_now}, still with its old settings.\nNext: symbiote stop, then {start or 'symbiote start'}"
    return f"{running_now}, and takes up the new settings by itself.\nNext: symbiote status"


def _confirm(question: str) -> None:
    if not attended():
        raise SymbioteError(f"{question} Add --force to do so.")
    click.confirm(question, abort=True)


def _ask_type(env: dict[str, str]) -> str:
    click.echo(f'Choose "{LOCAL}" to run a model on this machine, with no key.')
    default = next((kind for kind, variable in KEY_VARIABLES.items() if variable in env), LOCAL)
    return str(click.prompt("Provider", type=click.Choice([LOCAL, *ROWS]), default=default))


def _settle(given: Choice, env: dict[str, str], *, wizard: bool, try_key: bool) -> Choice:
    """Fill in what is missing and prove it. The wizard asks again until it works."""
    while True:
        choice = _ask_details(given, env) if wizard else given
        choice = replace(choice, key=choice.key or env.get(choice.variable))
        try:
            entry = validate(ProviderSettings, choice.entry | {"apiKey": choice.key})
            make_provider(entry, env)
            if try_key:
                click.echo(f"Trying {entry.model}…")
                asyncio.run(check(entry, env))
        except SymbioteError as error:
            cause = Redactor([choice.key or ""])(str(error))
            if not wizard or not click.confirm(f"{cause}\nTry again?", default=True):
                raise SymbioteError(f"{cause.rstrip('.')}. Nothing was written.") from None
        else:
            return choice


def _ask_details(given: Choice, env: dict[str, str]) -> Choice:
    row, url, key = find_row(given.type), given.base_url, given.key
    if not (url or row.base_url or row.type == "ollama"):
        url = click.prompt("Address, such as http://127.0.0.1:8080/v1").strip()
    model = click.prompt("Model", default=given.model or row.model).strip()
    if not key and row.type == "copilot":
        key = None if given.variable in env else copilot_login(Proxies(env))
    elif not key and row.type != "ollama":
        hint = f"; Enter keeps {given.variable}" if given.variable in env else "; Enter for none" if row.local else ""
        key = click.prompt(f"API key (not shown{hint})", default="", show_default=False, hide_input=True).strip()
    return Choice(given.type, model, url, key)
