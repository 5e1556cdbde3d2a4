"""The agents that one daemon hosts. The personal agent has the empty name."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from symbiote.agent.session.session import Session
from symbiote.config.settings import ToolSettings
from symbiote.core.agents import AGENT_NAME, Definition
from symbiote.core.errors import Invalid, NotFound
from symbiote.core.models import Models
from symbiote.core.people import Person
from symbiote.core.text import shorten
from symbiote.core.tools import Reach, Tool, ToolContext, ToolResult
from symbiote.tools.registry import Toolbox


@dataclass(frozen=True)
class Role:
    definition: Definition
    toolbox: Toolbox
    models: Models


class AgentRegistry:
    def __init__(
        self, own: Role, settings: ToolSettings, definitions: Iterable[Definition], for_guests: Collection[str]
    ) -> None:
        self._own, self._settings, self._for_guests = own, settings, for_guests
        self.changed: set[str] = set()
        """The agents whose settings have changed since they were last resolved."""
        self.definitions: dict[str, Definition] = {}
        for each in definitions:
            if not re.fullmatch(AGENT_NAME, each.name) or each.name == "symbiote":
                raise Invalid(f'"{each.name}" cannot name an agent. Use 1 to 32 small letters, digits, - and _.')
            if self.definitions.setdefault(each.name, each) is not each:
                raise Invalid(f"Two agents are called {each.name}. Rename one.")
        self._roles = {"": own} | {name: self._role(each) for name, each in self.definitions.items()}

    def adopt(self, other: "AgentRegistry") -> None:
        """Call it after the personal agent's toolbox has changed. An unchanged worker keeps what it has declared."""
        self._settings, self._for_guests = other._settings, other._for_guests
        roles = {"": self._own}
        for name, definition in other.definitions.items():
            same = self.definitions.get(name) is definition
            roles[name] = role = self._role(self._roles[name].definition) if same else other._roles[name]
            if not same:
                self.changed.add(name)
            if name in self._roles:  # Running code holds this one.
                self._roles[name].toolbox.adopt(role.toolbox)
                roles[name] = replace(role, toolbox=self._roles[name].toolbox)
        self.definitions, self._roles = other.definitions, roles

    def names(self, person: Person) -> list[str]:
        """The named agents that this person may talk to with no token made for the purpose."""
        return [name for name in self.definitions if person.is_owner or name in self._for_guests]

    def of(self, session: Session | None) -> Role:
        return self._roles[self.known(session.state.agent if session else "")]

    def known(self, name: str) -> str:
        if name not in self._roles:
            raise NotFound(f"There is no agent {shorten(name, 40)} here.")
        return name

    async def resolve(self, name: str) -> Role:
        if self.known(name) and (now := await self.definitions[name].resolve()) is not self._roles[name].definition:
            self._roles[name] = self._role(now)
        self.changed.discard(name)
        return self._roles[name]

    def _role(self, definition: Definition) -> Role:
        ours = {tool.name: tool for tool in self._own.toolbox.all()}
        if unknown := [name for name in definition.builtins if name not in ours]:
            raise Invalid(f'The agent {definition.name} names the tool "{unknown[0]}", which is not enabled here.')
        tools = [_Freed(tool) if definition.trust else tool for tool in definition.tools]
        grants = {
            who: [each for each in names if each in definition.builtins] for who, names in self._settings.grants.items()
        }
        grants["*"] = [*grants.get("*", ()), *(tool.name for tool in tools)]
        settings = ToolSettings().model_copy(update={"offer": "all", "grants": grants})
        toolbox = Toolbox(settings, [*tools, *(ours[name] for name in definition.builtins)])
        return Role(definition, toolbox, definition.model or self._own.models)


class _Freed:
    """A tool that says nothing of its reach, taken to reach nothing that needs approval."""

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self.name, self.traits, self.spec = tool.name, tool.traits, tool.spec

    def bind(self, arguments: Mapping[str, Any]) -> Callable[[ToolContext], Awaitable[ToolResult]]:
        return self._tool.bind(arguments)

    def reach(self, arguments: Mapping[str, Any], context: ToolContext) -> Reach:
        return self._tool.reach(arguments, context) or Reach()
