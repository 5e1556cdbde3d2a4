"""All that `start --local` does: Ollama, the model, and the settings that use it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import click
import httpx
from ollama import Client, ResponseError

from symbiote.cli.local.default import default_model, machine_memory
from symbiote.cli.local.server import ollama
from symbiote.config.editing import SettingsFile
from symbiote.config.load import Config
from symbiote.config.settings import ProviderSettings
from symbiote.core.errors import Invalid, NotFound, SymbioteError
from symbiote.daemon.catalog import CATALOG
from symbiote.providers.table import ollama_url

HUB = re.compile(r"^(https://)?(hf|huggingface)\.co/")
NAME = re.compile(r"\w[\w.:-]*(/\w[\w.:-]*){0,2}", re.ASCII)
REPOSITORY = re.compile(r"[\w-]+/[\w.-]+(:[\w.-]+)?")


@contextmanager
def set_up(config: Config, wanted: str) -> Iterator[Config]:
    """The local model is the whole chain: who asks for it does not expect a fallback to a hosted one."""
    saved = [entry for entry in config.settings.chain if entry.type == "ollama" and not entry.base_url]
    name = HUB.sub("", wanted).rstrip("/") or (saved and saved[0].model) or default_model(machine_memory())
    if not NAME.fullmatch(name):
        raise Invalid(f'"{wanted}" is no model name. Give one like qwen3:4b-instruct, or OWNER/REPO on Hugging Face.')
    plain = ProviderSettings.model_validate({"type": "ollama", "model": name})
    entry = next((each for each in saved if each.model == name), plain)
    with ollama(config, install=True):
        _ensure_model(config, name, hub_only=bool(HUB.match(wanted)))
        if not config.settings.chain:
            _save(config, name)
        elif config.settings.chain != [entry]:
            click.echo(f"Using {name} for this run. A plain start uses what {config.path} names.", err=True)
            chosen = {"provider": entry.model_dump(exclude_defaults=True), "providers": []}
            config = replace(config, over={**config.over, **chosen})  # It must outlast a change of other settings.
        yield replace(config, settings=config.settings.model_copy(update={"provider": entry, "providers": []}))


def _ensure_model(config: Config, name: str, *, hub_only: bool) -> None:
    client = Client(ollama_url(config.env), trust_env=False)
    try:
        if not _installed(client, name):
            _fetch(client, name, config.env.get("HF_TOKEN"), hub_only=hub_only)
        capabilities = client.show(name).capabilities
    except (ResponseError, httpx.HTTPError) as error:
        raise SymbioteError(f"Ollama could not get {name}: {getattr(error, 'error', error)}") from None
    if capabilities and "tools" not in capabilities:
        raise SymbioteError(f"{name} cannot call tools. Choose one from https://ollama.com/search?c=tools")


def _installed(client: Client, name: str) -> bool:
    return any((each.model or "").lower() in (name.lower(), f"{name.lower()}:latest") for each in client.list().models)


def _fetch(client: Client, name: str, token: str | None, *, hub_only: bool) -> None:
    from symbiote.cli.local.progress import follow

    if REPOSITORY.fullmatch(name):
        from symbiote.cli.local.hub import import_model

        try:
            import_model(client, name, token)
            return
        except NotFound as error:  # OWNER/NAME is also how Ollama names its users' models
            if hub_only:
                raise
            click.echo(error, err=True)
    click.echo(f"Downloading {name} from Ollama's library", err=True)
    follow(client.pull(name, stream=True))


def _save(config: Config, name: str) -> None:
    file = SettingsFile(config.home, config.path, CATALOG)
    file.change(file.setting("providers", [{"type": "ollama", "model": name}]))
    click.echo(f"Added {name} to {config.path}. From now on, `symbiote start` is enough.", err=True)
