"""The checks, in the order in which they run."""

from symbiote.cli.doctor import calendars, database, exposure, health, mail
from symbiote.cli.doctor.finding import Finding, Patient, wrong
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


def run_check(name: str, patient: Patient) -> list[Finding]:
    found = []
    try:
        for each in CHECKS[name](patient):
            found.append(each)
    except (SymbioteError, OSError) as error:
        found.append(wrong(str(error), "Mend that, and run `symbiote doctor` again."))
    return [Finding(each.level, patient.redact(each.text), patient.redact(each.cure)) for each in found]
