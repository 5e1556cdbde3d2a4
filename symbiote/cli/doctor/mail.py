"""Whether the mail servers take the login."""

import asyncio
from collections.abc import Iterator

from symbiote.cli.doctor.finding import Finding, ok, with_config, wrong
from symbiote.config.extras import missing
from symbiote.config.load import Config
from symbiote.mail.errors import MailError


@with_config
def login(config: Config) -> Iterator[Finding]:
    if not (settings := config.settings.mail):
        return
    if settings.service and not settings.service.takes_passwords:
        yield wrong(f"{settings.imap_server} takes no passwords.", settings.service.advice)
    elif install := missing("mail"):
        yield wrong("The settings use mail, whose extra is not installed.", install)
    else:
        from symbiote.mail.check import check_login

        try:
            asyncio.run(check_login(settings))
        except MailError as error:
            yield wrong(str(error), "Mend the `mail` settings, or run `symbiote init --mail`.")
        else:
            yield ok(f"{settings.imap_server} and {settings.smtp_server} take the login for {settings.address}.")
