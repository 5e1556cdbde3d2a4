"""The daemon behind a proxy that the home's .env names. Only the proxy knows the names of these hosts."""

import subprocess
import sys

import pytest

from symbiote.config.proxy import Proxies
from symbiote.config.settings import VoiceSettings
from symbiote.testing.discord import DiscordServer
from symbiote.testing.discord_world import DMS, OWNER
from symbiote.voice.speech import Speech
from tests.proxies import ProxyServer
from tests.running import eventually
from tests.tools.canned import canned, result_of
from tests.tools.test_search import FEED, duck_page
from tests.voice.sounds import SpeechService
from tests.website import website


@pytest.fixture(params=["http", "socks5"])
def proxy(request, daemon):
    with ProxyServer(request.param, "ann:proxy-password") as proxy:
        daemon.env = {name: value for name, value in daemon.env.items() if not name.lower().endswith("_proxy")}
        (daemon.home / ".env").write_text(f"ALL_PROXY={proxy.url}\n")
        yield proxy
    assert "proxy-password" not in daemon.output.read_text()


def behind(proxy, name, url):
    proxy.routes[name] = "127.0.0.1"
    return url.replace("127.0.0.1", name)


def test_search_fetches_webhooks_and_peers(daemon, model, proxy):
    with canned() as service, website("127.0.0.1") as site:
        search = {"url": behind(proxy, "duck.test", service.url), "arxivUrl": behind(proxy, "arxiv.test", service.url)}
        peer = {"url": behind(proxy, "peer.test", site.url), "secret": "s" * 32}
        ipc = {"id": "here", "keyring": {"there": peer}}
        daemon.configure(search=search, tools={"allowPrivateHosts": ["site.test"]}, ipc=ipc).start()
        assert "Nothing here" in result_of(daemon, model, "web_fetch", url=behind(proxy, "site.test", site.url))
        service.body = duck_page("https://tea.test/a")
        assert "tea.test/a" in result_of(daemon, model, "web_search", query="tea")
        service.body = FEED.format("")
        assert "No results" in result_of(daemon, model, "arxiv_search", query="tea")
        daemon.http.post("rooms", json={"name": "news", "webhook": behind(proxy, "hook.test", f"{site.url}/hook")})
        daemon.http.post("rooms/news/messages", json={"text": "Tea."})
        eventually(lambda: any(each.startswith("/hook") for each in site.asked))
        assert "not an agent's answer" in result_of(
            daemon, model, "message", channel="ipc", chatId="there", content="Hi"
        )
    assert set(proxy.asked) == set(proxy.routes)


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
def test_a_hosted_mcp_server(daemon, proxy, path):
    with website("127.0.0.1") as site:
        entry = {"url": behind(proxy, "mcp.test", site.url + path), "headers": {"X-Room": "tea"}}
        daemon.configure(mcpServers={"remote": entry}).start()
        assert "X-Room: tea" in eventually(lambda: site.asked)[0]
    assert set(proxy.asked) == {"mcp.test"}


def test_the_copilot_login(daemon, model, proxy):
    github, api = behind(proxy, "github.test", model.url), behind(proxy, "api.test", model.url)
    assert "Logged in" in daemon.run("login", "copilot", "--github-url", github, "--base-url", api).stdout
    assert set(proxy.asked) == set(proxy.routes)


def test_discord(daemon, model, proxy):
    with DiscordServer() as server:
        section = server.settings()
        section["apiUrl"] = behind(proxy, "rest.test", section["apiUrl"])
        section["gatewayUrl"] = behind(proxy, "gateway.test", section["gatewayUrl"])
        server.url = behind(proxy, "files.test", server.url)
        model.on("#file", "Got it.")
        daemon.configure(channels={"discord": section}).start()
        eventually(lambda: server.connected)
        server.say(OWNER, DMS[OWNER], "#file", ("a.txt", "text/plain", b"tea"))
        eventually(lambda: "Got it." in server.texts(DMS[OWNER]))
        daemon.stop()
    assert set(proxy.asked) == set(proxy.routes)


async def test_speech_in_several_pieces(proxy):
    with SpeechService() as service:
        service.audio = service.audio[service.audio.index(b"\xff\xf3") :]  # Bare frames, which can be joined.
        settings = VoiceSettings(speechUrl=behind(proxy, "speech.test", service.url))
        note = await Speech(settings, Proxies({"ALL_PROXY": proxy.url})).speak("word " * 990)
    assert round(note.seconds) == 4 and proxy.asked == ["speech.test"] * 2


@pytest.mark.needs("chromium")
def test_the_browser(daemon, model, proxy):
    with website("127.0.0.1") as site, website("127.0.0.3") as inside:
        proxy.routes["127.0.0.3"] = "127.0.0.3"
        site.pages["/"] = f"Tea <iframe src={inside.url}></iframe>"
        daemon.configure(tools={"allowPrivateHosts": ["site.test"], "trustedHosts": ["site.test"]}).start()
        shown = result_of(daemon, model, "web_browse", url=behind(proxy, "site.test", site.url))
    assert "Tea" in shown and "private address" in shown and set(proxy.asked) == {"site.test"}


def test_a_child_process_gets_the_same_proxy():
    env = Proxies({"ALL_PROXY": "socks5h://p", "http_proxy": "q:8", "NO_PROXY": "a.test"}).environment()
    assert (env["HTTPS_PROXY"], env["http_proxy"]) == ("socks5://p:1080", "http://q:8")
    assert env["no_proxy"] == "localhost,127.0.0.1,a.test" and not Proxies({"NO_PROXY": "a.test"}).environment()


@pytest.mark.parametrize("module", ["symbiote.memory.embeddings", "symbiote.voice.worker"])
def test_telemetry_is_off_before_a_library_loads(daemon, module):
    program = f"""
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
import {module}, onnxruntime, huggingface_hub.constants as hub
print(hub.HF_HUB_DISABLE_TELEMETRY)
"""
    env = {name: value for name, value in daemon.env.items() if "TELEMETRY" not in name} | {"HF_HUB_OFFLINE": "1"}
    assert subprocess.check_output([sys.executable, "-c", program], env=env, text=True).split() == ["1", "True"]


def test_the_login_to_an_mcp_server(daemon, proxy):
    with website("127.0.0.1") as site:
        # A login takes only HTTPS. This site has none, so it gets no further than the proxy's tunnel.
        url = behind(proxy, "mcp.test", site.url).replace("http:", "https:")
        daemon.configure(mcpServers={"remote": {"url": url}})
        assert "The login to remote failed" in daemon.run("mcp", "login", "remote", "--no-browser").stderr
    assert set(proxy.asked) == {"mcp.test"}
