"""Gathers what a briefing tells. No model takes part, so the briefing costs one request, and suits a small model."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from symbiote.config.settings import Settings
from symbiote.core.errors import SymbioteError
from symbiote.core.inbound import Inbound
from symbiote.core.messages import ToolCall
from symbiote.core.schedule import Asker, Scheduler
from symbiote.core.text import excerpt, shorten
from symbiote.core.tools import ToolContext
from symbiote.schedule.clock import Clock
from symbiote.schedule.local import wall_time
from symbiote.tools.registry import Toolbox

LONGEST_PART, MOST_REMINDERS, SECONDS = 12_000, 30, 120
MOST_LETTERS, MOST_DAYS = 50, 14


@dataclass
class Briefing:
    settings: Settings
    toolbox: Toolbox
    clock: Clock
    services: Mapping[type, Any]

    async def gathered(self, message: Inbound) -> Inbound:
        """The message with today's facts as its input, from whatever is set up now."""
        today = wall_time(self.clock.now(), self.clock.zone).date()
        reads: dict[str, tuple[str, dict[str, object]]] = {}
        if self.settings.calendars:
            reads["calendar_events"] = "Today's calendar", {"start": str(today)}
        if self.settings.mail:
            since = self._since(message, today)
            wanted: dict[str, object] = {"unread": True, "since": str(since), "limit": MOST_LETTERS}
            reads["mail_search"] = f"Unread mail since {since:%A %d %B}", wanted
        usable = [tool.name for tool in self.toolbox.all(message.sender) if tool.name in reads]
        asking = [name for name in usable if name in self.settings.tools.ask]
        parts = await asyncio.gather(
            *(self._read(message, name, *reads[name]) for name in usable if name not in asking)
        )
        notes = [f"Call {name} yourself, with {json.dumps(reads[name][1])}." for name in asking]
        facts = "\n\n".join([*parts, self._reminders(message, today)])
        return replace(message, text="\n".join([message.text, *notes]), input=facts, input_source="the day")

    def _since(self, message: Inbound, today: date) -> date:
        """The day of the last briefing that arrived, and yesterday at the latest."""
        days = (today - wall_time(message.last_briefed, self.clock.zone).date()).days if message.last_briefed else 1
        return today - timedelta(min(max(days, 1), MOST_DAYS))

    async def _read(self, message: Inbound, tool: str, title: str, arguments: dict[str, object]) -> str:
        """One source that fails does not cost the owner the others."""
        context = ToolContext(
            session_id=message.session_id,
            call_id=message.id,
            sender=message.sender,
            chat=message.chat,
            services=self.services,
        )
        try:
            async with asyncio.timeout(SECONDS):
                text = (
                    await self.toolbox.bind(ToolCall(tool, json.dumps(arguments)), message.sender).run(context)
                ).text
        except (SymbioteError, TimeoutError) as error:
            text = f"It could not be read. {str(error) or 'The server took too long.'}"
        return f"{title}:\n{excerpt(text, LONGEST_PART, '') if len(text) > LONGEST_PART else text}"

    def _reminders(self, message: Inbound, today: date) -> str:
        scheduler: Scheduler = self.services[Scheduler]
        lines = [
            f"{task.next_run[11:16]} {shorten(task.text, 200)}"
            for task in scheduler.all(Asker(message.sender, message.audience))
            if task.text and task.next_run and task.next_run.startswith(str(today))
        ]
        return "Today's reminders:\n" + ("\n".join(lines[:MOST_REMINDERS]) or "None.")
