"""What the daemon and its child say to each other, one JSON object a line."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from symbiote.core.channels import Action, ChannelStatus, Outgoing, Roster

LOGIN, SPOOL = "login.db", "spool"


class Line(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)

    def encode(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"


class Setup(Line):
    folder: Path
    name: str
    roster: Roster


class Media(Line):
    name: str
    mime: str
    size: int
    voice: bool
    pointer: bytes
    """The protobuf message that says where the content is and holds its key."""


class Heard(Line):
    file: str
    """Its name in the spool."""
    id: str
    chat_id: str
    shared: bool
    user_ids: tuple[str, ...]
    name: str
    text: str
    quoted: str
    addressed: bool
    reaction: bool
    from_account: bool
    wants_receipt: bool
    media: Media | None
    view_once: bool = False
    group_title: str = ""


class Link(Line):
    status: ChannelStatus
    qr: str = ""
    owner_ids: tuple[str, ...] = ()
    """The linked account, if it is the owner's own."""
    end: Literal["", "failed", "expired", "unlinked"] = ""
    """Why this child is of no more use."""
    pause: float = 0
    """The seconds for which another child would only meet the same refusal."""
    notice: str = ""
    """What the owner must be told."""
    refused: tuple[str, ...] = ()
    """The chats that cannot be written to, though connected."""


class Request(Line):
    """Holds one of the things that can be asked."""

    number: int = 0
    send: Outgoing | None = None
    act: Action | None = None
    download: Media | None = None
    pair: str = ""
    groups: bool = False


class Result(Line):
    number: int = 0
    text: str = ""
    data: bytes = b""
    groups: dict[str, str] = {}
    error: str = ""
    lasting: bool = False


class Report(Line):
    link: Link | None = None
    heard: Heard | None = None
    result: Result | None = None
