"""Decides, before anything is written, whether a message is meant for the agent."""

import re
import time
from contextlib import suppress

from neonize.aioze.client import NewAClient
from neonize.exc import GetJIDFromStoreError
from neonize.proto.Neonize_pb2 import JID, MessageInfo, UndecryptableMessage
from neonize.proto.Neonize_pb2 import Message as Event
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message
from neonize.utils.jid import build_jid

from symbiote.channels.whatsapp import content, ids
from symbiote.channels.whatsapp.account import Account, Seen, written
from symbiote.channels.whatsapp.wire import Heard
from symbiote.core.channels import FORWARDED

CLOCK_SKEW = 60


def withheld(event: UndecryptableMessage) -> Event | None:
    """WhatsApp gives a linked device only word of a view-once message.

    In a group the same word can mean a missing key, and does not say who was addressed.
    """
    if not event.IsUnavailable or event.DecryptFailMode == event.DECRYPT_FAIL_HIDE:
        return None
    return None if event.Info.MessageSource.Chat.Server == ids.GROUPS else Event(Info=event.Info, IsViewOnce=True)


async def hear(client: NewAClient, account: Account, event: Event) -> Heard | None:
    info, source, message = event.Info, event.Info.MessageSource, content.unwrap(event.Message)
    text, media = content.text(message), content.media(message)
    view_once = _is_view_once(event)
    if view_once:  # Its sender does not want it kept.
        text, media = f"{text} [a view-once message]".strip(), None
    if content.is_copy(event.Message) or content.is_copy(event.Raw):
        return None
    if not (text or media) or _is_history(account, event) or _is_echo(account, info, message):
        return None
    shared = source.Chat.Server == ids.GROUPS
    if shared and written(source.Chat) not in account.setup.roster.groups:
        return None
    if not shared and source.Chat.Server not in (ids.PHONES, ids.LIDS):  # status, broadcasts, newsletters, bots
        return None

    reaction = message.HasField("reactionMessage")
    name = re.escape(account.setup.name)
    called = re.match(rf"\s*@?{name}(?!\w)[\s,:]*", text, re.IGNORECASE)
    if account.is_owners:
        if not (called if shared else source.IsFromMe and written(source.Chat) in account.ids):
            return None
    elif source.IsFromMe:
        return None

    about = content.context(message)
    mentioned = {re.sub(r":\d+", "", each).removesuffix(f"@{ids.PHONES}") for each in about.mentionedJID}
    answered = re.sub(r":\d+", "", about.participant).removesuffix(f"@{ids.PHONES}")
    addressed = not shared or bool(called) or not {*mentioned, answered}.isdisjoint(account.ids)
    for each in mentioned.intersection(account.ids):
        text = re.sub(rf"@{each.partition('@')[0]}\b", lambda _: f"@{account.setup.name}", text)
    if shared:
        text = re.sub(rf"^\s*@?{name}[\s,:]+(?=/)", "", text, flags=re.IGNORECASE)  # so that a command is one

    quoted = content.quoted(message)
    if about.isForwarded and text:  # Somebody else wrote it, so it is no order and no fact of the sender's.
        text, quoted = FORWARDED, text

    user_ids = account.ids if source.IsFromMe else await _both_forms(client, source.Sender, source.SenderAlt)
    chat_id = written(source.Chat) if shared else user_ids[0]
    if not reaction:
        chat, sender = (build_jid(jid.User, jid.Server) for jid in (source.Chat, source.Sender))
        account.note_seen(info.ID, Seen(chat_id, chat, sender, text[:200], source.IsFromMe))
    return Heard(
        file=f"{time.time_ns():020}-{info.ID.encode().hex()[:64]}.json",
        id=info.ID,
        chat_id=chat_id,
        shared=shared,
        user_ids=user_ids,
        name=info.Pushname or user_ids[0],
        text=text,
        quoted=quoted,
        addressed=addressed,
        reaction=reaction,
        from_account=source.IsFromMe,
        wants_receipt=not (account.is_owners or reaction or view_once),
        media=media,
        view_once=view_once,
        group_title=account.titles.get(chat_id, ""),
    )


def _is_view_once(event: Event) -> bool:
    unwrapped = event.IsViewOnce or event.IsViewOnceV2 or event.IsViewOnceV2Extension
    return bool(unwrapped or content.is_view_once(event.Message))


def _is_history(account: Account, event: Event) -> bool:
    # The phone also resends, in history's form, a new message that could not be decrypted at first.
    synced = event.HasField("SourceWebMsg") and not event.UnavailableRequestID
    return bool(synced or event.Info.Timestamp / 1000 < account.linked_at - CLOCK_SKEW)


def _is_echo(account: Account, info: MessageInfo, message: Message) -> bool:
    source = info.MessageSource
    return bool(source.IsFromMe) and (
        0 < source.Sender.Device == account.device.JID.Device
        or info.ID in account.sent.values()
        or content.text(message).startswith(account.label)
        or any(getattr(part, "fileEncSHA256", None) in account.uploads for _, part in message.ListFields())
    )


async def _both_forms(client: NewAClient, sender: JID, other: JID) -> tuple[str, ...]:
    """The phone number first, where it is known."""
    if not other.User:
        look_up = client.get_pn_from_lid if sender.Server == ids.LIDS else client.get_lid_from_pn
        with suppress(GetJIDFromStoreError):
            other = await look_up(build_jid(sender.User, sender.Server))
    return tuple(written(jid) for jid in sorted((sender, other), key=lambda jid: jid.Server != ids.PHONES) if jid.User)
