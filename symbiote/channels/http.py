"""The channel of API callers, the web page and the terminal."""

from symbiote.core.channels import ChannelStatus, Outgoing

NAME = "http"


class HttpChannel:
    def status(self) -> ChannelStatus:
        return ChannelStatus("connected")

    async def send(self, message: Outgoing) -> str:
        """Callers follow the journal, now or later, so a reply that is on disk has arrived."""
        return message.id
