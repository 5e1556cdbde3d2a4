"""Whether the daemon's memory and open files stay level: `python -m benchmarks.endurance [TURNS]`, on Linux.

A quarter of the turns go to two chats that never end, and the rest to chats of ten turns each, some of them guests'.
It fails if anything at rest grows over the second half, when the caches are full.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from math import inf
from pathlib import Path

from benchmarks.history import sentences
from symbiote.agent.runtime.agent import TICK
from symbiote.testing import ModelServer, call
from symbiote.testing.stalls import fail_on_stall
from tests.running import RunningDaemon

LANES, LASTING, CHAT_TURNS, STEP = 8, 2, 10, 1000
LOOK_SECONDS = 0.5
MOST_GROWTH = {"Memory after the load, MB": inf, "Memory at rest, MB": 3, "Open files": 8, "Threads": 4}
TOOLS = {
    "#file": (10, [call("write", path="notes.txt", content="tea"), call("read", path="notes.txt")]),
    "#search": (25, [call("memory_search", query="what was it")]),
    "#shell": (100, [call("exec", command="echo done")]),
    "#spawn": (250, [call("spawn", task="Look into it.")]),
    "#code": (500, [call("execute_code", code="print(6 * 7)")]),
}
"""Each marker comes once in so many turns."""


def measure(pid):
    process = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) / 1024, len(list((process / "fd").iterdir())), int(status["Threads"])


def at_rest(pid):
    """A look when the load has ended, and the least of the looks until the daemon has next saved its indexes."""
    looks = []
    for _ in range(int((TICK + 2) / LOOK_SECONDS)):
        time.sleep(LOOK_SECONDS)
        looks.append(measure(pid))
    return looks[0][0], *map(min, *looks)


def talk(daemon, lane, turns):
    for turn, text in turns:
        chat = f"lasting-{lane}" if lane < LASTING else f"chat-{lane}-{turn // CHAT_TURNS}"
        if lane == LANES - 1:
            daemon.say(text, chat, user=f"guest-{turn // CHAT_TURNS}")
        else:
            markers = [marker for marker, (every, _) in TOOLS.items() if (turn + lane) % every == 0]
            daemon.say(" ".join([text, *markers]), chat)


def main(total):
    texts, answers, rows = sentences(1), sentences(2), []
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model, ThreadPoolExecutor(LANES) as pool:
        model.default = lambda _: next(answers)
        for marker, (_, steps) in TOOLS.items():
            model.on(marker, *steps, model.default)
        daemon = RunningDaemon(Path(folder)).configure(providers=[model.provider(contextWindow=32_000)]).start()
        try:
            print(f"| Turns | {' | '.join(MOST_GROWTH)} |\n|---|---|---|---|---|")
            for done in range(0, total, STEP):
                numbers = range(done // LANES, (done + STEP) // LANES)
                work = [pool.submit(talk, daemon, lane, [(n, next(texts)) for n in numbers]) for lane in range(LANES)]
                for each in work:
                    each.result()
                model.requests.clear()
                rows.append(at_rest(daemon.process.pid))
                print("| {:,} | {:.1f} | {:.1f} | {} | {} |".format(done + STEP, *rows[-1]), flush=True)
        finally:
            daemon.stop()
        fail_on_stall(daemon.home)
    for at in 0, (len(rows) - 1) // 2:
        ratios = " | ".join(f"{late / early:.2f}" for late, early in zip(rows[-1], rows[at], strict=True))
        print(f"| Last against {(at + 1) * STEP:,} | {ratios} |")
    for (name, most), late, middle in zip(MOST_GROWTH.items(), rows[-1], rows[(len(rows) - 1) // 2], strict=True):
        if late - middle > most:
            sys.exit(f"{name}: {middle:.0f} grew to {late:.0f} over the second half.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
