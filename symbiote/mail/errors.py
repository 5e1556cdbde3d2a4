"""What goes wrong with a mail server, in words that name the cure."""

import ssl

from symbiote.config.mail import MailSettings, Server
from symbiote.core.errors import SymbioteError
from symbiote.core.redact import MASK
from symbiote.core.text import shorten


class MailError(SymbioteError):
    """Its text may quote the server."""


def quoted(settings: MailSettings, words: object) -> str:
    """A server may repeat the password, and the redactor passes over short ones."""
    return shorten(str(words).replace(settings.password, MASK), 300).rstrip(".")


def login_refused(settings: MailSettings, server: Server, error: Exception) -> MailError:
    advice = settings.service.advice if settings.service else "Check mail.user and mail.password."
    return MailError(f"{server} refused the login: {quoted(settings, error)}. {advice}")


def failure(settings: MailSettings, server: Server, error: Exception) -> MailError:
    for cause in error, error.__cause__:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return MailError(f"The certificate of {server} is not trusted: {cause.verify_message.rstrip('.')}.")
    return MailError(f"The mail server {server} failed: {quoted(settings, error) or type(error).__name__}.")
