"""The settings for other agents: those hosted here, and those talked to."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from symbiote.config.section import Section
from symbiote.config.values import Endpoint, Url


class AgentSettings(Section):
    module: str | None = Field(
        default=None,
        pattern=r"^.+:\w+$",
        description='Where the Agent is: "package.module:name", or "file.py:name" beside the settings.',
    )
    guests: bool = Field(default=False, description="Every guest may talk to it, and so use its own tools.")
    url: Endpoint | None = Field(default=None, description="The address of its worker, in place of `module`.")
    secret: str | None = Field(default=None, min_length=16, repr=False, description="The secret that the worker holds.")
    timeout_seconds: float = Field(default=30, gt=0, description="The wait for a worker's answer, in each try.")
    tool_timeout_seconds: float = Field(default=120, gt=0, description="The same, for one of the worker's tools.")
    retries: int = Field(default=5, ge=0, le=100, description="Further tries when a worker is down or slow.")
    trust: bool = Field(default=False, description="The worker's tools run without approval.")
    builtins: list[str] = Field(default=[], description="Symbiote's own tools that the worker's agent has too.")
    recall: bool = Field(default=False, description="The worker is shown what the caller said in other sessions.")

    @model_validator(mode="after")
    def _here_or_there(self) -> Self:
        if bool(self.module) == bool(self.url):
            raise ValueError('needs either "module" or "url"')
        if self.url and not self.secret:
            raise ValueError('needs the "secret" that its worker holds')
        for name, field in type(self).model_fields.items():
            if self.module and name not in ("module", "guests") and getattr(self, name) != field.default:
                raise ValueError(f'"{field.alias}" is for a worker. With "module", the Agent itself says')
        return self


PeerName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.@-]{1,64}$")]


class PeerSettings(Section):
    secret: str = Field(min_length=8, repr=False, description="The secret that both agents hold.")
    url: Url | None = Field(default=None, description="Its address. Without one, it can write but not be written to.")
    role: Literal["guest", "owner"] = Field(default="guest", description="The rights that it has here.")


def _peer(value: Any) -> Any:
    return {"secret": value} if isinstance(value, str) else value


class IpcSettings(Section):
    id: PeerName | None = Field(default=None, description="This agent's name in other agents' keyrings.")
    keyring: dict[PeerName, Annotated[PeerSettings, BeforeValidator(_peer)]] = Field(
        default={}, description="Each other agent by its id: a secret, or {secret, url, role}."
    )
    max_hops: int = Field(default=6, ge=1, description="The longest chain of messages between agents.")
    timeout_seconds: float = Field(default=300, gt=0, description="How long to wait for another agent's answer.")

    @model_validator(mode="after")
    def _named(self) -> Self:
        if not self.id and any(peer.url for peer in self.keyring.values()):
            raise ValueError('writing to another agent needs "id", the name that it knows this one by')
        if self.id in self.keyring:
            raise ValueError('"id" is also in the keyring. Two agents need two names')
        return self
