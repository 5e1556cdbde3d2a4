"""Mixed work under provider errors, a full disk and kill -9. The seed fixes what is sent, not the timing."""

import random
import threading
from contextlib import suppress

import pytest

from tests.running import eventually
from tests.soak.checks import check_all, effects_of, finish_work
from tests.soak.machine import SmallDiskDaemon, adopting
from tests.soak.traffic import Model, People

FULL_DISK_EVERY = 3


@pytest.mark.needs("bwrap")
@pytest.mark.needs("unshare")
@pytest.mark.needs("nsenter")
def test_nothing_is_lost_repeated_or_orphaned(request, tmp_path, model):
    seed, kills = request.config.getoption("--soak-seed"), 200 if request.config.getoption("--soak") else 10
    chance, model.default = random.Random(seed), Model(seed)
    with SmallDiskDaemon(tmp_path) as daemon, adopting() as orphans:
        people = People(daemon, seed)
        daemon.configure(providers=[model.provider()], guests={"messagesPerMinute": 1000})
        try:
            for life in range(kills):
                live(daemon.start(), model, people, chance, full_disk=life % FULL_DISK_EVERY == 1)
                check_no_orphans(orphans)
            finish_work(daemon.start(), people)
        finally:
            daemon.stop()
        assert daemon.process.returncode == 0
        check_no_orphans(orphans)
        print(f"kills: {kills}")
        check_all(daemon, people, model.default, effects_of(daemon))


def live(daemon, model, people, chance, full_disk):
    """From one start to the kill, which comes while people are still sending."""
    model.requests.clear()
    people.send_again()
    if chance.random() < 0.8:  # The other lives end during recovery.
        assert daemon.post("Are you there?", "probe", wait=False).is_success
        model.wait_for_requests(1, 60)
        people.keep_acting(0.5)
    if full_disk:
        daemon.fill_disk()
        people.keep_acting(0.7)
        if chance.random() < 0.6:
            daemon.free_disk()
            people.keep_acting(0.5)
    assert daemon.process.poll() is None, "the daemon ended by itself"
    killer = threading.Timer(chance.uniform(0, 0.4), daemon.kill)
    killer.start()
    people.keep_acting(0.4)
    killer.join()
    daemon.free_disk()


def check_no_orphans(orphans):
    with suppress(AssertionError):
        eventually(lambda: not orphans())
    assert not orphans()
