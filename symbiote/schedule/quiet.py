"""The owner's quiet hours."""

from symbiote.schedule.clock import Clock
from symbiote.schedule.rows import PulseConfig, Rule, Timetable
from symbiote.schedule.rules import window

DEFAULT = "default"


def pulse_config(table: Timetable) -> PulseConfig:
    return table.rows(PulseConfig).get(DEFAULT) or PulseConfig(DEFAULT)


def quiet_until(table: Timetable, clock: Clock, at: float) -> float | None:
    """When they end, if that moment is in them."""
    config = pulse_config(table)
    opens, _ = window(Rule(DEFAULT, start=config.quiet_until, end=config.quiet_from), at, clock.zone)
    return opens if opens > at else None
