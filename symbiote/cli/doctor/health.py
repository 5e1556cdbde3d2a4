"""Checks that things work."""

import asyncio
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from symbiote.channels.table import all_extras, enabled
from symbiote.cli.client import Client
from symbiote.cli.doctor.finding import Finding, Patient, ok, warning, with_config, wrong
from symbiote.config.extras import missing
from symbiote.config.home import Home
from symbiote.config.load import Config
from symbiote.config.settings import ProviderSettings
from symbiote.config.storage import StorageSettings
from symbiote.core.errors import SymbioteError
from symbiote.core.models import ProviderError


def config(patient: Patient) -> Iterator[Finding]:
    from symbiote.daemon.wiring import wire

    try:
        loaded = patient.load()
        # Each part checks its own settings as it is built. A scratch home leaves the real one as it is.
        settings = loaded.settings.model_copy(update={"storage": StorageSettings()})
        with TemporaryDirectory() as scratch:
            wire(Config(Home(Path(scratch)), loaded.path, settings, loaded.env, loaded.redact), None, ())
    except SymbioteError as error:
        yield wrong(str(error), "Edit the file, and run `symbiote doctor` again. Some checks wait for that.")
    else:
        yield ok(f"{loaded.path} is valid." if loaded.path.exists() else "There is no settings file; defaults apply.")


def daemon(patient: Patient) -> Iterator[Finding]:
    from symbiote.agent.turn.persona_files import too_long
    from symbiote.security.workspace import Workspace

    cut = too_long(Workspace(patient.home, (), patient.home.settings))
    for text in cut:
        yield warning(text, "Shorten it. What is not needed in every turn can be imported into memory.")
    if not (patient.instance and patient.instance.url):
        yield ok(
            (f"It is standing by. {patient.instance.waiting}" if patient.instance.waiting else "It is starting.")
            if patient.instance
            else "It is not running, so its channels and MCP servers were not checked."
        )
        entries = patient.config.settings.mcp_servers if patient.config else {}
        for name, entry in entries.items():
            if entry.fault:
                yield wrong(f"The MCP server {name} will not start. {entry.fault}.", f"Check mcpServers.{name}.")
            for note in entry.notes:
                yield warning(f"The MCP server {name}: {note}", f"Take it out of mcpServers.{name}.")
        return
    status = Client(patient.home).get("status")
    yield ok(f"It is running at {patient.instance.url}.")
    for problem in status["problems"]:
        if problem in status["spend"]["blocked"]:
            yield warning(problem, "`symbiote usage` shows what was spent.")
        elif problem not in cut:
            yield wrong(problem, "`symbiote logs` has the details.")
    for name, channel in status["channels"].items():
        text = f"The channel {name} is {channel['state']}. {channel['detail']}".strip()
        report = wrong if channel["state"] == "down" else warning
        well = channel["state"] == "connected" and not channel["impaired"]
        yield ok(text) if well else report(text, f"See channels.{name} and `symbiote logs`.")
    for name, server in status["mcpServers"].items():
        state = "needs a login" if server["state"] == "needs login" else f"is {server['state']}"
        text = f"The MCP server {name} {state}. {server['detail']}".strip()
        report = wrong if server["state"] == "down" else warning
        yield ok(text) if server["state"] == "connected" else report(text, f"Check mcpServers.{name}.")
        for note in server["notes"]:
            yield warning(f"The MCP server {name}: {note}", f"Take it out of mcpServers.{name}.")
        for tool, cause in server["leftOut"].items():
            yield warning(f"Its tool {tool} is left out: {cause}.", "Update the server, or list it in excludeTools.")


def providers(patient: Patient) -> Iterator[Finding]:
    from symbiote.cli.local import local_model

    if patient.config:
        launched = patient.instance.launch.local if patient.instance else None
        with local_model(patient.config, launched) as config:
            found = asyncio.run(_try_chain(config))
        yield from found


async def _try_chain(config: Config) -> list[Finding]:
    from symbiote.providers.discover import NO_PROVIDER, discover

    chain = config.settings.chain or await discover(config.env)
    found = await asyncio.gather(*(_try(entry, config) for entry in chain))
    return found or [wrong("There is no model to answer with.", NO_PROVIDER)]


async def _try(entry: ProviderSettings, config: Config) -> Finding:
    from symbiote.providers.trial import makes_a_call

    name = "/".join(filter(None, (entry.type, entry.model)))
    try:
        called = await makes_a_call(entry, config.env)
    except SymbioteError as error:
        if isinstance(error, ProviderError) and error.status in (401, 403):
            return wrong(f"{name}: {error}", f"Put a valid key in {config.home.env}, or run `symbiote init`.")
        return wrong(f"{name}: {error}", f"See that the service is up, and check its entry in {config.path}.")
    if called:
        return ok(f"{name} answers, and calls tools.")
    cure = 'Choose a model that is trained for tools. For a small self-hosted one, set "profile": "small" in its entry.'
    return warning(f"{name} answers, but did not call the tool that it was asked to use.", cure)


def sandbox(patient: Patient) -> Iterator[Finding]:
    from symbiote.security.sandbox import Sandbox
    from symbiote.security.workspace import Workspace

    with TemporaryDirectory() as scratch:  # The trial makes files in its workspace.
        home = Home(Path(scratch))
        home.create()
        problem = asyncio.run(Sandbox(Workspace(home, (), home.settings)).problem())
    yield warning("Commands have no sandbox.", problem) if problem else ok("Commands run in a sandbox.")


@with_config
def extras(config: Config) -> Iterator[Finding]:
    needed = enabled(config)
    known = all_extras(needed)
    if config.settings.calendars:
        needed.append("calendar")
    if config.settings.memory.semantic:
        needed.append("semantic")
    elif not find_spec("wordllama"):
        cure = 'Use Python 3.11 to 3.13 on x64 or a Mac, or install the extra semantic and set "memory.semantic".'
        yield warning("WordLlama is not made for this system, so facts are ranked by shared words alone.", cure)
    for name, modules in known.items():
        if not (install := missing(name, modules)):
            yield ok(f"{name} is installed.")
        elif name in needed:
            yield wrong(f"The settings use {name}, which is not installed.", install)
        else:
            yield ok(f"{name} is not installed. To add it: {install}")
