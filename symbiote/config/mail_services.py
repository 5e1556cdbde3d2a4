"""The big mail providers: their hosts, and which password they take."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MailService:
    domains: tuple[str, ...]
    imap: str
    smtp: str
    advice: str
    takes_passwords: bool = True
    files_sent: bool = False
    """Its SMTP server puts a copy of each letter in Sent."""


SERVICES = (
    MailService(
        ("gmail.com", "googlemail.com"),
        "imaps://imap.gmail.com",
        "smtps://smtp.gmail.com",
        "Gmail needs an app password: turn on 2-Step Verification, then see https://myaccount.google.com/apppasswords.",
        files_sent=True,
    ),
    MailService(
        ("icloud.com", "me.com", "mac.com"),
        "imaps://imap.mail.me.com",
        "smtp://smtp.mail.me.com",
        "iCloud needs an app password: turn on two-factor login, then see Sign-In and Security "
        " at https://account.apple.com.",
    ),
    MailService(
        ("yahoo.com", "yahoo.co.uk", "yahoo.de", "yahoo.fr", "yahoo.es", "yahoo.it", "ymail.com", "rocketmail.com"),
        "imaps://imap.mail.yahoo.com",
        "smtps://smtp.mail.yahoo.com",
        "Yahoo needs an app password, from the account's security page.",
    ),
    MailService(
        ("aol.com",),
        "imaps://imap.aol.com",
        "smtps://smtp.aol.com",
        "AOL needs an app password, from the account's security page.",
    ),
    MailService(
        ("fastmail.com", "fastmail.fm"),
        "imaps://imap.fastmail.com",
        "smtps://smtp.fastmail.com",
        "Fastmail needs an app password, from Privacy & Security in its settings.",
    ),
    MailService(
        ("gmx.de", "gmx.net", "gmx.at", "gmx.ch"),
        "imaps://imap.gmx.net",
        "smtp://mail.gmx.net",
        "GMX needs IMAP turned on in its settings, and an app password if you use two-factor login.",
    ),
    MailService(
        ("web.de",),
        "imaps://imap.web.de",
        "smtp://smtp.web.de",
        "WEB.DE needs IMAP turned on in its settings, and an app password if you use two-factor login.",
    ),
    MailService(
        (
            "outlook.com",
            "hotmail.com",
            "live.com",
            "msn.com",
            "hotmail.co.uk",
            "hotmail.de",
            "hotmail.fr",
            "outlook.de",
        ),
        "imaps://outlook.office365.com",
        "smtp://smtp-mail.outlook.com",
        "Outlook takes only OAuth, which Symbiote lacks: no password works, not even an app password. "
        "Forward the mail to another provider.",
        takes_passwords=False,
        files_sent=True,
    ),
)


def service_of(address: str, imap: str | None = None) -> MailService | None:
    """A server that is named decides, since an address at one's own domain may be hosted by any of them."""
    if imap:
        return next((each for each in SERVICES if imap.lower().removesuffix(":993") == each.imap), None)
    return next((each for each in SERVICES if address.rpartition("@")[2].lower() in each.domains), None)
