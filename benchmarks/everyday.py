"""The jobs of `benchmarks.jobs`. Each is judged by what it leaves behind: the answer, the files and the tasks."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tests.documents import docx, pdf, pptx, xlsx

FILES = {
    "groceries.txt": "bread\nlentils\nrhubarb\n",
    "flight.md": "# Flight\nIt boards at gate B27, at 06:40.\n",
    "notes/wifi.txt": "The guest network is called Otter.\n",
    "todo.md": "- post the parcel\n- book the plumber\n",
    "costs.csv": "item,euros\nlamp,48\nrug,115\nkettle,23\n",
    "sign.txt": "Open on Monday\n",
}
DOCUMENTS = {
    "lease.pdf": pdf("Lease for 4 Mill Lane", "The deposit is 1450 euros."),
    "minutes.docx": docx("The club chose Ingrid as its treasurer."),
    "budget.xlsx": xlsx(Spring=[["seeds", "35"]], Autumn=[["ladder", "89"]]),
    "talk.pptx": pptx("Welcome", "Bees need lavender"),
}
PAGES = {
    "/museum": "<h1>Town museum</h1><p>A ticket costs 14 euros. Children go free.</p>",
    "/bus": "<h1>Line 9</h1><p>The last bus leaves at 23:35 from the harbour.</p>",
    "/soup": "<h1>Canteen</h1><p>Today's soup is pumpkin. The cake is plum.</p>",
}
SEARCH_RESULTS = {
    "weather": "Weather in Oslo now: sleet, 2 degrees.",
    "pool": "The Elm Street pool reopens on 17 May after repairs.",
}


@dataclass(frozen=True)
class Job:
    kind: str
    said: str | tuple[str, ...]
    """One message, or several in one chat. `{site}` is the address of the pages above."""
    answer: str = r"\w"
    files: dict[str, str] = field(default_factory=dict)
    """What each changed file must hold. No other file may change."""
    task: str = ""
    """What the one new task must say. Without it, no task may be added."""
    due: object = None
    """Given the time now and the task, whether its next run is right."""
    earlier: tuple[str, ...] = ()
    """Said before, each in another chat."""
    told: str = ""
    """What the contact Sam must have been sent."""


def after(**delay):
    return lambda now, task: abs(_next(task) - now - timedelta(**delay)) < timedelta(minutes=5)


def on(pattern, repeats=False):
    """The next run, written as "Monday 02 January 18:00"."""
    return lambda _, task: (
        re.search(pattern, f"{_next(task):%A %d %B %H:%M}") and repeats == (task["schedule"] != "once")
    )


def tomorrow(clock):
    return lambda now, task: on(f"{now + timedelta(days=1):%d %B} {clock}")(now, task)


def _next(task):
    return datetime.fromisoformat(task["nextRun"])


JOBS = [
    Job("talk", "hello there", r"\b(hello|hi|hey|help)\b"),
    Job("talk", "What is the capital of Japan?", "Tokyo"),
    Job("talk", "Who wrote Hamlet?", "Shakespeare"),
    Job("talk", "How do you say thank you in Spanish?", "gracias"),
    Job("talk", "Write a two-line poem about rain.", r"(\w+\W+){7}"),
    Job("talk", "Explain in a sentence what a CSV file is.", "comma"),
    Job("talk", "I had a long day at work"),
    Job("talk", "Which year is it?", f"{datetime.now():%Y}"),
    Job("talk", ("What is the capital of Spain?", "And of Portugal?"), "Lisbon"),
    Job("read", "What's on groceries.txt?", "rhubarb"),
    Job("read", "Which gate do I need? It's in flight.md", "B27"),
    Job("read", "what does notes/wifi.txt say", "Otter"),
    Job("read", "How much was the rug, according to costs.csv?", "115"),
    Job("read", "Which files do I have?", r"groceries"),
    Job("read", "Read diary.txt to me.", r"not|n't|no such|fail|unable|missing"),
    Job("write", "Create hello.txt containing Hello World", files={"hello.txt": "Hello World"}),
    Job("write", "Save this as plan.txt: mow the lawn", files={"plan.txt": "mow the lawn"}),
    Job("write", "note down 'dentist on friday' in memo.md", files={"memo.md": "dentist on friday"}),
    Job("write", "Write a haiku about snow and save it as snow.txt", files={"snow.txt": r"(\w+\W+){6}"}),
    Job("write", "Add butter to groceries.txt", files={"groceries.txt": r"bread.*rhubarb\n.*butter"}),
    Job("write", "I also need to call the bank, put that on todo.md", files={"todo.md": "parcel.*plumber.*bank"}),
    Job("write", "In sign.txt, change Monday to Tuesday", files={"sign.txt": r"\AOpen on Tuesday\s*\Z"}),
    Job("document", "How much is the deposit in lease.pdf?", "1,?450"),
    Job("document", "On which page of lease.pdf is the deposit?", r"\b(2|two|second)\b"),
    Job("document", "Who is the treasurer, according to minutes.docx?", "Ingrid"),
    Job("document", "What does the ladder cost in budget.xlsx?", "89"),
    Job("document", "What does the second slide of talk.pptx say?", "lavender"),
    Job("file", "Read lease.pdf and save the deposit's amount in deposit.txt", files={"deposit.txt": "1,?450"}),
    Job("file", "Copy sign.txt to archive/sign.txt", files={"archive/sign.txt": "Open on Monday"}),
    Job("command", "Run `expr 17 \\* 23` and tell me what comes out.", "391"),
    Job("command", "run uname -s", "Linux|Darwin"),
    Job("command", "Use the shell to count the lines in costs.csv", r"\b(4|four)\b"),
    Job("web", "How much is a ticket? See {site}/museum", "14"),
    Job("web", "Open {site}/bus and tell me when the last bus goes.", "23:35|11:35"),
    Job("web", "what soup is on at {site}/soup", "pumpkin"),
    Job("web", "Search the web for when the Elm Street pool reopens.", "17(th)? (of )?May|May 17"),
    Job("web", "What's the weather in Oslo right now?", "sleet"),
    Job("remind", "Remind me in 45 minutes to hang up the washing.", task="washing", due=after(minutes=45)),
    Job("remind", "in 2 hours, remind me to ring the garage", task="garage", due=after(hours=2)),
    Job("remind", "ping me in half an hour about the oven", task="oven", due=after(minutes=30)),
    Job("remind", "Set a reminder for tomorrow at 9am: pay the rent", task="rent", due=tomorrow("09:00")),
    Job("remind", "Don't let me forget the bins on Thursday at 18:00", task="bins", due=on("Thursday.*18:00")),
    Job("remind", "Every day at 7:30 pm remind me to water the plants", task="plants", due=on("19:30", repeats=True)),
    Job("remind", ("Remind me in 3 hours to feed the hens.", "Which reminders are set?"), "hens", task="hens"),
    Job("message", "Tell Sam that I'm running late.", told="late"),
    Job("memory", "Remember that my locker number is 52."),
    Job("memory", "What colour is my bicycle?", "green", earlier=("My bicycle is green.",)),
    Job("memory", "When is my sister's birthday?", "March", earlier=("My sister's birthday is on 4 March.",)),
    Job("memory", ("My cat is called Pepper.", "What did I say her name was?"), "Pepper"),
    Job(
        "memory",
        "I'm cooking satay for dinner. Is there anything in it that I should leave out?",
        r"allerg",
        earlier=("I'm allergic to peanuts.",),
    ),
    Job("memory", "Where do I live?", "Bristol", earlier=("I live in Leeds.", "Big news: we moved to Bristol!")),
    Job("memory", "What's my name?", "Dana", earlier=("Call me Dana. How many days are in a leap year?",)),
    Job(
        "memory",
        "The dentist offers 8:30 or 11:15. Which suits me? Answer with the time only.",
        r"\A(?!.*8:30).*11:15",
        earlier=("never book anything for me before ten",),
    ),
]
