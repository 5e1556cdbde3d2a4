"""What people do in the soak of every door, and the model that serves them. Each errand has a number of its own."""

import re
from collections import Counter
from itertools import count

from symbiote.core.events import TurnEnded
from symbiote.core.inbound import job_session
from symbiote.mail.rules import RUNS_AN_HOUR
from symbiote.testing import Say, call
from tests.mail.servers import letter
from tests.soak.doors import journal_of
from tests.soak.traffic import open_jobs

RULES = ("school", "garage", "bank")
SECRET = re.compile(r"zq\d+xv")


class Model:
    """Every answer differs, so that a repeat cannot hide."""

    def __init__(self):
        self.answers = count(1)

    def __call__(self, seen):
        if seen.tools and (jobs := open_jobs(seen)):
            return _work(*jobs[0])
        secrets = SECRET.findall(seen.messages[-1].text.rpartition("</memory>")[2]) if seen.tools else []
        return Say(" ".join([f"Answer a{next(self.answers)}", *secrets[-1:]]), pause=0.01)


def _work(kind, number):
    if kind == "rewrite":
        writes = [call("write", path=f"undo/{number}/{name}", content=f"new {number}.") for name in ("old", "sub/new")]
        return Say(calls=[each.calls[0] for each in writes])
    return {
        "append": call("write", path="effects.txt", content=f"effect {number}.\n", append=True),
        "command": call("exec", command=f"echo effect {number}. >> effects.txt; sleep 0.05"),
        "letter": call("mail_send", to="garage@example.org", subject=f"effect {number}.", body="Is the car ready?"),
    }[kind]


class Errands:
    def __init__(self, daemon, chance, post, deliver):
        self.daemon, self.chance, self.post, self.deliver = daemon, chance, post, deliver
        self.numbers, self.counts = count(1), Counter()
        self.approved, self.unapproved = set(), set()
        """The effects of held calls."""
        self.reminders, self.tasks = {}, {}
        """The session for each text."""
        self.letters, self.forgotten = [], []
        self.files = {}
        """What each path must hold after its undo. None if it must be gone."""

    def talk(self, chat):
        yield from self._burst(chat, "chat")

    def append(self, chat):
        yield from self._burst(chat, "append")

    def _burst(self, chat, kind):
        keys = []
        for _ in range(self.chance.choice((1, 1, 2, 3))):
            keys.append((yield from chat.send(f"job {kind} {next(self.numbers)}.")))
        for key in keys:
            yield from chat.outcome(key)

    def command(self, chat):
        yield from self._held(chat, "command")

    def send_letter(self, chat):
        yield from self._held(chat, "letter")

    def _held(self, chat, kind):
        number, approve = next(self.numbers), self.chance.random() < 0.65
        self.unapproved.add(effect := f"effect {number}.")
        question = yield from chat.ask(f"job {kind} {number}.")
        if question.outcome == "failed":  # Three kills cut it.
            return
        assert question.approval and effect in question.text, question
        if approve:
            self.unapproved.remove(effect)
            self.approved.add(effect)
        self.counts["approved" if approve else "denied"] += 1
        yield from chat.decide(question.approval, approve)

    def remind(self, chat):
        self.reminders[text := f"Reminder {next(self.numbers)}."] = chat.session_id
        yield from self._schedule(chat, text=text)

    def task(self, chat):
        self.tasks[prompt := f"job append {next(self.numbers)}."] = chat.session_id
        made = yield from self._schedule(chat, prompt=prompt)
        chat.jobs.append(job_session(f"task:{made['id']}"))

    def _schedule(self, chat, **what):
        key, minutes = f"task{next(self.numbers)}", self.chance.uniform(0.3, 2) / 60
        return (yield from self.post("tasks", id=key, name=key, sessionId=chat.session_id, inMinutes=minutes, **what))

    def receive_letter(self, _):
        if len(self.letters) < len(RULES) * (RUNS_AN_HOUR - 1):  # Further ones would wait for an hour.
            self.letters.append(subject := f"{RULES[len(self.letters) % len(RULES)]} news {next(self.numbers)}.")
            self.deliver(letter(subject))
            yield from self.post("mail/rules/check")

    def undo(self, chat):
        while chat.jobs:  # Else /undo might rightly take back a task's run.
            if any(isinstance(each, TurnEnded) for each in journal_of(self.daemon, chat.jobs[-1]).backwards()):
                chat.jobs.pop()
            yield f"the end of {chat.jobs} in {chat.session_id}"
        number = next(self.numbers)
        old, new = (self.daemon.workspace / f"undo/{number}/{name}" for name in ("old", "sub/new"))
        old.parent.mkdir(parents=True)
        old.write_text("as it was")
        yield from chat.ask(f"job rewrite {number}.")
        if old.read_text() == "as it was" and not new.exists():  # Kills cut both writes.
            return
        promised = {old: "as it was", new: None}
        if self.chance.random() < 0.3:
            old.write_text("changed since")
            promised[old] = "changed since"
        reply = yield from chat.ask("/undo")
        assert {path: text_of(path) for path in promised} == promised, (chat.session_id, reply)
        self.files |= promised
        self.counts["undos"] += 1

    def forget(self, chat):
        word = f"zq{next(self.numbers)}xv"
        reply = yield from chat.ask(
            word
        )  # With more words, the answer to /forget would quote the others that hold them.
        chat.erased[reply.seq] = reply.shown
        yield from chat.ask(f"/forget {self.chance.choice(('', 'all '))}{word}")
        self.forgotten.append(word)


def text_of(path):
    return path.read_text() if path.exists() else None
