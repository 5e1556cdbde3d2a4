"""The owner's login to a hosted server. Importing this loads the SDK."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx2
from mcp.client.oauth import (
    AuthorizationRequest,
    AuthorizationRequiredError,
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoredTokens,
    StoreKey,
)

from symbiote.config.load import Config
from symbiote.config.mcp import McpServerSettings
from symbiote.config.proxy import Proxies
from symbiote.core.errors import Invalid
from symbiote.mcp.entry import resolve, takes_login

OWNER = "owner"


class Login:
    """The SDK keeps tokens under the exact URL, and sends them nowhere else."""

    def __init__(self, name: str, entry: McpServerSettings, config: Config) -> None:
        entry = resolve(name, entry, config)
        if not takes_login(entry):
            raise Invalid(f"{name} takes no login: it is a local server, or its entry has an Authorization header.")
        self.name, self.settings = name, entry.oauth
        given, client = entry.oauth, None
        with self._explained():
            if given.client_id and given.issuer:
                secret = given.client_secret or None
                client = RegisteredClient(issuer=given.issuer, client_id=given.client_id, client_secret=secret)
            # With one issuer named, the redirect address need not tell issuers apart.
            settings = ServerSettings(
                client=client,
                issuer=given.issuer or None,
                scopes=given.scopes,
                allow_fixed_redirect_uri=bool(given.issuer),
            )
            self.auth = OAuthApp(
                "Symbiote",
                store=_Store(config),
                server_settings={entry.url: settings},
                http_client_factory=lambda: httpx2.AsyncClient(transport=_Routed(config.proxies), trust_env=False),
            ).auth(entry.url, user_id=OWNER)

    async def start(self, redirect_uri: str, session: str) -> AuthorizationRequest:
        """Only the holder of `session` can finish."""
        with self._explained():
            if (self.settings.client_id or self.settings.redirect_uri) and not self.settings.issuer:
                issuer = (await self.auth.discover()).authorization_server.issuer
                raise Invalid(
                    f"{self.name} sends logins to {issuer}. If that is where you registered the client, "
                    f'add "issuer": "{issuer}" to mcpServers.{self.name}.oauth.'
                )
            request = await self.auth.start_authorization(session_id=session, redirect_uri=redirect_uri)
        if not request.url.lower().startswith(("https://", "http://")):
            raise Invalid(f"{self.name} gave a login address that is not a web page.")
        return request

    async def finish(self, callback_url: str, session: str) -> None:
        with self._explained():
            await self.auth.finish_authorization(callback_url, session_id=session)

    async def end(self) -> bool:
        """Delete the tokens, and say whether the server revoked them too."""
        with self._explained():
            return await self.auth.delete_tokens()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except PreRegistrationRequiredError as error:
            raise Invalid(
                f"{error.issuer} does not register clients by itself. Register one there, and put its clientId, "
                f"clientSecret and that issuer in mcpServers.{self.name}.oauth."
            ) from None
        except (OAuthError, ValueError) as error:
            if getattr(error, "reason", "") == "insecure_server_url":  # The SDK's text names an option that we lack.
                raise Invalid(
                    f"A login to {self.name} needs HTTPS or loopback addresses, for the server and for the console."
                ) from None
            raise Invalid(f"The login to {self.name} failed: {error}.") from None


def asks_for_login(error: BaseException | None) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return any(map(asks_for_login, error.exceptions))
    return error is not None and (isinstance(error, AuthorizationRequiredError) or asks_for_login(error.__cause__))


class _Store(FileOAuthStore):
    """The SDK reads a token from here before each use, so the redactor knows it before a server can echo it."""

    def __init__(self, config: Config) -> None:
        super().__init__(config.home.state / "mcp", encryption_key=None)
        self._redact = config.redact
        self._last: str | None = None

    async def get(self, key: StoreKey) -> str | None:
        value = await super().get(key)
        self._learn(key, value)
        return value

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None) -> bool:
        self._learn(key, value)
        return await super().compare_and_set(key, expected, value, ttl)

    def _learn(self, key: StoreKey, value: str | None) -> None:
        if key.kind != "tokens" or value is None or value == self._last:
            return
        self._last = value
        with suppress(ValueError):  # The SDK ignores a damaged value too.
            if tokens := StoredTokens.model_validate_json(value).tokens:
                client_secret = tokens.client.client_secret if tokens.client else None
                for secret in tokens.access_token, tokens.refresh_token, client_secret, tokens.extra.get("id_token"):
                    if isinstance(secret, str):
                        self._redact.add(secret)


class _Routed(httpx2.AsyncBaseTransport):
    """Chooses the proxy for each request, since the authorization server may be on another host."""

    def __init__(self, proxies: Proxies) -> None:
        self._proxies = proxies
        self._opened: list[httpx2.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = str(request.url)
        transport = await asyncio.to_thread(lambda: httpx2.AsyncHTTPTransport(**self._proxies.httpx_options(url)))
        self._opened.append(transport)
        return await transport.handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._opened:
            await transport.aclose()
