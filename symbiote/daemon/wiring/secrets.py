"""Builds the secrets that commands may use."""

from symbiote.config.load import Config
from symbiote.config.secrets import secret_value
from symbiote.daemon.wiring.registry import ServiceRegistry
from symbiote.security.secrets import Secret, Secrets


def add_secrets(parts: ServiceRegistry, config: Config) -> None:
    parts.add(Secrets(secrets_of(config)))


def secrets_of(config: Config) -> list[Secret]:
    return [
        Secret(name, tuple(entry.hosts), secret_value(name, config.env, config.home.env))
        for name, entry in config.settings.tools.secrets.items()
    ]
