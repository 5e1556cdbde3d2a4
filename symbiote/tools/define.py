"""A typed function with a docstring is a tool."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema, to_json

from symbiote.config.extras import EXTRAS, missing
from symbiote.core.errors import Invalid
from symbiote.core.models import ToolSpec
from symbiote.core.text import shorten
from symbiote.core.tools import Effect, Reach, ToolContext, ToolError, ToolResult, Traits
from symbiote.tools.state import Slice

Reacher = Reach | Callable[[ToolContext, dict[str, Any]], Reach]
_ARGUMENTS = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class _CompactSchema(GenerateJsonSchema):
    """Leaves out what tells a model nothing, since every request pays for it."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        result = super().default_schema(schema)
        if result.get("default") is None or result["default"] is False:
            result.pop("default", None)
        return result

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        result = super().model_schema(schema)
        result.pop("title", None)
        if result.get("additionalProperties") is False:
            del result["additionalProperties"]
        return result


class FunctionTool:
    def __init__(self, function: Callable[..., Any], traits: Traits, reach: Reacher | None = None) -> None:
        self._reach = reach
        self.name = function.__name__
        self._function = function
        self._slices = {name: hint for name, hint in self._hints.items() if name != "return" and _is_slice(hint)}
        self.traits = replace(traits, slices=tuple(kind.slice_spec() for kind in self._slices.values()))
        self._description = " ".join((function.__doc__ or "").split())
        if not self._description:
            raise Invalid(f"The tool {self.name} needs a docstring: it tells the model what the tool is for.")
        if traits.needs and traits.needs not in EXTRAS:
            raise Invalid(f'The tool {self.name} needs "{traits.needs}", but the extras are {", ".join(EXTRAS)}.')

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self._model.model_json_schema(schema_generator=_CompactSchema)
        return ToolSpec(name=self.name, description=self._description, parameters=schema)

    def bind(self, arguments: Mapping[str, Any]) -> Callable[[ToolContext], Awaitable[ToolResult]]:
        return partial(self._run, self.validate(arguments))

    def reach(self, arguments: Mapping[str, Any], context: ToolContext) -> Reach | None:
        return self._reach(context, self.validate(arguments)) if callable(self._reach) else self._reach

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The function's keyword arguments. A null for an optional parameter means its default."""
        fields = self._model.model_fields
        optional = {field.alias for field in fields.values() if not field.is_required()}
        given = {name: value for name, value in arguments.items() if value is not None or name not in optional}
        try:
            checked = self._model.model_validate(given)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            schema = json.dumps(self.spec.parameters, separators=(",", ":"), ensure_ascii=False)
            raise ToolError(
                f"Bad arguments for {self.name}. {shorten('; '.join(faults), 600)}. Its parameters: {schema}"
            ) from None
        return {str(field.alias): getattr(checked, name) for name, field in fields.items()}

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self._function, include_extras=True)

    @cached_property
    def _takes_context(self) -> bool:
        return self._hints.get(next(iter(inspect.signature(self._function).parameters), "")) is ToolContext

    @cached_property
    def _model(self) -> type[BaseModel]:
        fields: dict[str, Any] = {}
        parameters = list(inspect.signature(self._function).parameters.values())
        for parameter in parameters[1:] if self._takes_context else parameters:
            if parameter.name in self._slices:
                continue
            hint = self._hints.get(parameter.name, Any)
            note = next((item for item in getattr(hint, "__metadata__", ()) if isinstance(item, str)), None)
            default = ... if parameter.default is parameter.empty else parameter.default
            field = (
                Field(default, alias=parameter.name, description=note) if note else Field(default, alias=parameter.name)
            )
            # The prefix lets a parameter be called `json` or `schema`, names that BaseModel has taken.
            fields[f"given_{parameter.name}"] = (hint, field)
        return create_model(self.name, __config__=_ARGUMENTS, **fields)

    async def _run(self, arguments: dict[str, Any], context: ToolContext) -> ToolResult:
        if self.traits.needs and (command := missing(self.traits.needs)):
            # The command names paths on the owner's machine.
            cure = f"Install it with: {command}" if context.sender.is_owner else "The owner can install it."
            raise ToolError(f"{self.name} needs the extra `{self.traits.needs}`. {cure}")
        slices = {name: kind.read(context.state) for name, kind in self._slices.items()}
        call = partial(self._function, *([context] if self._takes_context else []), **arguments, **slices)
        value = await (call() if inspect.iscoroutinefunction(self._function) else asyncio.to_thread(call))
        if not isinstance(value, ToolResult):
            value = ToolResult(value if isinstance(value, str) else to_json(value).decode())
        state = {type(each).__name__: each.model_dump_json(warnings="error") for each in slices.values()}
        return replace(value, state=state) if state else value


def _is_slice(hint: object) -> bool:
    return get_origin(hint) is None and isinstance(hint, type) and issubclass(hint, Slice)


def tool(
    *,
    replay: bool = False,
    effect: Effect = "outside",
    trusted: bool = False,
    reach: Reacher | None = None,
    needs: str = "",
    ask: bool = False,
) -> Callable[[Callable[..., Any]], FunctionTool]:
    """Make a tool of a function. `Traits` explains the options; a function that is not async runs in a thread."""
    traits = Traits(replay=replay, effect=effect, trusted=trusted, needs=needs, ask=ask)
    return partial(FunctionTool, traits=traits, reach=reach)
