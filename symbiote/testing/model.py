"""A scripted model in the test's own process."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace

from symbiote.core.messages import AssistantMessage, ToolCall
from symbiote.core.models import Draft, ModelReply, ModelRequest, ProviderError
from symbiote.testing.script import Refused, Script, Seen


class ScriptedModel(Script):
    """Stands in for the provider chain."""

    model = "scripted"
    label = "testing/scripted"

    async def prepare(self) -> None:
        """There is nothing to load."""

    async def window(self, prefer: str = "") -> int:
        return 200_000

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None] | Draft) -> ModelReply:
        body = asdict(replace(request, read_image=lambda _: None, short_system=None))  # It copies what they reach.
        del body["read_image"], body["short_system"]
        seen = Seen(
            system=request.system,
            messages=list(request.messages),
            tools=[tool.name for tool in request.tools],
            body=body,
            size=len(json.dumps(body)),
            temperature=request.temperature,
            images=sum(len(each.images) for each in request.messages if not isinstance(each, AssistantMessage)),
        )
        try:
            say = self.answer(seen)
        except Refused as refusal:
            raise ProviderError(f"The request was refused ({refusal.status}): {refusal}", refusal.status) from None
        write = on_text if callable(on_text) else on_text.add
        async for word in say.words():
            write(word)
        if say.error_in_stream:
            raise ProviderError("The service failed while answering.", say.error_in_stream)
        if say.cut:
            raise ProviderError("The answer broke off before its end.")
        calls = tuple(ToolCall(made.name, made.arguments) for made in say.calls)  # a step may repeat; its ids may not
        return ModelReply(AssistantMessage(say.text, calls), seen.usage(say), self.label, cut=say.at_limit)

    async def close(self) -> None:
        """There is nothing to release."""
