"""Reading and changing the settings. All of it is the owner's, and no answer holds a secret."""

import asyncio
from typing import Any

from aiohttp import web
from pydantic import ConfigDict, Field, RootModel

from symbiote.api.routing import Routes
from symbiote.api.settings_schema import settings_schema
from symbiote.api.wire import use
from symbiote.config.keys import merged
from symbiote.config.live import Changed, LiveSettings
from symbiote.config.reload import RESTART_ONLY
from symbiote.config.section import Section

routes = Routes()


class SettingsPatch(RootModel[dict[str, Any]]):
    """A JSON merge patch: null removes a key, and a list is replaced whole."""

    model_config = ConfigDict(defer_build=True)


class OneSetting(Section):
    key: str = Field(description="Dotted, such as providers.0.model.")
    value: Any = Field(description="Text is read as a person types it. Null removes the key.")


class Variable(Section):
    name: str
    value: str = Field(description="An empty one removes the variable.")


@routes.get("/api/v1/settings")
async def show(request: web.Request) -> dict[str, Any]:
    """The settings as they are written in the file, with a mask in each secret's place."""
    return await asyncio.to_thread(use(request, LiveSettings).file.shown)


@routes.add("PATCH", "/api/v1/settings")
async def patch(request: web.Request, body: SettingsPatch) -> Changed:
    """Apply a JSON merge patch. A secret goes into .env, and a mask that is sent back changes nothing."""
    return await use(request, LiveSettings).change(lambda shown: merged(shown, body.root))


@routes.post("/api/v1/settings/key")
async def set_key(request: web.Request, body: OneSetting) -> Changed:
    """Set or remove one key, also inside a list."""
    live = use(request, LiveSettings)
    return await live.change(live.file.setting(body.key, body.value))


@routes.post("/api/v1/settings/env")
async def set_variable(request: web.Request, body: Variable) -> Changed:
    """Set or remove a variable of .env, such as one for `tools.secrets`."""
    return await use(request, LiveSettings).change(lambda shown: shown, {body.name: body.value})


@routes.get("/api/v1/settings/schema")
async def schema(request: web.Request) -> dict[str, Any]:
    """The settings' JSON Schema. Secrets are marked `writeOnly`, and keys that need a restart `x-restart`."""
    return await asyncio.to_thread(settings_schema, RESTART_ONLY)
