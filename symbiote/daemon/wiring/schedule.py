"""Builds the schedule."""

import random
from functools import partial

from symbiote.agent.gateways.briefing import Briefing
from symbiote.agent.gateways.job_sessions import JobSessions
from symbiote.agent.gateways.schedule import AgentScheduleGateway
from symbiote.agent.runtime.agent import Agent
from symbiote.agent.runtime.home_chat import HomeChat
from symbiote.agent.session.authority import Authority
from symbiote.agent.turn.memory_sync import MemorySync
from symbiote.agent.turn.prompt import Prompt
from symbiote.config.load import Config
from symbiote.config.settings import Settings
from symbiote.core.errors import Invalid
from symbiote.core.jobs import Jobs
from symbiote.core.mail_rules import MailRules
from symbiote.core.schedule import Scheduler, When
from symbiote.daemon.wiring.registry import ServiceRegistry
from symbiote.mail.rules import MailWatch
from symbiote.schedule.clock import Clock
from symbiote.schedule.due import Due
from symbiote.schedule.forgetting import Scheduled
from symbiote.schedule.heartbeat import Heartbeats
from symbiote.schedule.hooks import Hooks
from symbiote.schedule.jobs import JobRuns
from symbiote.schedule.pulse import Pulse
from symbiote.schedule.rows import Timetable
from symbiote.schedule.runs import Runs
from symbiote.schedule.tasks import Tasks
from symbiote.schedule.when import checked
from symbiote.storage.interface import Storage
from symbiote.storage.stores import Stores
from symbiote.storage.system import System
from symbiote.tools.registry import Toolbox


def add_schedule(parts: ServiceRegistry, config: Config) -> None:
    settings, use = config.settings, parts.use
    clock = parts.add(Clock(settings.zone))

    gateway = parts.add(
        AgentScheduleGateway(
            use(Agent),
            use(MemorySync),
            use(HomeChat).session,
            use(Authority),
            use(Toolbox).may_prompt,
            JobSessions(use(Agent), use(System), use(Stores)),
            parts.add(Briefing(settings, use(Toolbox), clock, parts)),
        )
    )
    runs = parts.add(Runs(use(Timetable), clock, gateway))
    parts.add(JobRuns(runs), Jobs)
    tasks = parts.add(Tasks(Due(runs), use(Toolbox).may_prompt), Scheduler)
    heartbeats = Heartbeats(runs, partial(use(Prompt).persona, "HEARTBEAT.md"))
    check_heartbeat(settings, clock)
    parts.add(Pulse(heartbeats, settings.cron.heartbeat, random.Random()))
    use(Stores).append(Scheduled(use(Timetable), tasks.due, use(Pulse)))
    use(Stores).append(parts.add(Hooks(use(Storage), use(Jobs))))
    use(Stores).append(parts.add(MailWatch(settings.mail, use(Storage), use(Jobs), clock.now), MailRules))


def check_heartbeat(settings: Settings, clock: Clock) -> None:
    if settings.cron.heartbeat:
        try:
            checked(When(cron=settings.cron.heartbeat), clock.now(), settings.zone)
        except Invalid as error:
            raise Invalid(str(error).replace("cron", "cron.heartbeat", 1)) from None
