"""Editing what is in every prompt: the persona files and core memory."""

import asyncio
import hashlib
import threading

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.agent.turn.persona_files import LONGEST_FILE
from symbiote.api.routing import Routes
from symbiote.api.wire import caller, use
from symbiote.config.persona import STARTERS
from symbiote.config.section import Section
from symbiote.core.errors import Conflict, Invalid, NotFound, StorageError
from symbiote.core.tools import ToolError
from symbiote.memory.blocks import LONGEST, Blocks
from symbiote.security.mirror import Mirror
from symbiote.security.workspace import Workspace

routes = Routes()
LARGEST = 1_000_000
_saving = threading.Lock()


class Edit(Section):
    text: str = Field(max_length=LARGEST // 4)
    version: str | None = Field(
        default=None, description="That of the text edited, or empty for no text. If it has changed since, 409."
    )


class Versioned(TypedDict):
    name: str
    text: str
    version: str


class BlockList(TypedDict):
    blocks: list[Versioned]
    longest: int


class PersonaFiles(TypedDict):
    files: list[str]
    cutAt: int


@routes.get("/api/v1/blocks")
async def blocks(request: web.Request) -> BlockList:
    """The blocks of the owner's core memory."""
    found = use(request, Blocks).of(caller(request).audience)
    return {"blocks": [_shown(name, text) for name, text in found.items()], "longest": LONGEST}


@routes.put("/api/v1/blocks/{name}")
async def set_block(request: web.Request, body: Edit) -> Versioned:
    """Replace a block, or add one. An empty text removes it."""
    audience, name, store = caller(request).audience, request.match_info["name"], use(request, Blocks)
    _check_version(body, name, store.of(audience).get(name, ""))
    await store.set(audience, name, body.text)
    return _shown(name, store.of(audience).get(name, ""))


@routes.get("/api/v1/persona")
async def names(request: web.Request) -> PersonaFiles:
    """The names of the persona files, and how many characters of each the model gets, comments aside."""
    return {"files": list(STARTERS), "cutAt": LONGEST_FILE}


@routes.get("/api/v1/persona/{name}")
async def read(request: web.Request) -> Versioned:
    """One persona file."""
    name = _file_name(request)
    return _shown(name, await asyncio.to_thread(_read, use(request, Workspace), name))


@routes.put("/api/v1/persona/{name}")
async def write(request: web.Request, body: Edit) -> Versioned:
    """Replace a persona file. The next turn uses it."""
    name = _file_name(request)
    text = await asyncio.to_thread(_save, use(request, Workspace), name, body)
    await use(request, Mirror).save()
    return _shown(name, text)


def _file_name(request: web.Request) -> str:
    if request.match_info["name"] not in STARTERS:
        raise NotFound(f"The persona files are {', '.join(STARTERS)}.")
    return request.match_info["name"]


def _read(workspace: Workspace, name: str) -> str:
    try:
        return workspace.read_bytes(name, LARGEST).decode("utf-8-sig") if (workspace.root / name).exists() else ""
    except UnicodeDecodeError:
        raise Invalid(f"{name} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except ToolError as error:
        raise Invalid(str(error)) from None


def _save(workspace: Workspace, name: str, sent: Edit) -> str:
    with _saving:  # Of two saves from one version, the second must see the first.
        before, text = _read(workspace, name), sent.text.lstrip("\ufeff")
        _check_version(sent, name, before)
        if "\r\n" in before and "\r" not in text:  # A browser's text box drops the file's carriage returns.
            text = text.replace("\n", "\r\n")
        try:
            workspace.write_bytes(name, text.encode())
        except ToolError as error:
            raise StorageError(str(error)) from None
        return text


def _shown(name: str, text: str) -> Versioned:
    return {"name": name, "text": text, "version": text and hashlib.sha256(text.encode()).hexdigest()[:16]}


def _check_version(sent: Edit, name: str, text: str) -> None:
    if sent.version not in (None, _shown(name, text)["version"]):
        raise Conflict(f"{name} has changed since you opened it, so it was not saved. Read it again first.")
