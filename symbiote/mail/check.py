"""Proves the settings, for `init` and `doctor`."""

from symbiote.config.mail import MailSettings
from symbiote.core.redact import Redactor
from symbiote.mail import smtp
from symbiote.mail.account import Account


async def check_login(settings: MailSettings) -> None:
    """Logs in to both servers, and sends nothing. Raises MailError."""
    await Account(settings, Redactor()).use(lambda mailbox: mailbox.open())
    async with smtp.connect(settings):
        pass
