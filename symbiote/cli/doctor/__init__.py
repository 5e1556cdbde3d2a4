"""`symbiote doctor`."""

import json
import sys
from dataclasses import asdict

import click

from symbiote.cli.doctor import calendars, database, exposure, health, mail
from symbiote.cli.doctor.finding import Finding, Patient, wrong
from symbiote.cli.options import json_option
from symbiote.cli.terminal import show
from symbiote.config.home import Home
from symbiote.core.errors import SymbioteError

CHECKS = {
    "config": health.config,
    "daemon": health.daemon,
    "storage": database.database,
    "providers": health.providers,
    "sandbox": health.sandbox,
    "extras": health.extras,
    "calendars": calendars.calendars,
    "mail": mail.login,
    "files": exposure.files,
    "token": exposure.token,
    "network": exposure.network,
    "grants": exposure.grants,
}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the set-up, and say how to cure what is wrong. Exits with 1 if anything is.

    Each provider is sent one tiny request, which asks for a tool call.
    """
    patient = Patient(Home.default())
    found: list[tuple[str, Finding]] = []
    for name in CHECKS:
        for each in _run(name, patient):
            found.append((name, each))
            if not as_json:
                show(f"{each.level:<8}{name}: {each.text}" + (f"\n{'':<8}Cure: {each.cure}" if each.cure else ""))
    healthy = all(each.level != "wrong" for _, each in found)
    if as_json:
        show(json.dumps({"ok": healthy, "checks": [{"check": name} | asdict(each) for name, each in found]}, indent=2))
    sys.exit(0 if healthy else 1)


def _run(name: str, patient: Patient) -> list[Finding]:
    found = []
    try:
        for each in CHECKS[name](patient):
            found.append(each)
    except (SymbioteError, OSError) as error:
        found.append(wrong(str(error), "Mend that, and run `symbiote doctor` again."))
    return [Finding(each.level, patient.redact(each.text), patient.redact(each.cure)) for each in found]
