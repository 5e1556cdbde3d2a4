"""Hands a letter to the SMTP server, once."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiosmtplib import SMTP, SMTPAuthenticationError, SMTPException, SMTPRecipientsRefused, SMTPResponseException

from symbiote.config.mail import MailSettings
from symbiote.mail.compose import Composed
from symbiote.mail.errors import MailError, failure, login_refused, quoted

SECONDS, DATA_SECONDS = 30, 300


@asynccontextmanager
async def connect(settings: MailSettings) -> AsyncIterator[SMTP]:
    server = settings.smtp_server
    client = SMTP(
        hostname=server.host,
        port=server.port,
        use_tls=server.tls,
        start_tls=server.starttls,
        tls_context=await asyncio.to_thread(ssl.create_default_context),
        local_hostname="[127.0.0.1]",  # The machine's name would stand in every letter's headers.
        timeout=SECONDS,
    )
    try:
        try:
            await client.connect()
            await client.ehlo()
            if client.supports_extension("auth"):
                await client.login(settings.login, settings.password)
        except SMTPAuthenticationError as error:
            raise login_refused(settings, server, error) from None
        except (SMTPException, OSError, UnicodeError) as error:
            raise failure(settings, server, error) from None
        yield client
        with suppress(SMTPException, OSError):
            await client.quit(timeout=5)
    finally:
        client.close()


async def send(settings: MailSettings, letter: Composed) -> dict[str, str]:
    """Returns the recipients who were refused while others got it, each with the reason. Raises MailError."""
    async with connect(settings) as client:
        try:
            refused, _ = await client.sendmail(settings.address, letter.recipients, letter.data, timeout=DATA_SECONDS)
        except (SMTPRecipientsRefused, SMTPResponseException) as error:
            raise MailError(f"The server refused the email, so it was not sent: {quoted(settings, error)}.") from None
        except (SMTPException, OSError) as error:
            raise MailError(
                f"{failure(settings, settings.smtp_server, error)} The email may have been sent all the same. "
                "Tell the owner, and do not send it again unasked."
            ) from None
    return {address: quoted(settings, answer.message) for address, answer in refused.items()}
