"""The tool for the settings. No secret passes through it, and no change is made unasked."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from symbiote.config.editing import Edit, SettingsFile
from symbiote.config.keys import Key, dotted, leaves, value_at
from symbiote.config.live import LiveSettings
from symbiote.config.masking import MASK, secret_keys
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.text import shorten
from symbiote.core.tools import Reach, ToolContext, ToolError
from symbiote.tools.define import tool

NO_SECRETS = (
    "Secrets and ${NAME} references cannot be set with this tool. Ask the owner to enter it in the console, under "
    "Settings, or with `symbiote config set KEY -`, and never to write it in the chat."
)
ADDRESS = re.compile(r"(?i)(url|homeserver|host)$|^(imap|smtp|address|engine|type)$")
WITH_KEYS = ("provider", "providers", "channels", "mail", "calendars", "search", "agents", "ipc", "plugins")


def _reach(ctx: ToolContext, given: dict[str, Any]) -> Reach:
    if ctx.audience != "owner":
        raise ToolError("The settings are the owner's, and are managed in a private chat.")
    if given["value"] is None and not given["unset"]:
        return Reach(private=True)
    file = ctx.use(LiveSettings).file
    try:
        old = file.shown()
        key = file.locate(given["key"], old).key
        new = file.plan(_edit(file, **given)).shown
    except SymbioteError as error:
        raise ToolError(str(error)) from None
    was, will_be = (_words(value_at(each, key)) for each in (old, new))
    change = f"change the setting {dotted(key)} from {was} to {'unset' if given['unset'] else will_be}"
    risks = " and ".join(dict.fromkeys(_risks(old, new)))
    return Reach(private=True, does=f"{risks}, that is, {change}" if risks else change, in_owners_name=True)


@tool(trusted=True, reach=_reach)
async def settings(
    ctx: ToolContext,
    key: Annotated[str, "Dotted, such as budget.dailyUsd or providers.0.model"] = "",
    value: Annotated[Any, "Leave it out to read the setting"] = None,
    unset: Annotated[bool, "Go back to the default"] = False,
) -> str:
    """Read or change your own configuration: name, model, budget, channels, tools. Every change asks the owner."""
    live = ctx.use(LiveSettings)
    try:
        if value is None and not unset:
            return json.dumps(_read(live.file, key), ensure_ascii=False)
        changed = await live.change(_edit(live.file, key, value, unset))
    except SymbioteError as error:
        raise ToolError(str(error)) from None
    waiting = [f"{each} takes effect after a restart." for each in changed.restart_needed]
    return " ".join(["Changed.", *waiting, *changed.notes])


def _read(file: SettingsFile, key: str) -> Any:
    shown = file.shown()
    if not key:
        return shown
    place = file.locate(key, shown)
    value = value_at(shown, place.key)
    if value is None and place.kind is Any:
        raise Invalid(f"There is no setting {key}. Leave out the key to see all that are set.")
    return place.default if value is None else value


def _edit(file: SettingsFile, key: str, value: Any, unset: bool) -> Edit:
    def edit(shown: Any) -> Any:
        if key.startswith("env."):
            raise Invalid(NO_SECRETS)
        edited = file.setting(key, None if unset else value)(shown)
        given = [] if unset else leaves(value_at(edited, file.locate(key, shown).key))
        if secret_keys(edited) or any("${" in str(each) or each == MASK for _, each in given):
            raise Invalid(NO_SECRETS)
        return edited

    return edit


def _risks(old: Any, new: Any) -> Iterator[str]:
    for key in dict.fromkeys(key for each in (new, old) for key, _ in leaves(each)):
        now = value_at(new, key)
        if not key or now == value_at(old, key) or (now is None and value_at(new, key[:-1]) is None):
            continue
        if key[:2] == ("tools", "secrets") and len(key) > 3 and now:
            yield f"let commands send your secret {key[2]} to {now}"
        elif key[0] == "mcpServers" and len(key) > 2 and key[2] not in ("timeout", "includeTools", "excludeTools"):
            yield _server_risk(key[:2], value_at(new, key[:2]))
        elif key[0] in WITH_KEYS and (ADDRESS.search(str(key[-1])) or key[-1] == "apiKey"):
            entry = value_at(new, key[:-1])  # Without apiKey, it gets the key in its type's usual variable.
            address = value_at(entry, ("baseUrl",)) or value_at(entry, ("url",)) or "its usual address"
            if now and key[-1] not in ("type", "engine", "apiKey"):
                address = now
            yield f"send the key or password of {dotted(key[:-1])} to {address}"


def _server_risk(key: Key, entry: Any) -> str:
    if command := value_at(entry, ("command",)):
        return f"run {_words(command)} outside the sandbox, with any secrets of {dotted(key)}"
    return f"send any secrets of {dotted(key)} to {_words(value_at(entry, ('url',)) or entry)}"


def _words(value: Any) -> str:
    return "unset" if value is None else shorten(json.dumps(value, ensure_ascii=False), 100)
