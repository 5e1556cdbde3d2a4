"""Defining an agent."""

from collections.abc import Callable, Iterable
from typing import Any

from symbiote.core.agents import Definition, Instructions
from symbiote.core.errors import Invalid
from symbiote.core.models import Models
from symbiote.core.tools import Tool
from symbiote.tools.define import tool


class Agent(Definition):
    """Instructions and tools. A tool is a typed function with a docstring; `@tool(...)` says more about one."""

    def __init__(
        self,
        name: str,
        instructions: Instructions = "",
        tools: Iterable[Tool | Callable[..., Any]] = (),
        *,
        builtins: Iterable[str] = (),
        trust: bool = False,
        recall: bool = True,
        model: Models | None = None,
    ) -> None:
        made = [tool()(each) if callable(each) else each for each in tools]
        super().__init__(name, instructions, made, list(builtins), trust, recall, model)
        for each in made:
            _ = each.spec  # A schema that cannot be made is met now, not in somebody's turn.
        if len({spec.name for spec in self.slices}) < len(self.slices):
            raise Invalid(f"Two of {name}'s state classes have one name. Rename one.")
