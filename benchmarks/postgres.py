"""PostgreSQL beside files, and what one hosted owner costs. Run `python -m benchmarks.postgres` on Linux."""

import argparse
import asyncio
import compileall
import re
import tempfile
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import median

import aiohttp

import symbiote
from benchmarks.history import sentences
from benchmarks.products import InstantModel, Symbiote
from benchmarks.versus import CPU, RATE, SESSIONS, TURNS_EACH, medians, started, table, talk, used
from symbiote.testing.stalls import fail_on_stall
from tests.postgres import Postgres, query

TURNS, IDLE_SECONDS, TAKEOVERS = 100, 10, 3
GOALS = {CPU: (0, 1.5), RATE: (0.67, float("inf"))}
SERVER_CPU = "The database's CPU per turn, ms"
CLIENTS = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
SIZES = "SELECT pg_database_size(current_database()), (pg_current_wal_lsn() - '0/0')::bigint"


def cpu(*processes):
    return [used(process.pid)[0] for process in processes]


def private_megabytes(pid):
    """Without the buffers and the code that the server's processes share."""
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def machine(folder, model, server):
    product = Symbiote(folder, model)
    product.daemon.configure(storage={"url": server.url()})
    return product


async def one_round(product, process, http, server, texts):
    before = cpu(process, server.process)
    await talk(product, http, islice(texts, TURNS))
    own, servers = ((now - then) / TURNS * 1000 for now, then in zip(cpu(process, server.process), before, strict=True))
    began = time.perf_counter()
    await asyncio.gather(*(talk(product, http, list(islice(texts, TURNS_EACH))) for _ in range(SESSIONS)))
    return {CPU: own, SERVER_CPU: servers, RATE: SESSIONS * TURNS_EACH / (time.perf_counter() - began)}


async def idle(process, server):
    await asyncio.sleep(IDLE_SECONDS + 2)  # The next tick still indexes what was said.
    before = cpu(process, server.process)
    await asyncio.sleep(IDLE_SECONDS)
    own, servers = (now - then for now, then in zip(cpu(process, server.process), before, strict=True))
    clients = [pid for (pid,) in query(server.url(), CLIENTS)]
    return {
        "An idle daemon's memory, MB": used(process.pid)[1],
        "Its CPU, ms a second": own / IDLE_SECONDS * 1000,
        "The database's CPU meanwhile, ms a second": servers / IDLE_SECONDS * 1000,
        "Connections": len(clients),
        "Their private memory in the database, MB": sum(map(private_megabytes, clients)),
    }


async def takeover(process, standby):
    """Seconds from kill -9 to the standby's first answer."""
    await asyncio.to_thread(standby.daemon.stand_by)
    process.kill()
    began = time.perf_counter()
    async with aiohttp.ClientSession() as http, asyncio.timeout(60):
        while True:
            with suppress(aiohttp.ClientConnectionError):
                await talk(standby, http, ["hi"])
                return time.perf_counter() - began
            await asyncio.sleep(0.02)


async def measure(folder, model, server, rounds):
    """The two take turns in short rounds, so that other work on the machine slows both alike."""
    files, hosted, runs = Symbiote(folder / "files", model), machine(folder / "hosted", model, server), []
    async with started(files, folder) as (on_files, http, _), started(hosted, folder) as (process, _, _):
        [before] = query(server.url(), SIZES)
        for seed in range(rounds):
            baseline = await one_round(files, on_files, http, server, sentences(seed))
            runs.append((await one_round(hosted, process, http, server, sentences(seed)), baseline))
        [after] = query(server.url(), SIZES)
        figures, baseline = map(medians, zip(*runs, strict=True))
        turns = rounds * (TURNS + SESSIONS * TURNS_EACH)
        costs = {
            SERVER_CPU: figures[SERVER_CPU],
            "Growth of the database per turn, bytes": (after[0] - before[0]) / turns,
            "Write-ahead log per turn, bytes": (after[1] - before[1]) / turns,
            **await idle(process, server),
        }
        standbys, seconds = [machine(folder / f"standby{n}", model, server) for n in range(TAKEOVERS)], []
        try:
            for standby in standbys:
                seconds.append(await takeover(process, standby))
                process = standby.daemon.process
        finally:
            for standby in standbys:
                standby.daemon.stop()
        for standby in standbys:
            fail_on_stall(standby.daemon.home)
    return figures, baseline, costs | {f"From kill -9 to a standby's answer, after {turns:,} turns, s": median(seconds)}


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="each figure is the median of so many")
    rounds = parser.parse_args().rounds
    compileall.compile_dir(Path(symbiote.__file__).parent, quiet=1)  # as an install does
    with tempfile.TemporaryDirectory() as folder, Postgres() as server:
        async with InstantModel() as model:
            figures, baseline, costs = await measure(Path(folder), model, server, rounds)
    missed = table(["PostgreSQL", "Files"], figures, baseline, GOALS)
    print("\n| One owner | |\n|---|---|")
    for name, value in costs.items():
        print(f"| {name} | {value:,.0f} |" if value >= 100 else f"| {name} | {value:.3g} |")
    raise SystemExit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    asyncio.run(main())
