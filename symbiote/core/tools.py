"""What a tool is, and what it is handed."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar

from symbiote.core.erasure import call_source
from symbiote.core.errors import SymbioteError
from symbiote.core.messages import Image
from symbiote.core.models import ToolSpec
from symbiote.core.people import Chat, Person
from symbiote.core.slices import SliceSpec

T = TypeVar("T")
Effect = Literal["none", "workspace", "outside"]


class ToolError(SymbioteError):
    """Goes back to the model as the call's result, so the text says what to do differently."""


@dataclass(frozen=True)
class ToolResult:
    text: str
    failed: bool = False
    images: tuple[Image, ...] = ()
    untrusted: bool | None = None
    """Set by a tool that knows better, for this one result, than its traits."""
    links: tuple[str, ...] = ()
    """The URLs that stand in fetched content. The model may follow these without asking."""
    state: Mapping[str, str] = field(default_factory=dict)
    """New values for the tool's slices."""
    private: bool = False
    """It rests on the owner's private data. The executor adds what the call's reach says."""


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    session_id: str
    call_id: str
    sender: Person
    chat: Chat
    services: Mapping[type, Any]
    tainted: bool = False
    """The model's context holds text that an outsider may have written."""

    state: Mapping[str, str] = field(default_factory=dict)
    """Those of the tool's slices that have a value."""
    approved: bool = False
    """The call has passed the policy, which asks the owner about any command that cannot be sandboxed."""
    hosts: tuple[str, ...] | None = None
    """The only hosts that a command with network may reach, as patterns for `hosts.matches`. None is any host."""
    may_write_folders: bool = True
    """A command may write in `tools.folders`: the turn is clean, or the owner has approved that."""
    may_use_labelled: bool = False
    """A command with network may use labelled files: the owner has approved this call, or given a permit for it."""
    secrets: tuple[str, ...] | None = None
    """Those of `tools.secrets` that a command may use. With None it does not even get their placeholders."""
    logins: tuple[str, ...] | None = None
    """The only hosts at which the browser may use a stored login, as patterns. None is any host."""
    from_code: bool = False
    read_private: bool = False
    """The turn, or the code that makes this call, has read the owner's private data."""

    @property
    def audience(self) -> str:
        return self.chat.audience(self.sender)

    @property
    def source(self) -> str:
        """Keep it with what the call saves, as one of an `Item`'s sources, and that is forgotten with the turn."""
        return call_source(self.call_id)

    def use(self, kind: type[T]) -> T:
        """The daemon's one instance of a service, such as the workspace."""
        service: T = self.services[kind]
        return service


@dataclass(frozen=True)
class Traits:
    """What a tool declares about itself. The defaults are the strictest."""

    replay: bool = False
    """Safe to run again when a crash hid whether it finished."""
    effect: Effect = "outside"
    trusted: bool = False
    """Its output holds no text that an outsider could have written."""
    needs: str = ""
    """The extra without which it cannot run."""
    ask: bool = False
    """Every call needs the owner's approval."""
    slices: tuple[SliceSpec, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Reach:
    """What one call would touch, for the policy. A tool that does not say is judged by its traits alone."""

    public: bool = False
    """It reads nothing private and changes nothing, beyond the chat that calls it."""
    private: bool = False
    """Its result may hold the owner's private data."""
    does: str = ""
    """What it does, in words that follow "May I", where the other fields do not say it well."""
    url: str = ""
    """It requests this address."""
    searches: bool = False
    """It sends a query to a search service."""
    page: str = ""
    """The browser opens, or acts on, a page of this host."""
    login: bool = False
    """The browser's profile may be logged in at that host."""
    clicks: bool = False
    site: str = ""
    """It types or uploads into this host."""
    command: str = ""
    network: bool = False
    hosts: tuple[str, ...] = ()
    """The hosts that the command says it will connect to."""
    writes_folders: bool = False
    """The command asks to write in `tools.folders`."""
    uses_labelled: bool = False
    """The command asks to use labelled files while it has network."""
    reads: str = ""
    writes: str = ""
    steers: str = ""
    """It changes what guides the agent later. The text names what, such as "core memory"."""
    sends: str = ""
    """It acts in this other chat."""
    in_owners_name: bool = False
    """It speaks for the owner and cannot be taken back, so no setting or permit spares the question."""
    server: str = ""
    """It goes to this MCP server, which the owner has not marked as trusted."""
    server_tool: str = ""
    """A permit is for this one of its tools: only the server could say which of them write, and it is not believed."""


class Tool(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def traits(self) -> Traits: ...

    @property
    def spec(self) -> ToolSpec: ...

    def bind(self, arguments: Mapping[str, Any]) -> Callable[[ToolContext], Awaitable[ToolResult]]:
        """Check the arguments and return the call, ready to run. Raises ToolError if they are wrong."""

    def reach(self, arguments: Mapping[str, Any], context: ToolContext) -> Reach | None:
        """What a call with these valid arguments would touch, if the tool can say."""


@dataclass(frozen=True)
class BoundCall:
    """A model's call, resolved to the tool that it means, with valid arguments."""

    tool: Tool
    arguments: Mapping[str, Any]
    run: Callable[[ToolContext], Awaitable[ToolResult]]


class InnerCalls(Protocol):
    async def call(self, outer: ToolContext, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        """Run a tool on behalf of a running one: journaled, past the policy, and with its whole result.

        A call that is wrong, denied or in need of approval comes back failed. If any result was untrusted, so is the
        outer call's.
        """


class SubAgents(Protocol):
    async def spawn(self, context: ToolContext, task: str, max_steps: int | None) -> str:
        """Returns the new session's id."""

    def report(self, context: ToolContext, child_id: str | None) -> ToolResult: ...

    async def steer(self, context: ToolContext, child_id: str, text: str) -> None: ...

    async def kill(self, context: ToolContext, child_id: str) -> None: ...
