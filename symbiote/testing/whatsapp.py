"""A stand-in for WhatsApp. It lives in a folder, so it outlasts the daemon and its child. Needs the extra."""

import hashlib
import json
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neonize.events import EVENT_TO_INT
from neonize.proto import Neonize_pb2 as proto
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message
from neonize.utils.jid import build_jid

from symbiote.channels.whatsapp import content
from symbiote.config.files import replace_file, write_json

NUMBER, LID, DEVICE, GROUP = "15550199", "900199", 7, "120363000000000001@g.us"


@dataclass(frozen=True)
class Call:
    name: str
    """SendMessage, MarkRead, SendChatPresence, SendPresence or Refused."""
    id: str
    chat: str
    payload: bytes


def jid(address: str) -> proto.JID:
    return build_jid(*address.split("@"))


class WhatsAppStandIn:
    """The account is NUMBER. List it as an owner, or list none, to have it be the owner's own."""

    def __init__(self, folder: Path, *, linked: bool = True) -> None:
        self.folder = folder
        for name in "queue", "calls", "media":
            (folder / name).mkdir(parents=True)
        device = proto.Device(JID=jid(NUMBER), LID=jid(f"{LID}@lid"))
        device.JID.Device = DEVICE
        self._world: dict[str, Any] = {"device": device.SerializePartialToString().hex(), "group": jid(GROUP).User}
        self._change(linked=linked, pairs={}, most_sends=None, refusals={})

    def section(self, **settings: object) -> dict[str, object]:
        """The value for `channels.whatsapp`."""
        return {"command": [sys.executable, "-m", "symbiote.testing.whatsapp_child", str(self.folder)], **settings}

    def know(self, number: str, lid: str) -> None:
        """Put a person's two ids into the library's store."""
        self._change(pairs=self._world["pairs"] | {number: lid, lid: number})

    def fail_sends(self, after: int | None = 0) -> None:
        """Let this many more through and fail the rest. None ends the outage."""
        self._change(most_sends=None if after is None else len(self.sent()) + after)

    def refuse(self, chat: str, code: int | None) -> None:
        """Answer each send to this chat with the server's error, and record it as a call named Refused."""
        self._change(refusals=self._world["refusals"] | {jid(chat).User: code})

    def link_step(self, step: str) -> None:
        """Queue a step of linking as whatsmeow names it, such as `passkey-request` or `timeout`."""
        replace_file(self.folder / "queue" / f"{time.time_ns():020}-step.event", step.encode())

    def scan(self) -> None:
        self._change(linked=True)
        self.emit(proto.PairStatus(ID=jid(NUMBER), Status=proto.PairStatus.SUCCESS))
        self.emit(proto.Connected(status=True))

    def message(self, sender: str, body: str | Message, *, chat: str = "", alt: str = "") -> proto.Message:
        """An event to `emit`. People and chats are written `15550100`, `123@lid` or `456@g.us`."""
        source = proto.MessageSource(
            Chat=jid(chat or sender),
            Sender=jid(sender),
            SenderAlt=jid(alt),
            IsFromMe=jid(sender).User in (NUMBER, LID),
            IsGroup=chat.endswith("@g.us"),
        )
        info = proto.MessageInfo(MessageSource=source, ID=uuid.uuid4().hex.upper(), Timestamp=int(time.time() * 1000))
        return proto.Message(Info=info, Message=Message(conversation=body) if isinstance(body, str) else body)

    def file(self, name: str, mime: str, data: bytes, caption: str = "") -> Message:
        digest = hashlib.sha256(data).digest()
        (self.folder / "media" / digest.hex()).write_bytes(data)
        fields = {"mimetype": mime, "fileSHA256": digest, "fileLength": len(data)}
        kind = mime.partition("/")[0]
        if kind == "audio":
            return Message(audioMessage=fields | {"PTT": mime == "audio/ogg"})
        if mime == "image/webp":
            return Message(stickerMessage=fields)
        if kind in ("image", "video"):
            return Message(**{f"{kind}Message": fields | {"caption": caption}})
        return Message(documentMessage=fields | {"caption": caption, "fileName": name})

    def emit(self, event: Any) -> None:
        """Queue one of neonize's events. It waits while no child runs."""
        name = f"{time.time_ns():020}-{EVENT_TO_INT[type(event)]}.event"
        replace_file(self.folder / "queue" / name, event.SerializePartialToString())

    def delivered(self) -> bool:
        return not any((self.folder / "queue").iterdir())

    def calls(self, chat: str = "") -> list[Call]:
        found = ((file.suffix[1:], json.loads(file.read_bytes())) for file in sorted(self.folder.glob("calls/*")))
        calls = (Call(name, each["id"], each["chat"], bytes.fromhex(each["payload"])) for name, each in found)
        return [call for call in calls if not chat or call.chat == jid(chat).User]

    def sent(self, chat: str = "") -> list[Message]:
        return [Message.FromString(call.payload) for call in self.calls(chat) if call.name == "SendMessage"]

    def texts(self, chat: str = "") -> list[str]:
        return [text for each in self.sent(chat) if (text := each.conversation or each.extendedTextMessage.text)]

    def files(self, chat: str = "") -> list[tuple[str, bytes]]:
        """The mime type and the content of each."""
        return [
            (media.mime, (self.folder / "media" / each.ListFields()[0][1].fileSHA256.hex()).read_bytes())
            for each in self.sent(chat)
            if (media := content.media(each))
        ]

    def _change(self, **facts: object) -> None:
        self._world |= facts
        write_json(self.folder / "world.json", self._world)
