"""Runs that a delivery starts: once each, in order, and within bounds."""

import pytest

from symbiote.core.errors import Busy
from symbiote.core.jobs import MOST_QUEUED
from symbiote.schedule.jobs import JobRuns
from tests.schedule.fake_time import World


async def test_a_burst_waits_out_the_night_in_order_and_a_delivery_is_taken_once(tmp_path):
    world = World(tmp_path)
    world.checklist = ""

    def start(number):
        given = {"input": str(number), "delivery": f"letter {number}", "keeps_quiet_hours": True}
        return JobRuns(world.runs).start("mail:a", "Bills", "Sum up.", **given)

    assert all([await start(number) for number in range(MOST_QUEUED)])
    with pytest.raises(Busy):
        await start(MOST_QUEUED)
    await world.restart()
    await world.live(7 * 3600)
    assert not world.gateway.carried
    await world.live(2 * 3600)
    assert [message.input for _, message in world.gateway.carried] == [str(each) for each in range(MOST_QUEUED)]
    await world.restart(30 * 86400)
    assert len(JobRuns(world.runs).runs("mail:a")) == 20 and not await start(0)
    await JobRuns(world.runs).drop("mail:a")
    assert not JobRuns(world.runs).runs("mail:a")
