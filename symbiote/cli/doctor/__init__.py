"""`symbiote doctor`."""

import json
import sys
from dataclasses import asdict

import click

from symbiote.cli.options import json_option
from symbiote.cli.terminal import show
from symbiote.config.home import Home


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the setup, and say how to fix what is wrong. Exits with 1 if anything is.

    Each provider is sent one tiny request, which asks for a tool call.
    """
    from symbiote.cli.doctor.checks import CHECKS, run_check
    from symbiote.cli.doctor.finding import Finding, Patient

    patient = Patient(Home.default())
    found: list[tuple[str, Finding]] = []
    for name in CHECKS:
        for each in run_check(name, patient):
            found.append((name, each))
            if not as_json:
                show(f"{each.level:<8}{name}: {each.text}" + (f"\n{'':<8}Fix: {each.cure}" if each.cure else ""))
    healthy = all(each.level != "wrong" for _, each in found)
    if as_json:
        show(json.dumps({"ok": healthy, "checks": [{"check": name} | asdict(each) for name, each in found]}, indent=2))
    sys.exit(0 if healthy else 1)
