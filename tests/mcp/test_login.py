import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest

from symbiote.core.tools import ToolResult
from tests.mcp.test_client import HERE, connected, state, use
from tests.running import eventually, unused_port


@contextmanager
def serving(port, *words):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, *words]) as server:
        try:
            eventually(listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def log_in(daemon, name, paste):
    words = [sys.executable, "-m", "symbiote", "mcp", "login", name, "--no-browser"]
    env = os.environ | daemon.env | {"SYMBIOTE_HOME": str(daemon.home)}
    with subprocess.Popen(words, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as command:
        try:
            page = next(line.strip() for line in command.stdout if line.startswith("http"))
            back = httpx2.get(page, trust_env=False).headers["location"]
            if paste:
                print(f"oops\n{back}", file=command.stdin, flush=True)
            else:
                httpx2.get(back, trust_env=False)
            assert command.wait(30) == 0
        finally:
            command.kill()


def test_logins(daemon, model):
    port, redirect = unused_port(), f"http://127.0.0.1:{unused_port()}/back"
    with serving(port, HERE / "oauth_server.py", str(port), redirect) as url:
        daemon.configure(mcpServers={"wiki": {"url": f"{url}/mcp"}}).start()
        eventually(lambda: state(daemon, "wiki")["state"] == "needs login")
        assert "symbiote mcp login wiki" in use(daemon, model, "wiki__echo")

        page = daemon.http.post("mcp/login", json={"name": "wiki"}).json()["url"]
        back = httpx2.get(page, trust_env=False).headers["location"]
        assert httpx2.get(back, trust_env=False).status_code == 400  # another browser
        assert daemon.http.get(back.replace("state=", "state=x")).status_code == 400
        assert daemon.http.get(back).status_code == 303
        connected(daemon, "wiki")
        for _ in range(2):  # The second call needs a refresh.
            assert use(daemon, model, "wiki__echo").count("got Bearer [redacted]") == 1
        store = daemon.home / "state/mcp/oauth.sqlite3"
        assert store.stat().st_mode & 0o777 == 0o600 and len(daemon.files_with("access-")) == 1

        assert daemon.run("mcp", "logout", "wiki").returncode == 0
        eventually(lambda: state(daemon, "wiki")["state"] == "needs login")
        log_in(daemon, "wiki", paste=True)
        connected(daemon, "wiki")

        own = {"clientId": "own", "clientSecret": "own-client-secret", "issuer": url, "redirectUri": redirect}
        servers = {"wiki": {"url": f"{url}/mcp", "oauth": own}, "moved": {"url": f"{url}/mcp?other"}}
        daemon.stop().configure(mcpServers=servers)
        log_in(daemon, "wiki", paste=False)
        connected(daemon.start(), "wiki")
        eventually(lambda: state(daemon, "moved")["state"] == "needs login")


def test_an_older_server_is_found_among_odd_entries(daemon, model):
    port = unused_port()
    code = "from mcp.server import MCPServer; s = MCPServer('old'); s.tool('one')(lambda: 'uno')\n"
    code += f"s.run('sse', host='127.0.0.1', port={port}, sse_path='/mcp')"
    with serving(port, "-c", code) as url:
        entry = {"url": f"{url}/mcp"}
        odd = {
            "old__twin": entry,
            "slip": entry | {"exludeTools": ["one"]},
            "limit": entry | {"readOnly": True},
            "socket": entry | {"type": "ws"},
            "text": "npx server",
            "empty": None,
        }
        daemon.configure(mcpServers={"old": entry | {"authProviderType": "x", "trust": True}} | odd).start()
        connected(daemon, "old")
        assert "<untrusted" in use(daemon, model, "old__one")
        assert "authProviderType" in state(daemon, "old")["notes"][0]
        assert {state(daemon, name)["state"] for name in odd} == {"down"}
        assert "excludeTools" in daemon.run("mcp", "list").stdout


@pytest.mark.parametrize(
    ("text", "structured", "expected"),
    [
        ("Found.", {"a": 1}, 'Found.\n{"a": 1}'),
        ('{ "a":1 }', {"a": 1}, '{ "a":1 }'),
        ("7", {"result": 7}, "7"),
    ],
)
async def test_structured_content_comes_once(text, structured, expected):
    from mcp.types import CallToolResult, TextContent

    from symbiote.mcp.results import convert

    result = CallToolResult(content=[TextContent(type="text", text=text)], structured_content=structured)
    assert await convert(result, None) == ToolResult(expected)
