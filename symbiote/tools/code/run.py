"""One run of a model's code: its process, its limits and the tool calls that it makes."""

import asyncio
import json
import marshal
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from symbiote.core.messages import ToolCall
from symbiote.core.text import shorten
from symbiote.core.tools import InnerCalls, ToolContext, ToolError, ToolResult
from symbiote.security import limits
from symbiote.security.children import child_process, kill_tree
from symbiote.security.sandbox import Launch, Sandbox
from symbiote.tools.code.folders import MOST_BYTES, PRIVATE, Folder
from symbiote.tools.command import Output
from symbiote.tools.registry import Toolbox

MEMORY = 512 << 20
PROCESSES = 64
THREADS = 256
MOST_OUTPUT = 1 << 20
MOST_CALLS = 200
LONGEST_CALL = 2 << 20
MOST_SENT = 16 << 20
MARSHAL_VERSION = 4
"""Every Python 3 since 3.4 reads it with no import. What the code sends back is JSON, which is safe to parse."""
PYTHON_OPTIONS = "-I", "-S", "-u", "-B", "-Xutf8"
"""With -S, no start-up code of installed packages runs. It can take longer than all the rest."""


class _Request(BaseModel):
    model_config = ConfigDict(defer_build=True)

    name: str = Field(max_length=200)
    values: list[Any]
    arguments: dict[str, Any]


class Run:
    def __init__(self, ctx: ToolContext, folder: Folder) -> None:
        self._ctx = ctx
        self._folder = folder
        self._output = Output()
        self._untrusted = False
        self._private = False
        self._effects: list[str] = []

    async def execute(self, code: str, seconds: float) -> ToolResult:
        """Cancelling this kills the code, with all that it started."""
        ctx, folder = self._ctx, self._folder
        self._untrusted = await asyncio.to_thread(folder.prepare)
        self._private = folder.private
        worker = await asyncio.to_thread(Path(__file__).with_name("worker.py").read_text, encoding="utf-8")
        launch = await ctx.use(Sandbox).python([*PYTHON_OPTIONS, "-c", worker], folder.files, ctx.approved)
        # With no sandbox, nothing keeps the code from the network.
        self._untrusted |= not launch.confined
        if self._untrusted or ctx.tainted:
            await asyncio.to_thread(folder.mark)
        bounds = {"RLIMIT_DATA": MEMORY, "RLIMIT_FSIZE": MOST_BYTES, "RLIMIT_CORE": 0}
        # Outside a user namespace, this one would count all of the user's processes.
        bounds |= {"RLIMIT_NPROC": THREADS} if launch.bubblewrap else {}
        tools = [tool.name for tool in ctx.use(Toolbox).all(ctx.sender)]
        job = {"code": code, "seconds": seconds, "limits": bounds, "tools": tools}
        problem = await self._supervise(launch, job, seconds)
        if full := await asyncio.to_thread(folder.excess):
            await asyncio.to_thread(folder.clear)
            problem = f"killed because {full}"
        text = self._output.take().rstrip("\n") or "(no output: print what you need)"
        if problem and self._effects:
            text = "\n".join([text, "[Calls with effects. Do not repeat those that finished:", *self._effects]) + "]"
        text = f"{text}\n[{problem}]" if problem else text
        return ToolResult(text, bool(problem), untrusted=self._untrusted, private=self._private)

    async def _supervise(self, launch: Launch, job: Any, seconds: float) -> str:
        """What went wrong, if anything."""
        pipe = asyncio.subprocess.PIPE
        with launch.opened() as (arguments, passed):
            async with child_process(
                arguments,
                env=launch.environment,
                cwd=self._folder.files,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                limit=LONGEST_CALL,
                pass_fds=passed,
            ) as process:
                return await self._watch(process, job, seconds)

    async def _watch(self, process: asyncio.subprocess.Process, job: Any, seconds: float) -> str:
        assert process.stdout and process.stderr
        watchers = self._collect(process.stderr), self._serve(process, job), self._guard(process)
        tasks = [asyncio.create_task(watcher) for watcher in watchers]
        try:
            async with asyncio.timeout(seconds):
                for task in asyncio.as_completed(tasks):
                    if cause := await task:
                        return f"killed because {cause}"
            return f"exit code {process.returncode}" if process.returncode else ""
        except TimeoutError:
            return f"timed out after {seconds:g} s and was killed"
        finally:
            for task in tasks:
                task.cancel()
            await kill_tree(process)
            await asyncio.wait(tasks)

    async def _collect(self, printed: asyncio.StreamReader) -> str:
        size = 0
        while data := await printed.read(1 << 16):
            self._output.add(data)
            if (size := size + len(data)) > MOST_OUTPUT:
                return f"it printed more than {MOST_OUTPUT >> 20} MB"
        return ""

    async def _guard(self, process: asyncio.subprocess.Process) -> str:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 0.2)
            if process.returncode is not None:
                await kill_tree(process)
                return ""
            if cause := await asyncio.to_thread(self._excess, process.pid):
                return cause

    def _excess(self, leader: int) -> str | None:
        return (limits.excess(leader, MEMORY, PROCESSES) if sys.platform == "linux" else None) or self._folder.excess()

    async def _serve(self, process: asyncio.subprocess.Process, job: Any) -> str:
        """The code can write anything to this pipe."""
        assert process.stdin and process.stdout
        message, calls, size = job, 0, 0
        while True:
            try:
                process.stdin.write(marshal.dumps(message, MARSHAL_VERSION))
                await process.stdin.drain()
                line = await process.stdout.readline()
            except ConnectionError:
                return ""
            except ValueError:
                return f"a tool call was larger than {LONGEST_CALL >> 20} MB"
            if not line:
                return ""
            calls, size = calls + 1, size + len(line)
            if calls > MOST_CALLS or size > MOST_SENT:
                return f"it passed the limit of {MOST_CALLS} tool calls or {MOST_SENT >> 20} MB of arguments"
            try:
                request = _Request.model_validate_json(line)
            except ValidationError:
                return "it sent a malformed tool call"
            result = await self._call(request)
            message = [bool(result.failed), str(result.text)]  # marshal takes no subclass.

    async def _call(self, request: _Request) -> ToolResult:
        ctx, name, arguments = self._ctx, request.name, request.arguments
        if request.values:
            tool = next((tool for tool in ctx.use(Toolbox).all(ctx.sender) if tool.name == name), None)
            names = list(tool.spec.parameters.get("properties", ()) if tool else ())[: len(request.values)]
            if tool and (len(names) < len(request.values) or arguments.keys() & names):
                return ToolResult(f"Too many values for {name}. Pass its arguments by name.", failed=True)
            arguments = dict(zip(names, request.values, strict=False)) | arguments
        if effect := self._effect(name, arguments):
            self._effects.append(f"- {effect}: cut off, so whether it took effect is unknown")
        outer = replace(ctx, tainted=ctx.tainted or self._untrusted, read_private=ctx.read_private or self._private)
        result = await ctx.use(InnerCalls).call(outer, name, arguments)
        if effect:
            self._effects[-1] = f"- {effect}: {'returned an error' if result.failed else 'finished'}"
        if result.untrusted and not self._untrusted:
            self._untrusted = True
            await asyncio.to_thread(self._folder.mark)
        if result.private and not self._private:
            self._private = True
            await asyncio.to_thread(self._folder.mark, PRIVATE)
        return result

    def _effect(self, name: str, arguments: dict[str, Any]) -> str:
        """The call in short, if it can change anything."""
        written = json.dumps(arguments, ensure_ascii=False)
        with suppress(ToolError):
            if self._ctx.use(Toolbox).bind(ToolCall(name, written, ""), self._ctx.sender).tool.traits.effect != "none":
                return f"{name} {shorten(written, 100)}"
        return ""
