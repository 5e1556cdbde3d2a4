"""Picks a temperature from the kind of task that a message sets. The words are English; others get the middle."""

import re

UNKNOWN = 0.5
TASKS = {
    "operations": (0.15, "deploy restart install uninstall backup server systemctl docker kubernetes cron disk shell "
                   "command migrate configure rollback reboot log"),
    "review": (0.2, "review proofread audit critique verify lint pr"),
    "analysis": (0.25, "analyse analyze analysing analyzing analysis compare calculate statistic data trend metric "
                 "evaluate csv spreadsheet"),
    "code": (0.3, "code bug function refactor python javascript typescript rust sql script compile debug debugging "
             "implement regex traceback program"),
    "research": (0.4, "research search source paper investigate study studies literature cite news find"),
    "planning": (0.55, "plan planning roadmap schedule itinerary strategy organise organize milestone agenda"),
    "chat": (0.6, "hi hello hey thanks thank morning goodnight chat bye lol"),
    "creative": (0.8, "poem story stories song lyric haiku brainstorm imagine fiction joke slogan limerick creative"),
}  # fmt: skip
WEIGHTS = {"review": 3.0, "chat": 0.3}  # "Hi, review this Python code" is a review.
_TASK_OF = {word: task for task, (_, words) in TASKS.items() for word in words.split()}
_TASK_OF |= {f"{word}s": task for word, task in _TASK_OF.items() if len(word) > 2}


def temperature(text: str) -> float:
    scores: dict[str, float] = {}
    for task in filter(None, map(_TASK_OF.get, re.findall(r"[a-z]+", text[:1000].lower()))):
        scores[task] = scores.get(task, 0) + WEIGHTS.get(task, 1)
    return TASKS[max(scores, key=scores.__getitem__)][0] if scores else UNKNOWN
