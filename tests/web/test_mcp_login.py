from playwright.sync_api import expect

from tests.mcp.test_client import HERE
from tests.mcp.test_login import serving
from tests.running import unused_port
from tests.web.keys import press


def test_a_button_logs_in_to_a_hosted_server(daemon, console):
    port = unused_port()
    with serving(port, HERE / "oauth_server.py", str(port), "http://127.0.0.1/unused") as url:
        page = console.open(daemon.configure(mcpServers={"wiki": {"url": f"{url}/mcp"}}).start(), "settings")
        servers = page.get_by_role("region", name="MCP servers")
        expect(servers).to_contain_text("needs login", timeout=30_000)
        press(console, "Log in")
        expect(servers).to_contain_text("connected", timeout=30_000)
