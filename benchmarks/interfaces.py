"""Each feature through each interface, on a usual home and on one ten times as large. Run with `python -m` on Linux."""

import argparse
import asyncio
import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.homes import ATTACHMENT, END, IMPORT, lived_in
from benchmarks.tasks_idle import cpu_seconds
from symbiote.sdk.client import Client
from symbiote.testing.stalls import stalls
from tests.running import TOKEN, eventually

LARGE, ROUNDS = 10, 3
MOST_GROWTH = 15
"""Linear growth is 10. The rest is room for noise."""
LEAST_CPU = 0.2
"""In floors. Less than this counts as this much in a ratio, since it is mostly noise."""


class Round:
    """One use of a feature. Its inputs are new, and are made before the clock starts."""

    def __init__(self, home):
        self.home, self.daemon = home, home.daemon
        self.text, self.word, self.chat = next(home.texts), home.word(), f"new-{random.getrandbits(64)}"
        self.attachment, self.messages = home.daemon.folder / "notes.txt", home.daemon.folder / "messages.jsonl"
        self.attachment.write_text("\n".join(home.some(ATTACHMENT)), encoding="utf-8")
        self.messages.write_text("\n".join(json.dumps({"text": it}) for it in home.some(IMPORT)), encoding="utf-8")

    def get(self, *paths):
        return [self.daemon.http.get(path).raise_for_status().json() for path in paths]

    def post(self, path, **options):
        return self.daemon.http.post(path, **options).raise_for_status().json()

    def api(self, text, session=None):
        assert END in (answer := self.daemon.say(text, session or self.chat)), answer

    def cli(self, *words):
        done = self.daemon.run(*words)
        assert done.returncode == 0, done.stderr

    def console(self, text):
        self.post("chat", json={"text": text, "sessionId": self.chat, "wait": False})
        with self.daemon.http.stream("GET", f"sessions/{self.chat}/events?html=true&after=0") as events:
            assert "event: turn.ended" in events.iter_lines()

    def sdk(self, text):
        async def ask():
            async with Client(self.daemon.url, TOKEN) as client:
                assert END in (await (await client.start(text, session=self.chat))).text

        asyncio.run(ask())

    def telegram(self, text, until=END, **more):
        before = len(self.home.telegram.texts("owner"))
        self.home.telegram.say("owner", text, **more)
        eventually(lambda: until in "".join(self.home.telegram.texts("owner")[before:]), 60)

    def upload(self):
        return self.attachment.name, "text/plain", self.attachment.read_bytes()

    def memory(self):
        """The id of a message of some chat."""
        [found] = self.get(f"memory/search?source=chat&q={self.text}")
        return found["results"][0]["id"]


def attach(it):
    name, mime, data = it.upload()
    it.post("chat", data={"text": it.text, "sessionId": it.chat}, files={"file": (name, data, mime)})


def review(it):
    [found] = it.get("checkpoints")
    it.get(f"checkpoints/{found['checkpoints'][0]['id']}")


# The console is timed by the requests that its views make. Where those are the API's, there is one row for both.
RUNNING = {
    "turn, API": lambda it: it.api(it.text, "main"),
    "turn, CLI": lambda it: it.cli("chat", "-s", "main", it.text),
    "turn, console": lambda it: it.console(it.text),
    "turn, SDK": lambda it: it.sdk(it.text),
    "turn, Telegram": lambda it: it.telegram(it.text),
    "attachment, API": attach,
    "attachment, CLI": lambda it: it.cli("chat", "-s", it.chat, "-a", it.attachment, it.text),
    "attachment, Telegram": lambda it: it.telegram(it.text, file=it.upload()),
    "chat list, API": lambda it: it.get("sessions"),
    "chat list, CLI": lambda it: it.cli("sessions", "list"),
    "chat search, API": lambda it: it.get(f"sessions?q={it.word}"),
    "chat search with no match, API": lambda it: it.get(f"sessions?q=the {it.word}x"),
    "chat search, CLI": lambda it: it.cli("sessions", "search", it.word),
    "history, API": lambda it: it.get("sessions/main/messages"),
    "history, CLI": lambda it: it.cli("sessions", "export", "main"),
    "history, console": lambda it: it.get("sessions/main/timeline"),
    "memory search, API": lambda it: it.get(f"memory/search?q={it.text}"),
    "memory search, CLI": lambda it: it.cli("memory", "search", it.word),
    "memory search, console": lambda it: it.get("memory/stats", f"memory/search?k=30&q={it.text}"),
    "memory graph, console": lambda it: it.get("graph/nodes", "graph/edges?limit=1000"),
    "import, API": lambda it: it.post("memory/import?name=messages.jsonl", content=it.messages.read_bytes()),
    "import, CLI": lambda it: it.cli("memory", "import", it.messages),
    "facts, API": lambda it: it.get("memory/facts"),
    "facts, CLI": lambda it: it.cli("memory", "facts"),
    "facts, Telegram": lambda it: it.telegram("/memory", until=" "),
    "forget one, API": lambda it: it.post("memory/forget", json={"ids": [it.memory()]}),
    "forget words, API": lambda it: it.post("memory/forget", json={"all": it.word}),
    "forget words, CLI": lambda it: it.cli("memory", "forget", "--all", "--yes", it.word),
    "write and undo, API": lambda it: (it.api("#write"), it.post("undo", json={})),
    "write and undo, CLI": lambda it: (it.api("#write"), it.cli("undo")),
    "write and undo, Telegram": lambda it: (it.telegram("#write"), it.telegram("/undo", until="note.txt")),
    "changes, console": review,
    "tasks, API": lambda it: it.get("tasks"),
    "tasks, CLI": lambda it: it.cli("tasks", "list"),
    "new task, API": lambda it: it.post("tasks", json={"text": it.text, "cron": "0 0 1 1 *"}),
    "hooks, API": lambda it: it.get("hooks"),
    "hooks, CLI": lambda it: it.cli("hooks", "list"),
    "notices, API": lambda it: it.get("notices"),
    "usage, API": lambda it: it.get("usage"),
    "usage, CLI": lambda it: it.cli("usage"),
    "usage, console": lambda it: it.get("usage", "usage/today"),
    "usage, Telegram": lambda it: it.telegram("/usage", until="$"),
    "status, API": lambda it: it.get("status"),
    "status, CLI": lambda it: it.cli("status"),
    "status, Telegram": lambda it: it.telegram("/status", until=" "),
    "settings, console": lambda it: it.get("setup", "settings/schema", "settings", "connections"),
    "change a setting, API": lambda it: it.post("settings/key", json={"key": "name", "value": it.word}),
    "change a setting, CLI": lambda it: it.cli("config", "set", "name", it.word),
    "mail search, API": lambda it: it.api("#mail"),
    "calendar, API": lambda it: it.api("#calendar"),
    "long reply, API": lambda it: it.api("#long"),
    "long reply, CLI": lambda it: it.cli("chat", "-s", it.chat, "#long"),
    "long reply, console": lambda it: it.console("#long"),
    "long reply, SDK": lambda it: it.sdk("#long"),
    "long reply, Telegram": lambda it: it.telegram("#long"),
    "backup, CLI": lambda it: it.cli("backup", f"{it.chat}.tar.gz"),
}
STOPPED = {
    f"{name}, stopped": RUNNING[name]
    for name in ("chat list, CLI", "chat search, CLI", "memory search, CLI", "usage, CLI")
}


def cpu(daemon=None):
    """Of the commands that have ended, the daemon, and those of its workers that have ended."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    used = commands.ru_utime + commands.ru_stime
    if daemon:
        user, system = Path(f"/proc/{daemon.process.pid}/stat").read_bytes().rpartition(b")")[2].split()[13:15]
        used += cpu_seconds(daemon) + (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    return used


def timed(step, *arguments, daemon=None):
    began, used = time.perf_counter(), cpu(daemon)
    step(*arguments)
    return time.perf_counter() - began, cpu(daemon) - used


def medians(samples):
    return [median(each) for each in zip(*samples, strict=True)]


def measure(home, rows, only, daemon=None):
    return {
        name: medians(timed(step, Round(home), daemon=daemon) for _ in range(ROUNDS))
        for name, step in rows.items()
        if re.search(only, name)
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the names of the rows to time")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the texts; new in each run")
    options, times, faults = parser.parse_args(), [], []
    wall_floor, cpu_floor = medians(timed(subprocess.run, [sys.executable, "-c", "pass"]) for _ in range(15))
    print(f"Seed {options.seed}. A floor, which is to start a Python that does nothing, takes", end=" ")
    print(f"{wall_floor * 1000:.0f} ms and {cpu_floor * 1000:.0f} ms of CPU.", flush=True)
    for scale in 1, LARGE:
        with tempfile.TemporaryDirectory() as folder, lived_in(Path(folder), scale, options.seed) as home:
            running = measure(home, RUNNING, options.only, home.daemon)
            home.daemon.stop()
            times.append(running | measure(home, STOPPED, options.only))
            faults += stalls(home.daemon.home)
    large = times[-1]
    print(f"{'In floors':32}{'Usual: wall':>12}{'CPU':>8}{'Large: wall':>14}{'CPU':>8}{'CPU ratio':>11}")
    for name in sorted(large, key=lambda name: large[name][1], reverse=True):
        walls, cpus = zip(*((each[name][0] / wall_floor, each[name][1] / cpu_floor) for each in times), strict=True)
        ratio = max(cpus[1], LEAST_CPU) / max(cpus[0], LEAST_CPU)
        print(f"{name:32}{walls[0]:12.1f}{cpus[0]:8.1f}{walls[1]:14.1f}{cpus[1]:8.1f}{ratio:11.1f}")
        if ratio > MOST_GROWTH:
            faults.append(f"{name} grows faster than its input.")
    raise SystemExit("\n\n".join(faults) or None)


if __name__ == "__main__":
    main()
