"""A named agent: its instructions, its tools, and the middleware around them."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, TypeVar

from symbiote.core.errors import Invalid
from symbiote.core.models import ModelReply, ModelRequest, Models
from symbiote.core.people import Person
from symbiote.core.slices import SliceKey, SliceSpec
from symbiote.core.tools import Tool, ToolContext, ToolResult

AGENT_NAME = r"[a-z][a-z0-9_-]{0,31}"
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class TurnContext:
    agent: str
    session_id: str
    sender: Person
    message_id: str
    text: str
    """Of the message that began the turn."""
    step: int = 0
    """The replies that the model has given in this turn."""
    state: Mapping[str, str] = field(default_factory=dict)
    """Around a model request, the agent's slices that have a value."""


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Mapping[str, Any]


class Middleware:
    """Override what you need. Each hook may change what goes in or comes out, or answer without `proceed`."""

    async def turn(self, ctx: TurnContext, proceed: Callable[[], Awaitable[str]]) -> str:
        """Returns the answer to send. It is entered again when a turn resumes after a crash or an approval."""
        return await proceed()

    async def model(
        self, ctx: TurnContext, request: ModelRequest, proceed: Callable[[ModelRequest], Awaitable[ModelReply]]
    ) -> ModelReply:
        return await proceed(request)

    async def tool(self, ctx: ToolContext, call: Call, proceed: Callable[[], Awaitable[ToolResult]]) -> ToolResult:
        """The policy has allowed this very call, so its arguments are fixed."""
        return await proceed()

    async def load(self, key: SliceKey) -> str | None:
        """A slice's JSON from your own store, or None to use Symbiote's copy."""
        return None

    async def save(self, key: SliceKey, value: str) -> None:
        """Called once the change is journaled, and again until it succeeds, also after a crash."""


Instructions = str | Callable[[TurnContext], str | Awaitable[str]]


@dataclass(eq=False)
class Definition:
    name: str
    instructions: Instructions = ""
    tools: Sequence[Tool] = ()
    builtins: Sequence[str] = ()
    """The names of Symbiote's own tools that it has too. A guest gets only those that `tools.grants` gives them."""
    trust: bool = False
    """Its own tools run without approval, also for a guest or after untrusted text."""
    recall: bool = True
    """What the caller said in other sessions is recalled."""
    model: Models | None = None
    """In place of the provider chain."""
    middleware: list[Middleware] = field(default_factory=list)

    @property
    def slices(self) -> Sequence[SliceSpec]:
        return sorted({spec for tool in self.tools for spec in tool.traits.slices})

    def use(self, middleware: Middleware) -> Self:
        """The first one added is the outermost."""
        self.middleware.append(middleware)
        return self

    async def resolve(self) -> "Definition":
        """As it is for the turn that begins or resumes now. One that lives elsewhere is fetched here."""
        return self

    async def instruct(self, ctx: TurnContext) -> str:
        text = self.instructions if isinstance(self.instructions, str) else self.instructions(ctx)
        return await text if inspect.isawaitable(text) else text

    async def around_turn(self, ctx: TurnContext, proceed: Callable[[], Awaitable[str]]) -> str:
        for each in reversed(self.middleware):
            proceed = partial(each.turn, ctx, proceed)
        return _returned(await proceed(), str, "turn")

    async def around_model(
        self, ctx: TurnContext, request: ModelRequest, proceed: Callable[[ModelRequest], Awaitable[ModelReply]]
    ) -> ModelReply:
        for each in reversed(self.middleware):
            proceed = partial(_model_hook, each, ctx, proceed)
        return _returned(await proceed(request), ModelReply, "model")

    async def around_tool(
        self, ctx: ToolContext, call: Call, proceed: Callable[[], Awaitable[ToolResult]]
    ) -> ToolResult:
        for each in reversed(self.middleware):
            proceed = partial(each.tool, ctx, call, proceed)
        return _returned(await proceed(), ToolResult, "tool")


def _model_hook(
    middleware: Middleware,
    ctx: TurnContext,
    proceed: Callable[[ModelRequest], Awaitable[ModelReply]],
    request: ModelRequest,
) -> Awaitable[ModelReply]:
    return middleware.model(ctx, request, proceed)


def _returned(value: object, kind: type[T], hook: str) -> T:
    if not isinstance(value, kind):
        raise Invalid(f"A middleware's {hook} hook returned {type(value).__name__}. It must return a {kind.__name__}.")
    return value
