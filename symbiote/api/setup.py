"""The first run: choosing a model while the daemon runs."""

import os

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.api.routing import Routes
from symbiote.api.wire import use
from symbiote.config.env import write_env
from symbiote.config.files import write_json
from symbiote.config.load import Config, read_settings
from symbiote.config.section import Section, validate
from symbiote.config.settings import ProviderSettings
from symbiote.core.errors import Conflict, Invalid, SymbioteError
from symbiote.core.redact import Redactor
from symbiote.providers.chain import Chain
from symbiote.providers.discover import check, installed_model, ollama_url
from symbiote.providers.table import ROWS, find_row

routes = Routes()


class Choice(Section):
    type: str
    api_key: str = Field(default="", max_length=2000)
    model: str = ""
    base_url: str = ""


class ProviderType(TypedDict):
    type: str
    needsKey: bool
    needsUrl: bool
    model: str | None


class Options(TypedDict):
    needed: bool
    canChoose: bool
    types: list[ProviderType]


class Chosen(TypedDict):
    provider: str


@routes.get("/api/v1/setup")
async def options(request: web.Request) -> Options:
    """Whether a provider is needed, whether one can be chosen here, and the kinds that there are."""
    try:
        _settings_without_provider(use(request, Config))
        can_choose = True
    except SymbioteError:
        can_choose = False
    kinds: list[ProviderType] = [
        {
            "type": row.type,
            "needsKey": bool(row.key_variable and not row.local),
            "needsUrl": not row.base_url and row.type != "ollama",
            "model": row.model,
        }
        for row in ROWS.values()
        if row.type != "copilot"  # It signs in with `symbiote login`.
    ]
    return {"needed": not await use(request, Chain).find(), "canChoose": can_choose, "types": kinds}


@routes.post("/api/v1/setup")
async def choose(request: web.Request, body: Choice) -> Chosen:
    """Test a provider, save it with its key, and use it from now on. Refused once the settings name one."""
    config = use(request, Config)
    _settings_without_provider(config)
    key, variable = body.api_key.strip(), find_row(body.type).key_variable or "MODEL_API_KEY"
    written = {"type": body.type, "model": body.model.strip(), "baseUrl": body.base_url.strip()}
    if body.type == "ollama" and not written["model"]:
        url = written["baseUrl"].rstrip("/") or ollama_url(config.env)
        written["model"] = await installed_model(url, config.env) or ""
        if not written["model"]:
            raise Invalid("No Ollama with a model was found. Start it, or run `symbiote start --local`.")
    if any("${" in value for value in written.values()):  # The next start would look for it in .env.
        raise Invalid("Give the model and the address as they are, with no ${…} in them.")
    written = {name: value for name, value in written.items() if value}
    entry = validate(ProviderSettings, {**written, "apiKey": key or None})
    try:
        await check(entry, config.env)
    except SymbioteError as error:
        raise Invalid(Redactor([key])(str(error))) from None
    settings = _settings_without_provider(config)
    if key:
        config.redact.add(key)
        # The process environment wins over .env, so a name that it holds would hide the new key.
        variable = f"SYMBIOTE_{variable}" if os.environ.get(variable) else variable
        write_env(config.home.env, variable, key)
        written["apiKey"] = f"${{{variable}}}"
    write_json(config.path, settings | {"providers": [written]})
    await use(request, Chain).replace([entry])
    return {"provider": use(request, Chain).links[0].label}


def _settings_without_provider(config: Config) -> dict[str, object]:
    settings = read_settings(config.path) if config.path.exists() else {}
    if not isinstance(settings, dict) or settings.get("provider") or settings.get("providers"):
        raise Conflict(f"{config.path} names a provider already. Change it in Settings.")
    return settings
