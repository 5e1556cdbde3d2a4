"""The soak's traffic while daemons, their machines and the database die or freeze."""

import random
import shutil
import signal
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from symbiote.testing import call
from symbiote.testing.stalls import fail_on_stall
from tests.running import RunningDaemon, eventually
from tests.soak.checks import check_all, effects_of, finish_work
from tests.soak.traffic import Model, People

TAKEOVER_SECONDS = 10


class Site:
    """Machines that share a database and nothing else. Each fault ends with one of them serving."""

    def __init__(self, folder, postgres, model, seed):
        self.folder, self.postgres, self.model, self.chance = folder, postgres, model, random.Random(seed)
        self.machines, self.takeovers = [], defaultdict(list)
        self.people = People(self.new_machine(), seed, excuse="database|is stopping")

    @property
    def serving(self):
        return self.people.daemon

    def new_machine(self):
        machine = RunningDaemon(self.folder / f"machine{len(self.machines)}")
        self.machines.append(machine)
        storage = {"url": self.postgres.url()}
        return machine.configure(providers=[self.model.provider()], guests={"messagesPerMinute": 1000}, storage=storage)

    def new_standby(self):
        """A machine that served before, with the cache that it had then, or else a new one."""
        idle = [each for each in self.machines if each is not self.serving and each.state.exists()]
        return (self.chance.choice(idle) if idle else self.new_machine()).stand_by()

    def amid_traffic(self, fault):
        delay = self.chance.uniform(0, 0.4)
        with ThreadPoolExecutor() as threads:
            done = threads.submit(lambda: time.sleep(delay) or fault())
            self.people.keep_acting(0.6)
            done.result()

    def kill(self):
        assert self.serving.process.poll() is None, "the daemon ended by itself"
        self.amid_traffic(self.serving.kill)

    def await_takeover(self, standby, cause, since):
        eventually(standby.is_up, 40)
        self.takeovers[cause].append(round(time.monotonic() - since, 1))
        self.people.daemon = standby

    def daemon_dies(self):
        self.kill()
        self.serving.start()

    def machine_is_lost(self):
        self.kill()
        shutil.rmtree(self.serving.state)
        self.people.daemon = self.new_machine().start()

    def database_dies(self):
        def crash():
            self.postgres.kill()
            time.sleep(self.chance.uniform(0, 1))
            self.postgres.start()

        self.amid_traffic(crash)
        eventually(lambda: time.sleep(0.2) or self.people.send_again() or not self.people.unacknowledged, 40)

    def standby_takes_over(self):
        standby = self.new_standby()
        self.people.keep_acting(0.5)
        began = time.monotonic()
        self.kill()
        self.await_takeover(standby, "kill", began)

    def daemon_freezes(self):
        """It stops while it waits for the model, and wakes to an answer that asks for an effect."""
        old, standby, frozen = self.serving, self.new_standby(), threading.Event()
        number = next(self.people.numbers)
        effect = f"effect {number}."

        def freeze_and_answer(_):
            if not frozen.is_set():
                old.process.send_signal(signal.SIGSTOP)
                frozen.set()
            return call("exec", command=f"echo {effect} >> effects.txt")

        self.model.on(f"#freeze{number}", freeze_and_answer, "That is all done now.")
        self.people.keep_acting(0.5)
        with ThreadPoolExecutor() as threads:
            threads.submit(old.post, f"#freeze{number}", f"frozen{number}", wait=False)  # The freeze may come first.
            try:
                assert frozen.wait(40)
                self.await_takeover(standby, "freeze", time.monotonic())
                eventually(lambda: effect in effects_of(standby), 40)
            finally:
                old.process.send_signal(signal.SIGCONT)
        self.people.daemon = old  # Whatever it acknowledged now would be missed at the end.
        self.people.keep_acting(0.5)
        self.people.daemon = standby
        old.stop()
        assert effect not in effects_of(old)


@pytest.mark.needs("bwrap")
def test_nothing_is_lost_or_repeated(request, tmp_path, model, postgres):
    seed, rounds = request.config.getoption("--soak-seed"), 20 if request.config.getoption("--soak") else 1
    site, model.default = Site(tmp_path, postgres, model, seed), Model(seed)
    faults = [site.daemon_dies, site.machine_is_lost, site.standby_takes_over, site.daemon_freezes]
    faults = [*faults, site.database_dies, site.database_dies] * rounds
    site.chance.shuffle(faults)
    try:
        site.serving.start()
        for fault in faults:
            print(fault.__name__)
            model.requests.clear()
            site.people.send_again()
            site.people.keep_acting(1)
            fault()
        finish_work(site.serving, site.people)
        assert site.serving.stop().process.returncode == 0
        witness = site.new_machine().start()  # It has only what the database holds.
    finally:
        for machine in site.machines:
            machine.stop()
            print(machine.folder.name, machine.output.read_text(encoding="utf-8")[-2000:], sep="\n")
    print(f"seconds to take over: {dict(site.takeovers)}")
    check_all(witness, site.people, model.default, [line for each in site.machines for line in effects_of(each)])
    for machine in site.machines:
        fail_on_stall(machine.home)
    assert max(site.takeovers["kill"]) < TAKEOVER_SECONDS
