"""The settings' typed model as one JSON Schema, from which a form can be built."""

from collections.abc import Iterable
from importlib.metadata import entry_points
from typing import Any

from symbiote.channels.table import channel_types, installed
from symbiote.config.load import SECRET_NAME
from symbiote.config.settings import Settings
from symbiote.providers.table import ENTRY_POINTS, ROWS


def settings_schema(restart_only: Iterable[str]) -> dict[str, Any]:
    schema = Settings.model_json_schema()
    models = schema["$defs"]
    channels = schema["properties"]["channels"]["properties"] = {}
    for name, kind in channel_types(installed()).items():
        own = kind.settings.model_json_schema()
        models.update(own.pop("$defs", {}))
        channels[name] = own | {"title": kind.title}
    models["ProviderSettings"]["properties"]["type"]["enum"] = [*ROWS, *sorted(entry_points(group=ENTRY_POINTS).names)]
    for model in *models.values(), *channels.values():
        for name, field in model.get("properties", {}).items():
            if SECRET_NAME.search(name) and name != "keyring":
                field["writeOnly"] = True
    models["CalendarSettings"]["properties"]["url"]["writeOnly"] = True
    for name in "env", "headers":
        models["McpServerSettings"]["properties"][name]["additionalProperties"]["writeOnly"] = True
    for key in restart_only:
        node = schema
        for name in key.split("."):
            if reference := node.get("$ref") or node.get("anyOf", [{}])[0].get("$ref"):
                node = models[reference.rpartition("/")[2]]
            node = node["properties"][name]
        node["x-restart"] = True
    return schema
