"""The anthropic and openai adapters against a server that others wrote."""

import json
import shutil

import pytest

from symbiote.config.settings import ProviderSettings
from symbiote.core.messages import AssistantMessage, ToolCall, ToolMessage, UserMessage
from symbiote.core.models import ModelRequest, ProviderError, ToolSpec
from symbiote.providers.table import make_provider
from tests.cli.test_local import SMALL
from tests.running import RunningDaemon

pytestmark = [pytest.mark.download, pytest.mark.needs("ollama" if shutil.which("ollama") else "micromamba")]
WEATHER = ToolSpec("weather", "The weather in a city.", {"type": "object", "properties": {"city": {"type": "string"}}})


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """The address and model of the Ollama that `start --local` sets up."""
    daemon = RunningDaemon(tmp_path_factory.mktemp("ollama")).configure()
    daemon.env["OLLAMA_MODELS"] = str(daemon.folder / "models")
    try:
        daemon.start("--local", SMALL, seconds=900)
        saved = json.loads((daemon.home / "symbiote.json").read_bytes())
        yield f"http://{daemon.env['OLLAMA_HOST']}/v1", saved["providers"][0]["model"]
    finally:
        daemon.stop()


async def ask(kind, url, model, messages, tools=()):
    entry = ProviderSettings.model_validate({"type": kind, "model": model, "baseUrl": url, "apiKey": "unchecked"})
    provider, pieces = make_provider(entry, {}), []
    request = ModelRequest(system="Be brief.", messages=messages, tools=tools, max_tokens=32, temperature=0)
    try:
        return await provider.complete(request, pieces.append), "".join(pieces)
    finally:
        await provider.close()


@pytest.mark.parametrize("kind", ["anthropic", "openai"])
class TestRealServer:
    async def test_text_streams_with_usage(self, kind, ollama):
        reply, streamed = await ask(kind, *ollama, [UserMessage("What is the capital of France?")])
        assert "Paris" in streamed and streamed == reply.message.text
        assert reply.usage.input_tokens > 10 and 0 < reply.usage.output_tokens <= 32

    async def test_a_tool_loop_is_understood_and_a_call_comes_back(self, kind, ollama):
        history = []
        for city in "Paris", "Rome", "Oslo":
            made = ToolCall("weather", json.dumps({"city": city}))
            history += [UserMessage(f"Weather in {city}?"), AssistantMessage(calls=(made,))]
            history += [ToolMessage(made.id, "weather", "Sunny"), AssistantMessage("Sunny.")]
        reply, _ = await ask(kind, *ollama, [*history, UserMessage("Weather in Berlin?")], [WEATHER])
        assert [(made.name, json.loads(made.arguments)) for made in reply.message.calls] == [
            ("weather", {"city": "Berlin"})
        ]

    async def test_an_unknown_model_is_named(self, kind, ollama):
        with pytest.raises(ProviderError, match="absent") as failure:
            await ask(kind, ollama[0], "absent", [UserMessage("hi")])
        assert failure.value.status == 404
