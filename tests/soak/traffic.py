"""Both ends of the soak: people who send numbered jobs, and an unreliable model that does each job once."""

import random
import re
import time
from collections import Counter, deque
from itertools import count

import httpx

from symbiote.core.messages import AssistantMessage, UserMessage
from symbiote.testing import Say, call

OWNERS, GUESTS = ("main", "work", "home", "travel", "shop", "garden"), ("ann", "bo")
KINDS = {"chat": 6, "append": 6, "serve": 2, "code": 2, "spawn": 2, "remind": 2, "task": 2, "/stop": 1, "/compact": 0.3}
JOB = re.compile(r"job (\w+) (\d+)\.")
FAULTS = {
    "500": Say(status=500),
    "503": Say(status=503),
    "429": Say(status=429, headers={"Retry-After": "1"}),
    "cut stream": Say("Half an", cut=True),
    "error in the stream": Say("Half an", error_in_stream=529),
}
FAULT_RATE = 0.1


class Model:
    def __init__(self, seed):
        self.chance, self.faults = random.Random(seed), Counter()

    def __call__(self, seen):
        if self.chance.random() < FAULT_RATE:
            name = self.chance.choice(list(FAULTS))
            self.faults[name] += 1
            return FAULTS[name]
        if seen.tools and (jobs := open_jobs(seen)):
            return _work(*jobs[0])
        return Say("That is all done now.", pause=0.01)


def open_jobs(seen):
    """The kind and number of each job of this turn that needs a call and has had none."""
    jobs, called = [], ""
    for message in seen.messages:
        if isinstance(message, AssistantMessage):
            called += "".join(made.arguments for made in message.calls)
            jobs = jobs if message.calls else []
        elif isinstance(message, UserMessage) and not message.text.startswith("[Summary"):  # Its jobs are past.
            jobs += JOB.findall(message.text.rpartition("</memory>")[2])
    return [(kind, number) for kind, number in jobs if kind != "chat" and f" {number}." not in called]


def _work(kind, number):
    """Each takes a moment after its effect, for a kill to fall into."""
    append = f"echo effect {number}. >> effects.txt"
    return {
        "append": call("exec", command=f"{append}; sleep 0.1"),
        "serve": call("process_start", command=f"{append}; sleep 600 & sleep 600"),
        "code": call("execute_code", code=f"import time; call('exec', command={append!r}); time.sleep(0.1)"),
        "spawn": call("spawn", task=f"job append {number}."),
    }[kind]


class People:
    """A message that was not acknowledged is sent again under its id. A task has no id, so it is not."""

    def __init__(self, daemon, seed, excuse="disk"):
        self.excuse = excuse
        """A pattern that each refusal must match."""
        self.daemon, self.chance, self.numbers = daemon, random.Random(seed), count(1)
        self.acknowledged, self.unacknowledged, self.statuses = set(), deque(), Counter()
        self.tasks = {}
        """By text: the session, and whether the task was acknowledged."""

    def act(self):
        number, (kind,) = next(self.numbers), self.chance.choices(list(KINDS), list(KINDS.values()))
        who = self.chance.choice(OWNERS + GUESTS * 3 if kind == "chat" else OWNERS)
        if kind in ("remind", "task"):
            field, text = ("text", f"Reminder {number}.") if kind == "remind" else ("prompt", f"job append {number}.")
            body = {field: text, "sessionId": who, "inMinutes": self.chance.uniform(0.5, 3) / 60}
            self.tasks[text] = who, self._post("tasks", body)
        else:
            body = {"text": kind if kind[0] == "/" else f"job {kind} {number}.", "messageId": str(number)}
            self._send(body | {"sessionId": who, "wait": False} | ({"user": who} if who in GUESTS else {}))

    def keep_acting(self, seconds):
        for _ in range(round(seconds * 16)):
            self.act()
            time.sleep(self.chance.uniform(0, 1 / 8))

    def send_again(self):
        for _ in range(len(self.unacknowledged)):
            self._send(self.unacknowledged.popleft())

    def _send(self, body):
        if self._post("chat", body):
            self.acknowledged.add((body["sessionId"], body["messageId"]))
        else:
            self.unacknowledged.append(body)

    def _post(self, path, body):
        try:
            response = self.daemon.http.post(path, json=body)
        except httpx.TransportError:
            self.statuses["cut"] += 1
            return False
        self.statuses[response.status_code] += 1
        assert response.is_success or re.search(self.excuse, response.text), response.text
        return response.is_success
