"""The parts of an event that we read. Anybody can send any JSON, so it is checked."""

from typing import Any

from pydantic import BaseModel, Field, ValidationError

from symbiote.channels.matrix.api import Json
from symbiote.channels.matrix.settings import EVENT, USER

ENCRYPTED = "m.room.encrypted"


class Target(BaseModel):
    event_id: str = Field(default="", pattern=f"^{EVENT}$")


class Relation(Target):
    rel_type: str = ""
    key: str = ""
    reply: Target = Field(default=Target(), alias="m.in_reply_to")
    is_falling_back: bool = False
    """In a thread: the reply is there only for clients that know no threads."""


class Mentions(BaseModel):
    user_ids: list[str] = []


class Info(BaseModel):
    mimetype: str | None = None
    size: int | None = None


class Content(BaseModel):
    msgtype: str = ""
    body: str = ""
    formatted_body: str | None = None
    filename: str | None = None
    url: str | None = None
    file: dict[str, Any] | None = None
    info: Info | None = None
    geo_uri: str = ""
    session_id: str = ""
    voice: Any = Field(default=None, alias="org.matrix.msc3245.voice")
    mentions: Mentions | None = Field(default=None, alias="m.mentions")
    relation: Relation | None = Field(default=None, alias="m.relates_to")


class Event(BaseModel):
    type: str
    event_id: str
    sender: str = Field(pattern=f"^{USER}$")
    content: Content

    @property
    def relation(self) -> Relation:
        return self.content.relation or Relation()

    @property
    def thread(self) -> str:
        return self.relation.event_id if self.relation.rel_type == "m.thread" else ""

    @property
    def replies_to(self) -> str:
        return "" if self.thread and self.relation.is_falling_back else self.relation.reply.event_id


def parse(event: Json | None) -> Event | None:
    try:
        return Event.model_validate(event)
    except ValidationError:
        return None
