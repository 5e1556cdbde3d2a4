"""The process that reads and writes iCalendar text, which a stranger may have written: JSON in, JSON out."""

import json
import sys
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import tzlocal

from symbiote.core.errors import Invalid
from symbiote.tools.calendar import reading, writing
from symbiote.tools.readable_worker import limit_resources


def answer(job: str, timezone: str | None, **given: Any) -> dict[str, Any]:
    zone = ZoneInfo(timezone) if timezone else tzlocal.get_localzone()
    if job == "list":
        start, end = (datetime.fromtimestamp(given[key], zone) for key in ("start", "end"))
        notes: list[str] = []
        found = [
            list(reading.occurrences(text, start, end, zone, notes, given["addresses"])) for text in given["texts"]
        ]
        return {"found": found, "notes": notes}
    jobs: dict[str, Any] = {"add": writing.new, "change": writing.changed, "remove": writing.removed}
    return {"text": jobs[job](zone=zone, **given)}


def main() -> None:
    limit_resources()
    try:
        result = answer(**json.load(sys.stdin.buffer))
    except Invalid as error:
        result = {"error": str(error)}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
