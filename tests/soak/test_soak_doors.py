"""Telegram, Discord, HTTP, tasks, mail, approvals, undo and forgetting under kill -9."""

import json
import os
import random
import re
import shutil
import time
import traceback
from collections import Counter
from email import message_from_bytes

import pytest

from symbiote.agent.turn.loop import GAVE_UP
from symbiote.core import events as ev
from symbiote.core.memory import FORGOTTEN
from symbiote.testing.stalls import fail_on_stall
from tests.mail.servers import dovecot
from tests.soak.checks import check_files, check_outcomes, each, effects_of, read_sessions, repeated
from tests.soak.errands import text_of
from tests.soak.household import Household

KILLS_PER_HOME = 50
"""A new home follows, so that a long run costs no more for each kill than a short one."""


@pytest.mark.needs("bwrap")
@pytest.mark.timeout(0)  # Each wait has a limit of its own, and the number of kills has none.
def test_nothing_is_lost_or_repeated_at_any_door(request, tmp_path, caplog):
    caplog.set_level("ERROR", "mail.log")  # aiosmtpd warns of its own code at each login.
    option = request.config.getoption
    seed, kills = option("--soak-seed"), option("--soak-kills") or (240 if option("--soak") else 12)
    totals, failed, began, cpu = Counter(), [], time.monotonic(), sum(os.times()[:4])
    with dovecot() as imap:
        for done in range(0, kills, KILLS_PER_HOME):
            folder = tmp_path / f"from{done}"
            house = Household(folder, imap, random.Random(f"{seed} {done}"))
            try:
                soak(house, min(KILLS_PER_HOME, kills - done), totals, began)
                shutil.rmtree(folder)
            except Exception:  # The other homes still count.
                failed.append(str(folder))
                keep_evidence(house)
    counts = ", ".join(f"{name} {number}" for name, number in totals.items())
    cost = f"{time.monotonic() - began:.0f} s, {sum(os.times()[:4]) - cpu:.0f} s of CPU"
    print(f"Soak with seed {seed}: {counts}, failed homes {len(failed)}; {cost}")
    assert not failed


def soak(house, kills, totals, began):
    with house.opened():
        for _ in range(kills):
            house.live_and_die()
            totals["kills"] += 1
            if totals["kills"] % 10 == 0:
                print(f"{totals['kills']} kills in {time.monotonic() - began:.0f} s", flush=True)
        house.finish()
    sessions = read_sessions(house.daemon)
    totals.update({f"kills at {moment}": number for moment, number in house.kills.items()})
    for check in check_messages, check_effects, check_runs, check_what_is_left:
        totals.update(check(house, sessions))
    fail_on_stall(house.daemon.home)


def check_messages(house, sessions):
    assert not house.model.faults
    outcomes = check_outcomes(sessions, {(chat.session_id, key) for chat in house.chats for key in chat.sent})
    counts = Counter()
    for chat in house.chats:
        chat.check_arrivals(sessions[chat.session_id])
        counts[f"{chat.door} messages"] += len(chat.sent)
    failures = [reply.text for _, reply in each(ev.ReplyQueued, sessions) if reply.outcome == "failed"]
    assert {text.partition("\n\n")[0] for text in failures} <= {GAVE_UP, FORGOTTEN}  # A note on undo may follow.
    return {**counts, "given up": outcomes["failed"], "telegram repeats": len(house.telegram.cut)}


def check_effects(house, sessions):
    """A call that a kill cut may have had its effect or not."""
    errands, lines = house.errands, effects_of(house.daemon)
    letters = [message_from_bytes(envelope.content)["Subject"] for envelope in house.smtp.received]
    effects = [*lines, *letters]
    assert not repeated(effects)
    assert set(letters) <= errands.approved and not errands.unapproved & set(effects)
    started = {event.call_id: event for _, event in each(ev.ToolStarted, sessions)}
    for _, event in each(ev.ToolFinished, sessions):
        if not event.failed and (effect := re.search(r"effect \d+\.", started[event.call_id].arguments)):
            assert effect[0] in effects, event
    decisions = Counter(event.decision for _, event in each(ev.ApprovalDecided, sessions))
    assert (decisions["approved"], decisions["denied"]) == (errands.counts["approved"], errands.counts["denied"])
    return {"effects": len(lines), "letters sent": len(letters), **errands.counts}


def check_runs(house, sessions):
    """That each of these then reached its service once is part of `check_messages`."""
    errands, messages = house.errands, [event.message for _, event in each(ev.Accepted, sessions)]
    arrived = {(message.session_id, message.id) for message in messages}
    texts = Counter((message.session_id, message.text.partition("\n")[0]) for message in messages)
    for text, session_id in errands.reminders.items():
        assert texts[session_id, text] == 1, text
    runs = [message for message in messages if message.job]
    for prompt, session_id in errands.tasks.items():
        assert [run.job.reports_to for run in runs if prompt in run.text] == [session_id], prompt
    for subject in errands.letters:
        assert sum(subject in run.input for run in runs) == 1, subject
    assert not [run for run in runs if (run.job.reports_to, run.id) not in arrived]
    return {"reminders": len(errands.reminders), "task runs": len(errands.tasks), "rule letters": len(errands.letters)}


def check_what_is_left(house, _):
    daemon, errands = house.daemon, house.errands
    assert {path: text_of(path) for path in errands.files} == errands.files
    assert not {word: found for word in errands.forgotten if (found := daemon.files_with(word))}
    check_files(daemon)
    assert "Traceback" not in daemon.output.read_text()
    return {"forgotten": len(errands.forgotten)}


def keep_evidence(house):
    services = {
        "telegram": house.telegram.messages,
        "cut": sorted(house.telegram.cut),
        "discord": house.discord.history,
    }
    services["smtp"] = [envelope.content.decode() for envelope in house.smtp.received]
    (house.daemon.folder / "services.json").write_text(json.dumps(services, indent=1))
    print(traceback.format_exc(), f"People waited for: {list(house.waits.values())}", sep="")
    print(house.daemon.output.read_text()[-2000:])
    print(f"FAILED after {house.kills.total()} kills. {house.daemon.folder} has the home, the log and services.json.")
