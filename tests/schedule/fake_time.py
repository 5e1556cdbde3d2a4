"""The real schedule and its file, with a clock that the test sets and a stand-in for the agent."""

import asyncio
import random
from datetime import datetime
from zoneinfo import ZoneInfo

from symbiote.core.inbound import Inbound
from symbiote.core.people import OWNER, Chat
from symbiote.core.redact import Redactor
from symbiote.core.schedule import Plan, Result
from symbiote.schedule.clock import Clock
from symbiote.schedule.due import Due
from symbiote.schedule.heartbeat import Heartbeats
from symbiote.schedule.pulse import Pulse
from symbiote.schedule.rows import open_timetable
from symbiote.schedule.runs import Runs
from symbiote.schedule.tasks import Tasks
from symbiote.storage.files.storage import FileStorage


class FakeErrands:
    """Like a session, it takes each id once and outlives a restart."""

    def __init__(self, now):
        self.now, self.heard = now, now
        self.posted, self.carried, self.results = {}, [], {}
        self.reply, self.hangs_after = Result("silent"), None

    def address(self, person, session_id):
        return Inbound(session_id=session_id, text="", sender=person, chat=Chat("http", session_id), source="notice")

    def home(self):
        return self.address(OWNER, "main"), self.heard()

    def unsaid(self, session_id, text, since):
        return text

    async def post(self, message):
        self.posted.setdefault((message.session_id, message.id), message)
        if self.hangs_after == message.session_id:
            await asyncio.Event().wait()

    async def carry(self, message):
        if message.id not in self.results:
            self.results[message.id] = Result("delivered") if message.source == "notice" else self.reply
            self.carried.append((self.now(), message))
        await self.post(message)
        return self.results[message.id]

    def permits(self, job):
        return []

    async def discard(self, job):
        pass

    def answer(self, session_id, message_id):
        return self.results.get(message_id)


class World:
    def __init__(self, folder, zone="Europe/Berlin", start="2030-01-07T00:00", cron=None):
        self.folder, self.zone, self.cron = folder, ZoneInfo(zone), cron
        self.now, self.chance, self.checklist = self.at(start), random.Random(1), "- Look at the mail."
        self.gateway = FakeErrands(lambda: self.now)
        self.boot()

    def at(self, text):
        return datetime.fromisoformat(text).replace(tzinfo=self.zone).timestamp()

    def wall(self, seconds):
        return datetime.fromtimestamp(seconds, self.zone)

    def boot(self):
        self.gateway.hangs_after = None
        self.clock, self.table = (
            Clock(self.zone, lambda: self.now),
            open_timetable(FileStorage(self.folder, Redactor())),
        )
        self.runs = Runs(self.table, self.clock, self.gateway)
        self.tasks = Tasks(Due(self.runs), lambda person: True)
        self.pulse = Pulse(Heartbeats(self.runs, lambda: self.checklist), self.cron, self.chance)

    async def restart(self, down=0):
        await self.runs.close()
        self.now += down
        self.boot()

    async def add(self, name, when):
        return (await self.tasks.create(OWNER, "main", Plan(text=name, when=when), name)).id

    async def settle(self):
        while self.clock.tick() <= 0 or self.runs.working:
            await asyncio.gather(*self.runs.working.values())
            await asyncio.sleep(0)

    async def live(self, seconds, step=60):
        await self.settle()
        for _ in range(int(seconds // step)):
            self.now += step
            await self.settle()
