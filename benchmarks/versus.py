"""Symbiote beside nanobot, and beside itself with ten times the past. Run `python -m benchmarks.versus` on Linux."""

import argparse
import asyncio
import compileall
import os
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager
from itertools import islice
from pathlib import Path
from statistics import median

import aiohttp

import symbiote
from benchmarks.history import sentences, write_session
from benchmarks.products import InstantModel, Nanobot, Symbiote
from symbiote.config.settings import MemorySettings
from symbiote.core.redact import Redactor
from symbiote.memory.store import MemoryStore
from symbiote.storage.files.storage import FileStorage
from symbiote.testing.stalls import stalls

TURNS, SESSIONS, TURNS_EACH = 200, 25, 6
CPU, RATE, START = "CPU per turn, ms", f"Turns a second, {SESSIONS} sessions", "Start to first answer, s"
MEMORY, SIZE, TURN = f"Memory after {TURNS} turns, MB", 'Request for "hi", bytes', "Median turn, ms"
GOALS = {CPU: (0, 0.07), RATE: (12, float("inf")), START: (0, 0.45), MEMORY: (0, 0.65), SIZE: (0, 0.3)}
STALLS = set()
GROWTH = {TURN: (0, 1.5), START: (0, 1.5)}
PAST = {"turns in the chat": 1000, "other sessions": 100, "turns in each": 20}


def used(pid):
    """CPU seconds and resident megabytes, of a process with all its children, the finished ones included."""
    stat = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    own = (
        sum(int(ticks) for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK"),
        int(stat[21]) * os.sysconf("SC_PAGESIZE") / 1e6,
    )
    try:
        children = " ".join(each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")).split()
        return [sum(column) for column in zip(own, *map(used, children), strict=True)]
    except (FileNotFoundError, ProcessLookupError):  # A child has just ended, and now counts with this process.
        return used(pid)


async def talk(product, http, texts, session_id=None):
    seconds = []
    async with product.chat(http, session_id) as say:
        for text in texts:
            began = time.perf_counter()
            await asyncio.wait_for(say(text), 60)
            seconds.append(time.perf_counter() - began)
    return seconds


@asynccontextmanager
async def started(product, folder, session_id=None):
    """Gives the process, a client, and the seconds from the start to the answer to "hi"."""
    product.env.pop("PYTHONDONTWRITEBYTECODE", None)
    began, quiet = time.perf_counter(), dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(product.command, env=product.env, cwd=folder, **quiet) as process:
        try:
            async with aiohttp.ClientSession() as http, asyncio.timeout(600):
                while process.poll() is None:
                    try:
                        await talk(product, http, ["hi"], session_id)
                        break
                    except aiohttp.ClientConnectionError:
                        await asyncio.sleep(0.01)
                assert process.poll() is None, f"{type(product).__name__} did not start"
                yield process, http, time.perf_counter() - began
        finally:
            process.terminate()
            await asyncio.to_thread(process.wait)
    if isinstance(product, Symbiote):
        STALLS.update(stalls(product.daemon.home))


async def fresh(kind):
    texts = sentences(1)
    with tempfile.TemporaryDirectory() as folder:
        async with (
            InstantModel() as model,
            started(product := kind(Path(folder), model), folder) as (process, http, start),
        ):
            before, _ = used(process.pid)
            await talk(product, http, islice(texts, TURNS))
            after, memory = used(process.pid)
            began = time.perf_counter()
            await asyncio.gather(*(talk(product, http, list(islice(texts, TURNS_EACH))) for _ in range(SESSIONS)))
            rate = SESSIONS * TURNS_EACH / (time.perf_counter() - began)
    assert len(model.sizes) > TURNS + SESSIONS * TURNS_EACH, "some turns never reached the model"
    return {CPU: (after - before) / TURNS * 1000, RATE: rate, START: start, MEMORY: memory, SIZE: model.sizes[0]}


async def with_a_past(times, rounds):
    texts, (own, others, each), runs = sentences(2), PAST.values(), []
    with tempfile.TemporaryDirectory() as folder:
        async with InstantModel() as model:
            product = Symbiote(Path(folder), model)
            store = MemoryStore(FileStorage(state := product.daemon.state, Redactor()), MemorySettings())
            for session_id, turns in [("main", own * times), *((f"s{n}", each) for n in range(others * times))]:
                await store.add(write_session(state, session_id, turns, texts))
            await store.commit()
            await store.close()
            async with started(product, folder, "main") as (process, http, _):
                await product.catch_up(http)
                await talk(product, http, islice(texts, 1), "main")
                await until_idle(process)  # It has made what a daemon that had lived this past would have.
            for _ in range(rounds):
                async with started(product, folder, "main") as (_, http, start):
                    runs.append(
                        {TURN: median(await talk(product, http, islice(texts, 50), "main")) * 1000, START: start}
                    )
    return medians(runs)


async def until_idle(process):
    before = 0
    while (now := used(process.pid)[0]) - before > 0.05:
        before = now
        await asyncio.sleep(0.5)


def medians(runs):
    return {name: median(run[name] for run in runs) for name in runs[0]}


def table(titles, figures, baseline, goals):
    """Prints it as Markdown, and returns the goals that were missed."""
    print(f"\n| | {' | '.join(titles)} | Ratio | Goal |\n|---|---|---|---|---|")
    ratios = {name: figures[name] / baseline[name] for name in goals}
    for name, (least, most) in goals.items():
        cells = [f"{each[name]:,.0f}" if each[name] >= 100 else f"{each[name]:.3g}" for each in (figures, baseline)]
        goal = f"at least {least}" if least else f"at most {most:.2g}"
        print(f"| {name} | {' | '.join(cells)} | {ratios[name]:.3g} | {goal} |")
    return [name for name, (least, most) in goals.items() if not least <= ratios[name] <= most]


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of so many")
    rounds = parser.parse_args().rounds
    Nanobot.install()
    compileall.compile_dir(Path(symbiote.__file__).parent, quiet=1)  # as an install does
    ours, theirs = zip(*[(await fresh(Symbiote), await fresh(Nanobot)) for _ in range(rounds)], strict=True)
    missed = table(["Symbiote", "nanobot"], medians(ours), medians(theirs), GOALS)
    small, large = await with_a_past(1, rounds), await with_a_past(10, rounds)
    missed += table(["Ten times the past", "The past"], large, small, GROWTH)
    missed += sorted(STALLS)
    raise SystemExit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    asyncio.run(main())
