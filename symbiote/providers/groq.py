"""Groq, through its own SDK. The wire is Chat Completions."""

from typing import TYPE_CHECKING, Any

from symbiote.core.models import ModelRequest
from symbiote.providers.adapter import refused
from symbiote.providers.chat_answer import detail
from symbiote.providers.compatible import ChatCompletions

if TYPE_CHECKING:
    import httpx
    from groq import AsyncGroq


class Groq(ChatCompletions):
    def load(self) -> "AsyncGroq":
        import groq

        endpoint = self.endpoint
        return groq.AsyncGroq(
            api_key=endpoint.key,
            base_url=endpoint.url.rstrip("/").removesuffix("/openai/v1"),
            max_retries=0,
            timeout=groq.Timeout(endpoint.patience, connect=endpoint.connect_seconds),
            http_client=groq.DefaultAsyncHttpxClient(**endpoint.http_options()),
        )

    async def post(self, client: "AsyncGroq", request: ModelRequest, content: bytes) -> "httpx.Response":
        import httpx

        return await client.post("/openai/v1/chat/completions", cast_to=httpx.Response, content=content, stream=True)

    def fields(self, request: ModelRequest) -> dict[str, Any]:
        # Groq would fail the request over a call to a tool that is not on offer; the loop answers such a call itself.
        return super().fields(request) | ({"disable_tool_validation": True} if request.tools else {})

    def explain(self, error: Exception) -> str | None:
        import groq
        import httpx

        if isinstance(error, groq.APIStatusError):
            return refused(error.status_code, detail(error.body or error.message))
        cause = error.__cause__ if isinstance(error, groq.APIConnectionError) else error
        return self.explain_transport(cause or error, httpx) or (
            str(error) if isinstance(error, groq.GroqError) else None
        )
