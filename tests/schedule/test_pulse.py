"""Heartbeats on a fake clock. It starts at midnight on a Monday."""

import asyncio
from dataclasses import replace
from itertools import pairwise

import pytest

from symbiote.core.schedule import Result
from symbiote.schedule.rows import Rule
from symbiote.schedule.rules import TEMPLATES
from tests.schedule.fake_time import World

HOUR, DAY = 3600, 86400


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def beats(world, job=""):
    return [world.wall(at) for at, message in world.gateway.carried if message.id.startswith(f"heartbeat:{job}")]


def times(world):
    return [f"{each:%H:%M}" for each in beats(world)]


def told(world):
    return [message.text for message in world.gateway.posted.values() if message.session_id == "main"]


async def test_every_half_hour_outside_the_quiet_hours_through_restarts(world):
    for _ in range(72):
        await world.live(1200)
        await world.restart()
    assert times(world) == [f"{hour:02}:{minute}" for hour in range(8, 23) for minute in ("00", "30")]


async def test_it_slows_while_the_owner_is_away_and_is_back_when_they_are(world):
    world.gateway.heard = lambda: world.at("2030-01-07T08:00")
    await world.live(DAY + 15 * HOUR)
    assert times(world)[6:] == ["11:00", "11:30", "13:30", "15:30", "17:30", "19:30", "21:30", "08:00", "14:00"]
    world.gateway.heard = lambda: world.now
    await world.live(HOUR)
    assert times(world)[-2:] == ["15:30", "16:00"]


async def test_quiet_hours_can_be_moved_and_heartbeats_turned_off(world):
    await world.pulse.configure(replace(world.pulse.config, quiet_from="1am", quiet_until="11pm"))
    await world.live(DAY)
    await world.pulse.configure(replace(world.pulse.config, enabled=False))
    await world.restart()
    await world.live(DAY)
    assert times(world) == ["00:30", "23:00", "23:30", "00:00"]


async def test_an_empty_checklist_starts_nothing_until_it_is_filled(world):
    world.checklist = ""
    await world.live(DAY + 12 * HOUR)
    assert not world.gateway.posted
    world.checklist = "- Water the fern."
    await world.live(HOUR / 2)
    assert ["fern" in message.text for _, message in world.gateway.carried] == [True]


@pytest.mark.parametrize(("hours", "expected"), [(3 * 24 + 12, ["12:00"]), (3 * 24 + 2, [])])
async def test_downtime_is_made_up_once_and_not_at_night(world, hours, expected):
    await world.settle()
    await world.restart(hours * HOUR)
    await world.live(600)
    assert times(world) == expected


async def test_a_cron_line_is_kept_to_the_letter(tmp_path):
    world = World(tmp_path, start="2030-03-30T00:00", cron="30 2,12 * * *")
    world.gateway.heard = lambda: 0
    await world.live(2 * DAY)
    assert times(world) == ["02:30", "12:30", "03:00", "12:30"]


async def test_a_rule_keeps_to_its_window_at_half_to_all_of_its_interval(world):
    await world.pulse.save(TEMPLATES["work-hours"])
    await world.live(7 * DAY)
    fired = beats(world)
    gaps = [(b - a).seconds / 60 for a, b in pairwise(fired) if a.day == b.day]
    assert {(each.weekday(), each.hour) for each in fired if f"{each:%H:%M}" != "17:00"} == {
        (day, hour) for day in range(5) for hour in range(9, 17)
    }
    assert 15 <= min(gaps) <= 17
    assert 28 <= max(gaps) <= 30


async def test_a_window_past_midnight_belongs_to_its_first_day(world):
    await world.pulse.configure(replace(world.pulse.config, quiet_from="00:00", quiet_until="00:00"))
    await world.pulse.save(Rule("night", days=("fri",), start="22:00", end="02:00", every_minutes=20))
    await world.live(7 * DAY)
    assert {f"{each:%a %H}" for each in beats(world)} == {"Fri 22", "Fri 23", "Sat 00", "Sat 01"}


@pytest.mark.parametrize(("probability", "least", "most"), [(0, 0, 0), (0.3, 45, 90), (1, 210, 240)])
async def test_probability(world, probability, least, most):
    await world.pulse.configure(replace(world.pulse.config, quiet_from="00:00", quiet_until="00:00"))
    await world.pulse.save(Rule("dice", start="00:00", end="24:00", every_minutes=8, probability=probability))
    await world.live(DAY)
    assert least <= len(beats(world)) <= most


async def test_the_look_back_is_once_an_evening_and_stays_in_its_room(tmp_path):
    world = World(tmp_path, start="2030-03-20T21:40")
    world.checklist, world.gateway.reply = "", Result("answered", "A quiet day.")
    await world.pulse.save(TEMPLATES["reflection"])
    for _ in range(14 * 6 - 1):
        await world.live(4 * HOUR, 300)
        await world.restart()
    assert [each.day for each in beats(world)] == [*range(20, 32), 1, 2]
    assert all("21:00" <= each <= "22:30" for each in times(world))
    assert {session.rpartition(":")[0] for session, _ in world.gateway.posted} == {"room:reflection"}


async def test_the_same_thing_is_not_said_twice_running(world):
    await world.live(7.5 * HOUR)
    for text in ("Rain at 5.", "rain at 5!", "", "Rain at 5.", "A parcel came.", "Rain at 5."):
        world.gateway.reply = Result("answered" if text else "silent", text)
        await world.live(HOUR / 2)
        await world.restart()
    await world.live(3 * DAY, 1800)
    assert told(world) == ["Rain at 5.", "A parcel came.", "Rain at 5."]
    await world.restart(2 * DAY)
    await world.settle()
    assert len(told(world)) == 4


@pytest.mark.parametrize("last_reached", ["room:heartbeat-log:2030-01-07", "main"])
async def test_a_crash_in_a_heartbeat_asks_once_and_tells_once(world, last_reached):
    await world.settle()
    world.gateway.reply, world.gateway.hangs_after = Result("answered", "Rain."), last_reached
    world.now += 8 * HOUR
    world.clock.tick()
    await asyncio.sleep(0)
    await world.restart(60)
    await world.live(600)
    assert (times(world), told(world)) == (["08:00"], ["Rain."])
    assert [run.outcome for run in world.runs.of("heartbeat:default")] == ["answered"]


async def test_heartbeats_that_keep_failing_are_reported_once(world):
    world.gateway.reply = Result("failed", "No model answers.")
    await world.live(DAY)
    assert told(world) == ["The last 5 heartbeats failed. No model answers."]


@pytest.mark.parametrize(("start", "end"), [("00:00", "00:00"), ("07:00", "08:30"), ("02:00", "03:00")])
async def test_a_rule_keeps_the_quiet_hours_and_still_has_its_turn(world, start, end):
    await world.pulse.save(replace(TEMPLATES["work-hours"], start=start, end=end))
    await world.live(5 * HOUR)
    await world.restart()
    await world.live(19 * HOUR)
    assert times(world)[0] == "08:00" and all("08:00" <= each < "23:00" for each in times(world))
