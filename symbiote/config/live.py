"""The settings of a running daemon. A change is checked, written and applied, and so is an edit by hand."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from symbiote.config.editing import TRIES, Catalog, Edit, SettingsFile
from symbiote.config.env import TOKEN
from symbiote.config.files import stamps
from symbiote.config.load import Config
from symbiote.config.reload import Prepared, Reloader
from symbiote.core.errors import Conflict, Invalid, SymbioteError
from symbiote.core.redact import Redactor

log = logging.getLogger(__name__)
POLL_SECONDS = 1


@dataclass(frozen=True)
class Changed:
    settings: dict[str, Any]
    restart_needed: list[str]
    notes: list[str]


class LiveSettings:
    def __init__(
        self, config: Config, catalog: Catalog, reloader: Callable[[], Reloader], tell_owner: Callable[[str], None]
    ) -> None:
        self.file = SettingsFile(config.home, config.path, catalog, config.over)
        self._config, self._reloader, self._tell_owner = config, reloader, tell_owner
        self._lock = asyncio.Lock()
        self._problem = ""
        self._waiting: list[str] = []
        self._seen = config.read_at or self._stamps()
        self._had_file = config.path.exists() and config.path.stat().st_size > 0
        self._applied: tuple[str, str] | None = None

    def problems(self) -> list[str]:
        return [*filter(None, [self._problem]), *([_needs_restart(self._waiting)] if self._waiting else [])]

    async def change(self, edit: Edit, variables: Mapping[str, str] | None = None) -> Changed:
        """Raises Invalid and changes nothing if a value is wrong. A caller who hangs up does not leave it half done."""
        return await asyncio.shield(self._change(edit, variables))

    async def watch(self) -> None:
        """An editor may write in several steps, so the files are read once they have been still for a moment."""
        last = self._seen
        while True:
            await asyncio.sleep(POLL_SECONDS)
            now = self._stamps()
            if now == last != self._seen:
                self._seen = now
                async with self._lock:
                    await self._follow()
            last = now

    async def _change(self, edit: Edit, variables: Mapping[str, str] | None) -> Changed:
        async with self._lock:
            for _ in range(TRIES):
                change = await asyncio.to_thread(self.file.plan, edit, variables)
                try:
                    prepared = await self._reloader().prepare(change.config) if change.config else None
                except Invalid as error:
                    raise Invalid(Redactor(change.secrets)(self.file.cause(error))) from None
                try:
                    await asyncio.to_thread(self.file.write, change)
                except Conflict:
                    continue
                for secret in change.secrets:
                    self._config.redact.add(secret)
                if prepared:
                    await self._apply(prepared, change.texts)
                return Changed(change.shown, self._waiting, change.notes)
        raise Conflict(f"{self.file.path} keeps changing. Try again.")

    async def _apply(self, prepared: Prepared, texts: tuple[str, str]) -> None:
        await prepared.apply()
        self._problem, self._applied, self._waiting = "", texts, prepared.restart_needed
        self._had_file = bool(texts[0])

    async def _follow(self) -> None:
        waited = self._waiting
        try:
            texts = await asyncio.to_thread(self.file.texts)
            if texts != self._applied:
                config = await asyncio.to_thread(self._load, texts)
                await self._apply(await self._reloader().prepare(config), texts)
                log.info("The edited settings are in use.")
        except SymbioteError as error:
            self._report(str(error))
        except Exception:
            log.exception("The edited settings could not be applied.")
            self._report("The log has the cause.")
        else:
            self._problem = ""
            if waiting := [key for key in self._waiting if key not in waited]:
                self._tell_owner(_needs_restart(waiting))

    def _load(self, texts: tuple[str, str]) -> Config:
        if self._had_file and not texts[0].strip():
            raise Invalid(f"{self.file.path} is empty or gone. For the defaults, write {{}} in it.")
        config = self.file.config_of(texts)
        if self._config.token and not config.token:
            raise Invalid(f"{self.file.home.env} no longer holds {TOKEN}.")
        return config

    def _report(self, cause: str) -> None:
        problem = self._config.redact(f"The edited settings are not in use, and the earlier ones stay. {cause}")
        if problem != self._problem:
            self._problem = problem
            self._tell_owner(problem)

    def _stamps(self) -> tuple[object, ...]:
        return stamps(self.file.path, self.file.home.env)


def _needs_restart(keys: list[str]) -> str:
    return f"The change of {', '.join(keys)} takes effect after `symbiote restart`."
