"""Checkpoints: what a turn did to files, kept so that it can be undone.

The store holds a copy of each file as it was last seen. A look before a call brings that up to date, and what a look
after the call finds changed goes into the turn's checkpoint.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Container
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from symbiote.core.errors import NotFound, StorageError
from symbiote.core.inbound import Inbound
from symbiote.core.tools import BoundCall, ToolContext, ToolError
from symbiote.security.checkpoints import wording
from symbiote.security.checkpoints.changes import Checkpoint, Turn, Undone
from symbiote.security.checkpoints.labels import SavedLabels
from symbiote.security.workspace import Workspace

if TYPE_CHECKING:
    from symbiote.security.checkpoints.recorder import Recorder
    from symbiote.security.checkpoints.review import Reviewed

log = logging.getLogger(__name__)
T = TypeVar("T")

PRUNE_SECONDS = 3600


class BackgroundCommand(Protocol):
    status: str

    async def wait(self) -> None: ...

    async def kill(self) -> None: ...


class Checkpoints:
    def __init__(
        self,
        folder: Path,
        workspace: Workspace,
        labels: SavedLabels,
        background: Callable[[str], Collection[BackgroundCommand]],
        is_private: Callable[[str], bool],
        changed: Callable[[], Awaitable[None]],
    ) -> None:
        """The first two functions take a session's id. `changed` is awaited when files may have changed."""
        self._path, self._workspace, self._labels = folder / "store.sqlite", workspace, labels
        self._background, self._is_private, self._changed = background, is_private, changed
        self._thread = ThreadPoolExecutor(1, "checkpoints")
        self._recorder: Recorder | None = None
        self._used = self._path.exists()
        self._following: dict[str, tuple[BackgroundCommand, asyncio.Task[None]]] = {}
        self._ending: dict[str, asyncio.Future[None]] = {}
        """By session, the look after its latest call."""
        self._undoing = asyncio.Lock()
        self._next_prune = 0.0

    @asynccontextmanager
    async def around(self, call: BoundCall, context: ToolContext, opener: Inbound) -> AsyncIterator[None]:
        """Hold this while any call runs, an inner one too. A call that cannot change files costs nothing.

        `opener` is the turn's. Raises ToolError if the files cannot be saved first and the turn is tainted.
        """
        reach = call.tool.reach(call.arguments, context)
        # Code reaches the workspace only through its inner calls.
        runs = bool(reach and reach.command) and call.tool.name != "execute_code"
        if call.tool.traits.effect == "none" or (reach and not reach.writes and not runs):
            yield
            return
        path = self._workspace.resolve(reach.writes) if reach and not runs else None
        name = f"{context.session_id} {context.call_id}"
        # A run is taken back as one, with all that its sub-agents did.
        turn = Turn(
            opener.run or f"{context.session_id} {opener.id}",
            opener.lineage[0] if opener.lineage else context.session_id,
        )
        earlier = set(self._background(context.session_id))
        try:
            try:
                await self._do(lambda recorder: recorder.begin(name, turn, path, context.tainted))
            except StorageError as error:
                if context.tainted:
                    raise ToolError(f"Not run, since it could not be undone. {error}") from None
                log.warning("%s", error)  # The owner's command may be the one that makes room on the disk.
            yield
            await self._changed()
        finally:
            left = next((each for each in self._background(context.session_id) if each not in earlier), None)
            if left:
                self._following[name] = left, asyncio.create_task(self._follow(name, left))
            # The model need not wait for this look. The next call and the reply do.
            self._ending[context.session_id] = self._end(name, goes_on=bool(left))

    async def notice(self, session_id: str) -> str:
        """Call when a turn ends, however it ends, and add the text, if any, to the reply.

        It says which older files were removed or overwritten in a tainted turn. What a sub-agent did, or a command
        that outlasted its turn, is told in its chat's next reply. It costs nothing if no files changed.
        """
        if not self._used:
            return ""
        if ending := self._ending.pop(session_id, None):
            await asyncio.shield(ending)
        if recorder := self._recorder:
            recorder.expire_look()
            if recorder.recovered and not self._following and session_id not in recorder.untold:
                return ""
        found = await self._do(lambda recorder: recorder.tell(session_id))
        named = bool(found) and self._is_private(session_id)
        return "\n".join(wording.notice(*each, self._workspace.root, named) for each in found.items())

    async def too_large(self, context: ToolContext) -> list[Path]:
        """What has no copy: at most 100 real paths in the workspace, and those of `tools.folders` that hold any.

        The sandbox keeps an outsider's command from these. Call it for a command only, since it looks at every file.
        """
        name = f"{context.session_id} {context.call_id}"
        try:
            return await self._do(lambda recorder: recorder.unsaved(context.session_id, name))
        except StorageError:
            return list(self._workspace.roots)

    async def can_keep(self, path: Path) -> bool:
        """Whether a write to this real path could be undone. In a tainted turn the policy holds one that could not."""
        try:
            return await self._do(lambda recorder: recorder.can_keep(path))
        except StorageError:
            return False

    async def listing(self, session_id: str | None = None, runs: Container[str] = ()) -> list[Checkpoint]:
        """Newest first: all, or those that `undo` chooses among for that chat."""
        return await self._do(lambda recorder: recorder.listing(session_id, runs)) if self._used else []

    async def review(self, number: int) -> "tuple[Checkpoint, list[Reviewed]]":
        """What that checkpoint changed, file by file."""
        if not self._used:
            raise NotFound(f"There is no checkpoint {number}.")
        return await self._do(lambda recorder: recorder.review(number))

    async def undo(
        self, request: str, number: int | None = None, session_id: str | None = None, runs: Container[str] = ()
    ) -> Undone:
        """Take back that checkpoint, or else the newest that stands, in one chat or in any.

        `request` is an id: made again after a crash, the same request finishes its work and takes back no more.
        `runs` holds the ids of the runs whose results that chat got. Their changes count as its own.
        """
        if not self._used:
            raise NotFound("There is nothing to undo.")
        return await asyncio.shield(self._undo(request, number, session_id, runs))

    async def tidy(self) -> None:
        """A chore. Its first run settles the calls that a crash cut short."""
        if not self._used:
            return
        if self._recorder and self._recorder.watches:
            await self._do(lambda recorder: recorder.still_running())
        if time.time() >= self._next_prune or (self._recorder and self._recorder.grown):
            self._next_prune = time.time() + PRUNE_SECONDS
            await self._do(lambda recorder: recorder.prune())

    async def close(self) -> None:
        """Call once the commands have been killed."""
        await asyncio.gather(*(task for _, task in self._following.values()))
        if self._recorder:
            await asyncio.wrap_future(self._thread.submit(self._recorder.close))
        self._thread.shutdown(wait=False)

    async def _undo(self, request: str, number: int | None, session_id: str | None, runs: Container[str]) -> Undone:
        async with self._undoing:
            chosen = (await self._do(lambda recorder: recorder.choose(number, session_id, request, runs))).id
            for name in await self._do(lambda recorder: recorder.calls_of(chosen)):
                if name in self._following:  # It would go on changing what is being put back.
                    command, follower = self._following[name]
                    await command.kill()
                    await follower
            # As for any write, the label is on disk before the words are.
            await self._labels.put(await self._do(lambda recorder: recorder.untrusted_to_restore(chosen)))
            result = await self._do(lambda recorder: recorder.undo(chosen, request))
            await self._labels.put(result.untrusted)
            self._labels.remove({*result.restored, *result.removed} - result.untrusted)
            await self._changed()
            return result

    async def _follow(self, name: str, command: BackgroundCommand) -> None:
        try:
            await command.wait()
            await self._end(name, killed=not command.status.startswith("exit code"))
        finally:
            del self._following[name]

    def _end(self, name: str, goes_on: bool = False, killed: bool = False) -> asyncio.Future[None]:
        def end() -> None:
            with suppress(StorageError):  # The call's watch is on disk, so the look is made up for when there is room.
                self._transact(lambda recorder: recorder.end(name, goes_on=goes_on, killed=killed))

        return asyncio.wrap_future(self._thread.submit(end))

    async def _do(self, work: "Callable[[Recorder], T]") -> T:
        """In order, off the event loop, and to its end even if the turn is stopped."""
        self._used = True
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(self._transact, work)))

    def _transact(self, work: "Callable[[Recorder], T]") -> T:
        if self._recorder is None:
            from symbiote.security.checkpoints.recorder import Recorder

            self._recorder = Recorder(self._path, self._workspace, self._labels.is_untrusted)
        return self._recorder.transact(work)
