"""Builds the stores."""

from typing import BinaryIO

from symbiote.agent.runtime.status import StorageStatus
from symbiote.agent.session.store import SessionStore
from symbiote.agent.turn.memory_sync import MemorySync
from symbiote.config.load import Config
from symbiote.core.facts import Facts
from symbiote.core.memory import Absorbing, CoreMemory, Importing, Memory
from symbiote.daemon.log_store import LogFiles
from symbiote.daemon.wiring.registry import ServiceRegistry
from symbiote.memory.blocks import Blocks
from symbiote.memory.store import MemoryStore
from symbiote.schedule.rows import Timetable, open_timetable
from symbiote.security.mirror import Mirror
from symbiote.storage import open_database, open_storage
from symbiote.storage.interface import Storage
from symbiote.storage.pictures import Pictures
from symbiote.storage.stores import DamagedLines, Stores
from symbiote.storage.system import System, open_system


def add_storage(parts: ServiceRegistry, config: Config) -> None:
    storage, settings = parts.add(open_storage(config), Storage), config.settings
    storage.claim()
    parts[Timetable], parts[System] = open_timetable(storage), open_system(storage)
    parts.add(Pictures(storage))
    store = parts.add(MemoryStore(storage, settings.memory), Memory)
    facts = parts.add(store.facts, Facts)
    blocks = parts.add(Blocks(parts.use(System)), CoreMemory)
    parts.add(Stores([LogFiles(config.home.logs), DamagedLines(storage), blocks, store.fact_table]))
    parts.add(MemorySync(store, facts, parts.add(SessionStore(storage)), settings.memory.recall_tokens), Absorbing)

    async def ingest(name: str, file: BinaryIO, audience: str, untrusted: bool) -> str:
        from symbiote.memory.imports import import_file

        zone = config.settings.zone
        report = await import_file(store, name, file, audience=audience, zone=zone, untrusted=untrusted)
        return "\n".join([f"Added {report.added}, skipped {report.skipped}.", *map(str, report.problems[:10])])

    parts[Importing] = ingest


def storage_status(parts: ServiceRegistry) -> StorageStatus:
    if not (storage := open_database(parts.use(Config))):
        return StorageStatus()
    now, mirror = storage.status(), parts.use(Mirror)
    detail = storage.redact(now.problem or now.place)
    return StorageStatus("postgres", "down" if now.problem else "connected", detail, mirror.lacks(), mirror.left_out())
