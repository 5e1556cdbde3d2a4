"""A scripted model behind real HTTP, on loopback."""

import json
from collections.abc import Callable
from functools import partial

from aiohttp import web

from symbiote.providers.table import ROWS
from symbiote.testing import anthropic_messages, chat_completions, gemini_content, ollama_chat, openai_responses
from symbiote.testing.dialect import Dialect, Installed, Json
from symbiote.testing.github import GitHub
from symbiote.testing.loopback import LoopbackServer
from symbiote.testing.script import Refused, Script, Seen

DEFAULT_TYPE = "openai-compatible"
DIALECTS: dict[str, Dialect] = {
    DEFAULT_TYPE: chat_completions.PLAIN,
    "gemini": gemini_content,
    "groq": chat_completions.GROQ,
    "xai": chat_completions.XAI,
    "openrouter": chat_completions.OPENROUTER,
    "copilot": chat_completions.COPILOT,
    "mistral": chat_completions.MISTRAL,
    "deepseek": chat_completions.DEEPSEEK,
    "ollama": ollama_chat,
    "anthropic": anthropic_messages,
    "openai": openai_responses,
}


class ModelServer(Script, Installed, LoopbackServer):
    """Serves on a thread of its own inside a `with` block. It asks for a key once `api_key` is set."""

    def __init__(self) -> None:
        Script.__init__(self)
        Installed.__init__(self)
        self.api_key: str | None = None
        self.url = ""
        self.github = GitHub()

    def provider(self, type: str = DEFAULT_TYPE, **more: object) -> Json:
        """An entry for `providers` in the settings. "mistral" and "deepseek" give `openai-compatible` ones."""
        key = self.api_key or (None if type not in ROWS or ROWS[type].local else "scripted-key")
        return {
            "type": DEFAULT_TYPE if type in DIALECTS and type not in ROWS else type,
            "model": next(iter(self.models)),
            "baseUrl": self.url + DIALECTS.get(type, DIALECTS[DEFAULT_TYPE]).BASE,
            "contextWindow": self.window,
            "price": {"input": 0, "output": 0},
            **({"apiKey": key} if key else {}),
            **more,
        }

    def _application(self) -> web.Application:
        app = web.Application(client_max_size=64 << 20)
        for dialect in DIALECTS.values():
            app.router.add_post(dialect.CHAT, partial(self._chat, dialect))
            for (method, path), lookup in dialect.LOOKUPS.items():
                app.router.add_route(method, path, partial(self._look_up, dialect, lookup))
        app.router.add_post("/login/device/code", self.github.device_code)
        app.router.add_post("/login/oauth/access_token", self._grant)
        app.router.add_get("/copilot_internal/v2/token", self._exchange)
        return app

    async def _grant(self, request: web.Request) -> web.Response:
        return await self.github.access_token(request, self.api_key or "ghu_scripted")

    async def _exchange(self, request: web.Request) -> web.Response:
        return self.github.exchange(request, self.api_key)

    async def _look_up(
        self, dialect: Dialect, lookup: Callable[[Installed, Json], Json], request: web.Request
    ) -> web.Response:
        try:
            self._check_key(request)
            return web.json_response(lookup(self, await request.json() if request.can_read_body else {}))
        except Refused as refusal:
            return _refuse(dialect, refusal)

    async def _chat(self, dialect: Dialect, request: web.Request) -> web.StreamResponse:
        try:
            if dialect is DIALECTS["copilot"]:
                self.github.admit(request, await request.read())
            else:
                self._check_key(request)
            seen = self._parse(dialect, await request.read(), dict(request.match_info))
            say = self.answer(seen)
        except Refused as refusal:
            return _refuse(dialect, refusal)
        response = web.StreamResponse(headers={"Content-Type": dialect.CONTENT_TYPE, **say.headers})
        try:
            async for piece in dialect.stream(seen, say):
                await response.prepare(request)  # with the first piece, so that HANG sends nothing at all
                await response.write(piece.encode("utf-8"))
        except ConnectionError:
            response.force_close()
        return response

    def _check_key(self, request: web.Request) -> None:
        headers = request.headers
        plain = headers.get("x-api-key"), headers.get("x-goog-api-key")
        if self.api_key and self.api_key not in plain and headers.get("Authorization") != f"Bearer {self.api_key}":
            raise Refused(401, "Incorrect API key provided.", "invalid_api_key")

    def _parse(self, dialect: Dialect, raw: bytes, in_path: Json) -> Seen:
        """What the path names, such as Gemini's model, counts as part of the body."""
        try:
            return dialect.parse(json.loads(raw) | in_path, len(raw), self)
        except (ValueError, LookupError, TypeError) as error:
            raise self.fault(f"Malformed request: {error!r}") from error


def _refuse(dialect: Dialect, refusal: Refused) -> web.Response:
    return web.json_response(dialect.error(refusal), status=refusal.status, headers=refusal.headers)
