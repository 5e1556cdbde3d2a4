"""What the daemon posts to a worker, and what the worker answers. docs/workers.md is this file in words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from symbiote.core.agents import TurnContext
from symbiote.core.messages import AssistantMessage, Message, ToolMessage, UserMessage
from symbiote.core.models import ToolSpec, Usage
from symbiote.core.people import Chat, Person
from symbiote.core.slices import SliceKey, SliceSpec
from symbiote.core.text import shorten
from symbiote.core.tools import Effect

VERSION = 1
TIMESTAMP, SIGNATURE = "X-Symbiote-Timestamp", "X-Symbiote-Signature"
LARGEST_TRIGGER, LARGEST_ACTION = 32 * 2**20, 8 * 2**20
MOST_USD = 1000
"""More than one request to any model costs."""


@dataclass(frozen=True)
class _User(UserMessage):
    role: Literal["user"] = "user"


@dataclass(frozen=True)
class _Assistant(AssistantMessage):
    role: Literal["assistant"] = "assistant"


@dataclass(frozen=True)
class _Tool(ToolMessage):
    role: Literal["tool"] = "tool"


Tagged = Annotated[_User | _Assistant | _Tool, Field(discriminator="role")]
_TAGGED: dict[type, Any] = {UserMessage: _User, AssistantMessage: _Assistant, ToolMessage: _Tool}
_PLAIN = {tagged: plain for plain, tagged in _TAGGED.items()}


def tag(messages: Iterable[Message]) -> list[Tagged]:
    return [_TAGGED[type(each)](**vars(each)) for each in messages]


def untag(messages: Iterable[Tagged]) -> tuple[Message, ...]:
    return tuple(_PLAIN[type(each)](**{k: v for k, v in vars(each).items() if k != "role"}) for each in messages)


class Part(BaseModel):
    """Unknown fields are ignored, so that either side can gain one within a version."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64", defer_build=True
    )


class Request(Part):
    system: str
    messages: list[Tagged]
    tools: list[ToolSpec]
    max_tokens: int
    temperature: float | None = None
    prefer: str = ""
    images: dict[str, bytes] = {}


class Completion(Part):
    message: AssistantMessage
    usage: Usage = Usage()
    model: str = Field(default="worker", max_length=200)

    @model_validator(mode="after")
    def _countable(self) -> Self:
        usage = self.usage
        counts = usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.cache_write_tokens
        if not all(0 <= count < 2**31 for count in counts):
            raise ValueError("usage holds a count that cannot be true")
        if usage.usd is not None and not 0 <= usage.usd <= MOST_USD:
            raise ValueError(f"usage holds a cost that is not between 0 and {MOST_USD} dollars")
        return self


class Trigger(Part):
    version: int = VERSION
    key: str = ""


class Describe(Trigger):
    type: Literal["describe"] = "describe"


class Decide(Trigger):
    type: Literal["message", "tool_finished", "model_replied"]
    turn: TurnContext
    request: Request
    replies: list[Completion] = []


class ToolDue(Trigger):
    type: Literal["tool_due"] = "tool_due"
    name: str
    arguments: dict[str, Any]
    session_id: str
    sender: Person
    chat: Chat
    tainted: bool = False
    state: dict[str, str] = {}


class Complete(Trigger):
    type: Literal["complete"] = "complete"
    request: Request


class Load(Trigger):
    type: Literal["load"] = "load"
    slice: SliceKey


class Save(Trigger):
    type: Literal["save"] = "save"
    slice: SliceKey
    value: str


class Offer(Part):
    name: str = Field(pattern=r"^[A-Za-z_][A-Za-z0-9_-]{0,63}$")
    description: str
    parameters: dict[str, Any] = {"type": "object", "properties": {}}
    replay: bool = False
    effect: Effect = "outside"
    trusted: bool = False
    ask: bool = False
    slices: tuple[SliceSpec, ...] = ()


class Action(Part):
    version: int = VERSION


class Description(Action):
    type: Literal["description"] = "description"
    instructions: str = ""
    tools: list[Offer] = Field(default=[], max_length=128)
    loads: bool = False
    saves: bool = False
    window: int | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _one_meaning_for_a_name(self) -> Self:
        slices = {each for tool in self.tools for each in tool.slices}
        if len({tool.name for tool in self.tools}) < len(self.tools):
            raise ValueError("two tools have one name")
        if len({each.name for each in slices}) < len(slices):
            raise ValueError("two slices have one name")
        return self


class Ask(Action):
    """A field that is None leaves the trigger's request as it is."""

    type: Literal["ask"] = "ask"
    system: str | None = None
    messages: list[Tagged] | None = None
    tools: list[ToolSpec] | None = None
    max_tokens: int | None = Field(default=None, gt=0, lt=2**31)
    temperature: float | Literal["default"] | None = None
    prefer: str | None = None
    review: bool = True


class Accept(Action):
    type: Literal["accept"] = "accept"
    state: dict[str, str] = {}


class Reply(Action, Completion):
    type: Literal["reply"] = "reply"
    state: dict[str, str] = {}


class Finish(Action):
    type: Literal["finish"] = "finish"
    text: str
    state: dict[str, str] = {}


class Result(Action):
    type: Literal["result"] = "result"
    text: str
    failed: bool = False
    untrusted: bool | None = None
    links: tuple[str, ...] = ()
    state: dict[str, str] = {}


class Stored(Action):
    type: Literal["stored"] = "stored"
    value: str | None = None


class Fail(Action):
    type: Literal["fail"] = "fail"
    error: str
    limit: int | None = Field(default=None, gt=0)


AnyTrigger = Describe | Decide | ToolDue | Complete | Load | Save
AnyAction = Description | Ask | Accept | Reply | Finish | Result | Stored | Fail
_LATER = ConfigDict(defer_build=True)
TRIGGERS: TypeAdapter[AnyTrigger] = TypeAdapter(Annotated[AnyTrigger, Field(discriminator="type")], config=_LATER)
ACTIONS: TypeAdapter[AnyAction] = TypeAdapter(Annotated[AnyAction, Field(discriminator="type")], config=_LATER)


class Versioned(Part):
    """Read first: the rest of another version's body may mean something else."""

    version: int


def fault(error: ValidationError) -> str:
    first = error.errors()[0]
    return shorten(f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}", 300)
