"""What must be true after a soak, whatever went wrong in it."""

import re
import time
from collections import Counter
from contextlib import suppress

import symbiote.channels.discord.ledger
import symbiote.channels.telegram.service
import symbiote.daemon.wiring  # noqa: F401  These three declare every kind of event.
from symbiote.agent.session.state import State
from symbiote.agent.session.store import SessionStore
from symbiote.core import events as ev
from symbiote.core.redact import Redactor
from symbiote.memory import log
from symbiote.storage.codec import decode
from symbiote.storage.files.storage import FileStorage
from symbiote.testing.stalls import fail_on_stall
from tests.running import eventually


def finish_work(daemon, people):
    people.send_again()
    assert not people.unacknowledged
    with suppress(AssertionError):  # Twice, since work moves from one journal to another while they are read.
        eventually(lambda: not any(time.sleep(0.3) or work_left(daemon) for _ in range(2)), 90)
    assert not work_left(daemon)


def check_all(daemon, people, model, effects):
    """Prints the counts. `effects` are the lines that the commands wrote."""
    sessions = read_sessions(daemon)
    figures = {
        "statuses": people.statuses,
        "provider faults": model.faults,
        "events": Counter(event.name for events in sessions.values() for event in events),
        "outcomes": check_outcomes(sessions, people.acknowledged),
        "effects": check_effects(sessions, effects),
        "tasks": check_tasks(sessions, people),
    }
    print(*(f"{name}: {value}" for name, value in figures.items()), sep="\n")
    check_files(daemon)
    fail_on_stall(daemon.state.parent)  # The state may be in another mount namespace.


def effects_of(daemon):
    path = daemon.workspace / "effects.txt"
    return path.read_text().splitlines() if path.exists() else []


def read_sessions(daemon):
    journals = [list(journal.forwards()) for journal in SessionStore(FileStorage(daemon.state, Redactor())).journals()]
    return {events[0].message.session_id: events for events in journals if events}


def work_left(daemon):
    tasks = daemon.http.get("tasks").json()["tasks"]
    left = [task for task in tasks if task["nextRun"] or "running" in str(task["runs"])]
    for session_id, events in read_sessions(daemon).items():
        state = State()
        for event in events:
            state.apply(event)
        if state.turn or state.waiting or state.unsent:
            left.append(session_id)
    return left


def each(kind, sessions):
    return [(name, event) for name, events in sessions.items() for event in events if isinstance(event, kind)]


def repeated(items):
    return [item for item, times in Counter(items).items() if times > 1]


def check_outcomes(sessions, acknowledged):
    """Also for what the daemon sent itself: tasks, sub-agents' work and their reports."""
    accepted = [(name, event.message.id) for name, event in each(ev.Accepted, sessions)]
    replies = each(ev.ReplyQueued, sessions)
    final = [(name, reply) for name, reply in replies if reply.outcome != "awaiting_approval"]
    outcomes = [(name, message, reply.outcome) for name, reply in final for message in reply.answers]
    answered = [(name, message) for name, message, _ in outcomes]
    assert not acknowledged - set(accepted) and not repeated(accepted)
    assert not set(answered) ^ set(accepted) and not repeated(answered)
    delivered = [(name, event.reply) for name, event in each(ev.ReplyDelivered, sessions)]
    assert sorted(delivered) == sorted((name, reply.seq) for name, reply in replies if reply.text)
    assert not [reply.text for _, reply in replies if re.search("Half an|went wrong inside|log has", reply.text)]
    return Counter(outcome for *_, outcome in outcomes)


def check_effects(sessions, effects):
    assert effects and not repeated(effects)
    started = {event.call_id: event.arguments for _, event in each(ev.ToolStarted, sessions)}
    for _, event in each(ev.ToolFinished, sessions):
        if "[exit code 0]" in event.text:
            assert re.search(r"effect \d+\.", started[event.call_id])[0] in effects
    return len(effects)


def check_tasks(sessions, people):
    """One whose creation was cut short may exist or not."""
    messages = [event.message for _, event in each(ev.Accepted, sessions)]
    due = [(message.job.reports_to if message.job else message.session_id, message) for message in messages]
    arrived = Counter((name, message.text.partition("\n")[0]) for name, message in due if not message.by_person)
    for text, (session_id, acknowledged) in people.tasks.items():
        assert acknowledged <= arrived[session_id, text] <= 1, text
    return sum(acknowledged for _, acknowledged in people.tasks.values())


def check_files(daemon):
    assert not list(daemon.state.rglob("*.damaged"))
    for path in daemon.state.rglob("*.jsonl"):
        read = log.decode if path.name == "records.jsonl" else decode
        assert all(read(line) for line in path.read_bytes().splitlines()[1:] if line.strip()), path
