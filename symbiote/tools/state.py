"""Typed state. A tool's parameter of such a type is filled in by Symbiote, and saved with the tool's result."""

from collections.abc import Mapping
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict

from symbiote.core.slices import Scope, SliceSpec


class Slice(BaseModel):
    """Every field needs a default. The class's name is the slice's name in storage."""

    model_config = ConfigDict(defer_build=True, validate_assignment=True)
    __scope__: ClassVar[Scope]

    @classmethod
    def slice_spec(cls) -> SliceSpec:
        return SliceSpec(cls.__name__, cls.__scope__)

    @classmethod
    def read(cls, state: Mapping[str, str]) -> Self:
        """From a context's `state`."""
        return cls.model_validate_json(state.get(cls.__name__) or "{}", by_name=True)


class SessionState(Slice):
    """One value for each session."""

    __scope__ = "session"


class UserState(Slice):
    """One value for each user, across their sessions."""

    __scope__ = "user"
