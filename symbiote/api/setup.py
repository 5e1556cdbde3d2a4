"""The first run: choosing a model while the daemon runs."""

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.api.routing import Routes
from symbiote.api.wire import use
from symbiote.config.live import LiveSettings
from symbiote.config.load import Config
from symbiote.config.section import Section, validate
from symbiote.config.settings import ProviderSettings
from symbiote.core.errors import Conflict, Invalid, SymbioteError
from symbiote.core.redact import Redactor
from symbiote.providers.chain import Chain
from symbiote.providers.discover import check, installed_model, ollama_url
from symbiote.providers.table import ROWS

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
        _without_provider(use(request, LiveSettings).file.shown())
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
    config, live, key = use(request, Config), use(request, LiveSettings), body.api_key.strip()
    _without_provider(live.file.shown())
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
    saved = {**written, "apiKey": key} if key else written
    await live.change(lambda shown: _without_provider(shown) | {"providers": [saved]})
    return {"provider": use(request, Chain).links[0].label}


def _without_provider(settings: dict[str, object]) -> dict[str, object]:
    if settings.get("provider") or settings.get("providers"):
        raise Conflict("The settings name a provider already. Change it under Settings.")
    return settings
