"""WhatsApp, as a linked device. neonize runs in a child process, since a panic in its Go library kills its host."""

from collections.abc import Mapping
from typing import Any

from symbiote.config.load import Config
from symbiote.core.channels import ChatService


def build(section: Mapping[str, Any], config: Config) -> ChatService:
    from symbiote.channels.whatsapp.service import WhatsApp  # The child imports this package too.

    return WhatsApp(section, config)
