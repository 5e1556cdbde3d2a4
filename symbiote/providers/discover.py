"""Finds a model when the settings name none."""

import asyncio
import os
from collections.abc import Mapping

import aiohttp

from symbiote.config.proxy import Proxies
from symbiote.config.section import validate
from symbiote.config.settings import ProviderSettings
from symbiote.core.messages import UserMessage
from symbiote.core.models import ModelRequest, ProviderError
from symbiote.providers.table import ROWS, make_provider, ollama_url

__all__ = ["KEY_VARIABLES", "NO_PROVIDER", "check", "discover", "installed_model", "ollama_url"]

KEY_VARIABLES = {row.type: row.key_variable for row in ROWS.values() if row.key_variable and not row.local}
NO_PROVIDER = (
    "No model provider is set up. Open the web page, run `symbiote init`, run `symbiote start --local` for a model on "
    f"this machine, or add one of {', '.join(KEY_VARIABLES.values())} to the .env file in Symbiote's home."
)
CHECK_SECONDS = 120


async def discover(env: Mapping[str, str]) -> list[ProviderSettings]:
    """An entry for each key in the environment; else one for a running Ollama; else none."""
    entries = {kind: {"type": kind} for kind, variable in KEY_VARIABLES.items() if env.get(variable, "").strip()}
    if "openai" in entries and (elsewhere := env.get("OPENAI_BASE_URL")):
        entries["openai"]["baseUrl"] = elsewhere  # the key belongs to that host
    if not entries and (model := await installed_model(ollama_url(env), env)):
        entries["ollama"] = {"type": "ollama", "model": model}
    return [validate(ProviderSettings, entry) for entry in entries.values()]


async def installed_model(url: str, env: Mapping[str, str] = os.environ) -> str | None:
    """The newest model that can call tools, else the newest that can chat."""
    talkers: list[str] = []
    try:
        async with aiohttp.ClientSession(
            connector=Proxies(env).connector(), timeout=aiohttp.ClientTimeout(total=3)
        ) as http:
            async with http.get(f"{url}/api/tags") as response:
                models = (await response.json())["models"] or []
            # A cloud model is listed like the rest, but would send the chat off this machine unasked.
            for name in [model["name"] for model in models if not model.get("remote_host")]:
                async with http.post(f"{url}/api/show", json={"model": name}) as response:
                    abilities = (await response.json()).get("capabilities", ["completion"]) if response.ok else []
                if "completion" in abilities:
                    if "tools" in abilities:
                        return str(name)
                    talkers.append(name)
    except (aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError):
        pass  # whatever is at that address, it is not a working Ollama
    return talkers[0] if talkers else None


async def check(entry: ProviderSettings, env: Mapping[str, str]) -> None:
    """Prove the key and the model with a tiny request, or raise ProviderError."""
    provider = make_provider(entry, env)
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            request = ModelRequest(system="", messages=[UserMessage("Say OK.")], max_tokens=256)
            await provider.complete(request, lambda _: None)
    except TimeoutError:
        raise ProviderError(f"{provider.label} did not answer in {CHECK_SECONDS} seconds.") from None
    finally:
        await provider.close()
