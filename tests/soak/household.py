"""One home with every door open, its people at their errands, and the kills."""

import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

from symbiote.testing import ModelServer, discord_world, telegram_methods
from tests.mail.servers import smtp_server
from tests.running import RunningDaemon
from tests.soak.checks import work_left
from tests.soak.doors import Discord, DiscordChat, HttpChat, Telegram, TelegramChat, post_until_taken
from tests.soak.errands import RULES, Errands, Model

TICK, PATIENCE = 0.03, 60
LIFE_SECONDS, LIFE_REQUESTS, LONGEST_LIFE = 1, 8, 3
"""Once all doors are open, a life lasts a share of this time, and on a slow machine until the model has had that
share of these requests."""
MOMENTS = {"start": 2, "work": 10, "telegram": 1, "discord": 1, "smtp": 2}
"""When a kill comes, with weights. A service's name means as it takes a message, before the daemon hears so."""


class Household:
    def __init__(self, folder, imap, chance):
        self.daemon, self.imap, self.chance = RunningDaemon(folder), imap, chance
        self.user, self.up, self.aim = folder.name, threading.Event(), None
        self.kills, self.start_seconds, self.ending = Counter(), 1, False
        self.waits = {}
        """What each person who is still at it waits for."""

    @contextmanager
    def opened(self):
        with ExitStack() as stack:
            self.model, self.smtp = stack.enter_context(ModelServer()), stack.enter_context(smtp_server())
            self.telegram = stack.enter_context(Telegram(self._took))
            self.discord = stack.enter_context(Discord(self._took))
            self.post = partial(post_until_taken, self.daemon, stack.enter_context(ThreadPoolExecutor()), self.up)
            stack.callback(self.daemon.stop)
            self.model.default, self.smtp.on_data = Model(), lambda _: self._took("smtp")
            self.errands = Errands(self.daemon, self.chance, self.post, partial(self.imap.deliver, user=self.user))
            self._move_in()
            yield self

    def _move_in(self):
        daemon, do, tg, dc = self.daemon, self.errands, telegram_methods, discord_world
        channels = {"telegram": self.telegram.settings(), "discord": self.discord.settings(guests=[dc.GUEST])}
        daemon.configure(
            providers=[self.model.provider()],
            channels=channels,
            mail=self.imap.settings(self.user, self.smtp),
            tools={"ask": ["exec"]},
            guests={"messagesPerMinute": 1000},
            homeSession=f"telegram:{tg.OWNER}",
        )
        owners = [do.append, do.command, do.send_letter, do.send_letter, do.undo, do.undo, do.remind, do.task]
        owners += [do.receive_letter, do.forget]
        guests = [do.talk, do.talk, do.talk, do.forget]
        self.chats = {
            HttpChat(daemon, "main", self.post): (owners, 0.3),
            TelegramChat(daemon, self.telegram, tg.OWNER, tg.OWNER): (owners, 0.1),
            TelegramChat(daemon, self.telegram, tg.GUEST, tg.GUEST): (guests, 2),
            TelegramChat(daemon, self.telegram, tg.GUEST, tg.GROUP): ([do.talk], 2),
            DiscordChat(daemon, self.discord, dc.OWNER, dc.DMS[dc.OWNER]): (owners, 0.1),
            DiscordChat(daemon, self.discord, dc.GUEST, dc.DMS[dc.GUEST]): (guests, 2),
            DiscordChat(daemon, self.discord, dc.GUEST, dc.GROUP): ([do.talk], 2),
        }
        """Each with its errands, and the longest pause between two."""
        self._launch()
        self._await_doors()
        rules = [self.post("mail/rules", prompt="Sum it up.", subject=each, quietHours=False) for each in RULES]
        self.waits = dict.fromkeys([*rules, *map(do.talk, self.chats)])
        self._until(lambda: not self.waits)
        self.waits = dict.fromkeys(self._person(chat, *habits) for chat, habits in self.chats.items())

    def live_and_die(self):
        """From a daemon that has been launched to the launch of the next."""
        (moment,) = self.chance.choices(list(MOMENTS), list(MOMENTS.values()))
        if moment == "start" and not self.up.is_set():
            self._pass(self.chance.uniform(0.3, 1) * self.start_seconds)
        else:
            self._await_doors()
            self.aim = moment
            share = self.chance.random() if moment == "work" else 1
            self._pass(share * LIFE_SECONDS, len(self.model.requests) + share * LIFE_REQUESTS)
            moment = "work" if self.aim else moment
        self.aim = None
        self.up.clear()
        self.daemon.kill()
        assert self.daemon.process.returncode == -9, "the daemon ended by itself"
        self.kills[moment] += 1
        self.telegram.read_records(self.daemon)
        for requests in self.model.requests, self.telegram.calls, self.discord.requests:
            requests.clear()
        self._launch()
        time.sleep(0.15)  # The stand-in reads what the dead daemon had sent. The new one is still importing.
        self.telegram.note_cuts()

    def finish(self):
        self.ending = True
        self._await_doors()
        self._until(lambda: not self.waits)
        self.waits = {self.post("mail/rules/check"): None}
        self._until(lambda: not self.waits)
        # Twice, since work moves from one journal to another while they are read.
        self._until(lambda: not any(time.sleep(0.3) or work_left(self.daemon) for _ in range(2)))
        assert self.daemon.stop().process.returncode == 0

    def _person(self, chat, errands, longest_pause):
        while not self.ending:
            for errand in self.chance.sample(errands, len(errands)):
                for _ in range(round(self.chance.uniform(0, longest_pause) / TICK)):
                    yield "a pause"
                if not self.ending:
                    yield from errand(chat)

    def _took(self, service):
        if self.aim == service:
            self.daemon.process.kill()
            self.aim = None

    def _launch(self):
        daemon, self.launched, self.identified = self.daemon, time.monotonic(), self.discord.identified
        with daemon.output.open("ab", buffering=0) as output:
            output.write(f"--- start after {self.kills.total()} kills, at {time.time():.3f}\n".encode())
            options = {"env": daemon.env, "cwd": daemon.folder, "stdin": subprocess.DEVNULL}
            daemon.process = subprocess.Popen(daemon.command("start"), stdout=output, stderr=output, **options)

    def _await_doors(self):
        if not self.up.is_set():
            self._until(lambda: self.discord.identified > self.identified and self.daemon.is_up())
            self.start_seconds = time.monotonic() - self.launched
            self.up.set()

    def _until(self, done):
        give_up = time.monotonic() + PATIENCE
        while not done():
            assert self.daemon.process.poll() is None, "the daemon ended by itself"
            assert time.monotonic() < give_up, f"still waiting for {[*self.waits.values()] or work_left(self.daemon)}"
            self._tick()

    def _pass(self, seconds, requests=0):
        began = time.monotonic()
        while self.daemon.process.poll() is None:
            if time.monotonic() - began > (LONGEST_LIFE if len(self.model.requests) < requests else seconds):
                return
            self._tick()

    def _tick(self):
        self.waits = {person: waits for person in self.waits if (waits := next(person, None))}
        time.sleep(self.chance.uniform(0, 2 * TICK))  # Last, so that a kill finds the daemon at what was just sent.
