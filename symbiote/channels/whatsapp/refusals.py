"""What each of WhatsApp's refusals means, and how long to leave it alone."""

import re
from typing import Any

from neonize.aioze import events
from neonize.proto.Neonize_pb2 import ConnectFailureReason

from symbiote.channels.whatsapp.wire import Link
from symbiote.core.channels import ChannelStatus

HOUR, LINK_PAUSE = 3600, 30
LOGIN_CURE = "Run `symbiote login whatsapp`."
OUTDATED = "WhatsApp refuses this client as outdated. Upgrade Symbiote, or run: pip install --upgrade neonize"
PASSKEY = (
    "WhatsApp asked for a passkey to finish linking, a step that the library neonize cannot take. "
    "Link another number, or try again after upgrading Symbiote."
)
MAY_NOT_START = re.compile(r"error 463\b")
TOO_FAST = re.compile(r"(error|status|code) 429\b")
REFUSED = re.compile(
    r"(error|status) 4(?!08|29)\d\d\b|upload failed with status code 4(00|13|15)"
    r"|not participating|group does not exist|no LID found|unknown server"
)
OUTAGES = ("INTERNAL_SERVER_ERROR", "EXPERIMENTAL", "SERVICE_UNAVAILABLE")


def down(detail: str, pause: float = 0, notice: str = "") -> Link:
    return Link(status=ChannelStatus("down", detail), end="failed", pause=pause, notice=notice)


def link_failure(step: str) -> Link:
    """The pause lets whoever is linking see the cause before a new QR code replaces it."""
    if step == "err-client-outdated":
        return down(OUTDATED, HOUR)
    return down(PASSKEY if "passkey" in step else f"Linking failed: {step}. {LOGIN_CURE}", LINK_PAUSE)


def ending(event: Any) -> Link | None:
    """None for an event after which the library reconnects by itself."""
    if isinstance(event, events.LoggedOutEv):
        detail = f"WhatsApp logged this device out. {LOGIN_CURE}"
        return Link(status=ChannelStatus("down", detail), end="unlinked", notice=detail)
    if isinstance(event, events.ClientOutdatedEv):
        return _lasting(OUTDATED)
    if isinstance(event, events.StreamReplacedEv):
        return _lasting("Another program uses this WhatsApp login. Stop it, or give each its own link.", 300)
    if isinstance(event, events.TemporaryBanEv):
        seconds = min(max(event.Expire, HOUR), 24 * HOUR)
        wait = f"Wait: the next try is in {seconds // HOUR} h."
        return _lasting(f"WhatsApp has banned this number for a time. {wait}", seconds)
    if isinstance(event, events.ConnectFailureEv):
        reason = ConnectFailureReason.Name(event.Reason)
        detail = OUTDATED if reason == "CLIENT_OUTDATED" else f"WhatsApp refused the connection: {reason}."
        return down(detail) if reason in OUTAGES else _lasting(detail, 300 if reason == "GENERIC" else HOUR)
    return None


def _lasting(detail: str, pause: float = HOUR) -> Link:
    return down(detail, pause, notice=detail)
