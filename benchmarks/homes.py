"""A home with a past of a given size, its daemon, and the servers around it."""

import asyncio
from collections import Counter
from contextlib import contextmanager
from datetime import date, timedelta
from itertools import islice

from benchmarks import tasks_idle
from benchmarks.history import sentences, write_session
from symbiote.config.settings import MemorySettings
from symbiote.core.redact import Redactor
from symbiote.memory.store import MemoryStore
from symbiote.storage.files.storage import FileStorage
from symbiote.testing import ModelServer, call
from symbiote.testing.telegram_driver import TelegramDriver
from tests.calendar.servers import vcalendar, vevent
from tests.mail.servers import dovecot, letter
from tests.running import RunningDaemon
from tests.website import website

# The usual home. Each message of a chat is a memory too.
CHATS, TURNS_EACH, TURNS_OF_MAIN = 200, 4, 200
FACTS, TASKS, HOOKS, NOTICES, FILES, LETTERS, EVENTS = 20, 20, 2, 3, 300, 100, 100
# The usual inputs, in sentences of about 24 words.
REPLY, ATTACHMENT, IMPORT = 40, 100, 100
END = "Finished"


class Home:
    def __init__(self, folder, scale, seed):
        self.daemon, self.scale, self.texts = RunningDaemon(folder), scale, sentences(seed)
        self.telegram = None
        self._uses = Counter(word for _ in range(1000) for word in self._words())

    def some(self, usual):
        return list(islice(self.texts, usual * self.scale))

    def word(self):
        """The rarest of a sentence, as a name would be."""
        return min(self._words(), key=lambda word: self._uses[word])

    def _words(self):
        return next(self.texts).lower().strip(".").split()


@contextmanager
def lived_in(folder, scale, seed):
    """The model answers #long at length, and uses a tool for #write, #mail and #calendar."""
    home = Home(folder, scale, seed)
    daemon = home.daemon
    with ModelServer() as model, dovecot() as imap, website("127.0.0.1") as site, TelegramDriver(daemon) as telegram:
        home.telegram = telegram
        _script(model, home)
        _write_past(home)
        imap.deliver(*(letter(text[:40], text) for text in home.some(LETTERS)))
        site.pages["/home.ics"] = _calendar(home.some(EVENTS)).encode()
        calendars = {"home": {"url": f"{site.url}/home.ics"}}
        daemon.configure(providers=[model.provider()], timezone="UTC", mail=imap.settings(), calendars=calendars)
        try:
            daemon.start()
            _tell(home)
            telegram.wait_connected()
            yield home
        finally:
            daemon.stop()


def _script(model, home):
    def result(seen):
        assert not seen.messages[-1].failed, seen.messages[-1].text
        return f"{seen.messages[-1].text[:200]} {END}"

    reply, today = "\n\n".join(home.some(REPLY)), date.today()
    model.window, model.default = 1_000_000, END
    model.on("#long", f"{reply} {END}")
    model.on("#write", lambda seen: call("write", path="note.txt", content=str(len(model.requests))), result)
    model.on("#mail", call("mail_search", query=home.word()), result)
    model.on("#calendar", call("calendar_events", start=str(today), end=str(today + timedelta(7))), result)


def _write_past(home):
    state = home.daemon.state
    tasks_idle.fill(state, TASKS * home.scale)
    records = write_session(state, "main", TURNS_OF_MAIN * home.scale, home.texts)
    for number in range(CHATS * home.scale):
        records += write_session(state, f"chat-{number}", TURNS_EACH, home.texts)
    asyncio.run(_remember(state, records))
    for number, text in enumerate(home.some(FILES)):
        (folder := home.daemon.workspace / f"folder-{number // 30}").mkdir(exist_ok=True)
        (folder / f"{number}.md").write_text(text, encoding="utf-8")


async def _remember(state, records):
    store = MemoryStore(FileStorage(state, Redactor()), MemorySettings())
    await store.add(records)
    await store.close()


def _calendar(titles):
    """Two a day around today, and every fiftieth comes each week."""
    events = []
    for number, title in enumerate(titles):
        day = date.today() + timedelta((number - len(titles) // 2) // 2)
        repeats = [] if number % 50 else ["RRULE:FREQ=WEEKLY"]
        events.append(vevent(number, f"DTSTART:{day:%Y%m%d}T090000Z", f"SUMMARY:{title[:40]}", *repeats))
    return vcalendar(*events)


def _tell(home):
    http = home.daemon.http
    http.get("memory/facts", timeout=300).raise_for_status()  # It waits until all of the past has been read.
    for text in home.some(FACTS):
        http.post("memory/facts", json={"text": text[:100]}).raise_for_status()
    for number, text in enumerate(home.some(HOOKS)):
        http.post("hooks", json={"name": f"hook-{number}", "prompt": text}).raise_for_status()
    for number, text in enumerate(home.some(NOTICES)):
        task = http.post("tasks", json={"text": text, "cron": "0 0 1 1 *", "sessionId": f"chat-{number}"})
        http.post(f"tasks/{task.raise_for_status().json()['id']}/run").raise_for_status()
