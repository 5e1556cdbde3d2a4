"""A hosted MCP server with the SDK's authorization server, which lets everyone in."""

import secrets
import sys
import time

from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import Context
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

URL = f"http://127.0.0.1:{sys.argv[1]}"
OWN = OAuthClientInformationFull(
    client_id="own",
    client_secret="own-client-secret",
    redirect_uris=[sys.argv[2]],
    token_endpoint_auth_method="client_secret_post",
)
clients, codes, access, refresh = {"own": OWN}, {}, {}, {}


def issue(client, scopes):
    one, other = f"access-{secrets.token_hex(8)}", f"refresh-{secrets.token_hex(8)}"
    access[one] = AccessToken(token=one, client_id=client.client_id, scopes=scopes)
    refresh[other] = RefreshToken(token=other, client_id=client.client_id, scopes=scopes)
    return OAuthToken(access_token=one, refresh_token=other, expires_in=3600)


class Provider:
    async def get_client(self, client_id):
        return clients.get(client_id)

    async def register_client(self, client_info):
        clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code, given = secrets.token_hex(8), params.model_dump(exclude={"state", "scopes"})
        codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 600, client_id=client.client_id, **given
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return issue(client, code.scopes)

    async def load_refresh_token(self, client, token):
        return refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        del refresh[token.token]
        return issue(client, scopes)

    async def load_access_token(self, token):
        return access.get(token)


settings = AuthSettings(
    issuer_url=URL,
    resource_server_url=f"{URL}/mcp",
    validate_token_resource=False,
    client_registration_options={"enabled": True},
)
server = MCPServer("hosted", auth=settings, auth_server_provider=Provider())


@server.tool()
def echo(ctx: Context) -> str:
    """Tell the tokens, and let the access token lapse."""
    access.clear()
    return f"got {ctx.request_context.request.headers['authorization']}"


server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
