"""Ready-made tasks."""

from dataclasses import replace

from symbiote.core.errors import Invalid
from symbiote.core.schedule import Plan, When

BRIEFING = "morning-briefing"
BRIEF = (
    "Write my morning briefing from the facts below: my day in order of time, then whatever came in that needs me. "
    "Keep it short, and say if something could not be read. If there is nothing, say so in a line."
)
TEMPLATES = {BRIEFING: Plan(name="Morning briefing", prompt=BRIEF, when=When(time="07:30"), briefing=True)}


def from_template(name: str, given: Plan) -> Plan:
    """What is given goes before the template's own. Days or a zone alone keep its time."""
    if name not in TEMPLATES:
        raise Invalid(f"template must be one of {', '.join(TEMPLATES)}.")
    template, when = TEMPLATES[name], given.when
    if not (when.time or when.at or when.in_minutes or when.cron or when.every_minutes):
        when = replace(when, time=template.when.time)
    words = given.prompt or template.prompt
    return replace(given, name=given.name or template.name, prompt=words, when=when, briefing=template.briefing)
