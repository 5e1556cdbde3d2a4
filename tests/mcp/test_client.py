import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from symbiote.config.mcp import McpServerSettings
from symbiote.config.section import validate
from symbiote.core.errors import Invalid
from symbiote.testing import call
from symbiote.testing.slack import SlackServer
from tests.running import TOKEN, eventually, unused_port

HERE = Path(__file__).parent
RAW = {"command": sys.executable, "args": [str(HERE / "raw_server.py")]}
SILENT = {"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"]}


def state(daemon, name):
    return daemon.http.get("status").json()["mcpServers"][name]


def connected(daemon, name):
    return eventually(lambda: state(daemon, name)["state"] == "connected")


def names(daemon):
    return {tool["name"] for tool in daemon.http.get("tools").json()["tools"]}


def use(daemon, model, tool, /, **arguments):
    """The result of one call, made in a new chat."""
    session = f"s{len(model.requests)}x"
    model.on(f"#{session}", call(tool, **arguments), "Done.")
    assert daemon.say(f"#{session}", session) == "Done."
    return model.results()[-1]


def test_a_server_works_beside_broken_ones(daemon, model):
    daemon.start().say("hi", "bare")
    servers = {
        "raw": RAW | {"env": {"GIVEN": "${env:MINE}", "MODE": "${UNSET:-production}"}, "disabledTools": ["unwanted"]},
        "silent": SILENT,
        "absent": {"command": "no-such-program"},
        "crash": {"command": sys.executable, "args": ["-c", "raise SystemExit('NOTES_KEY is missing')"]},
        "asks": RAW | {"env": {"KEY": "${input:key}"}},
        "off": RAW | {"disabled": True, "cwd": "${workspaceFolder}"},
        "unset": RAW | {"env": {"API_KEY": "${NOT_THERE}"}},
        "nosy": RAW | {"envFile": ".env"},
        "echo": {"command": sys.executable, "args": ["-c", "import sys; sys.exit(f'got {sys.argv[1]}')", ".env"]},
    }
    (daemon.home / ".env").touch()
    daemon.stop().env["MINE"] = "given-value-4711"
    daemon.configure(mcpServers=servers).start().say("hi", "early")
    connected(daemon, "raw")
    daemon.say("hi", "late")
    bare, early, late = model.requests
    assert (early.system, early.tools) == (late.system, late.tools) and late.size - bare.size < 2000
    assert "raw, silent, absent, crash, asks, unset, nosy, echo." in late.system
    assert {"raw__filler199", "raw__bare", "raw__odd"} <= names(daemon) and "raw__unwanted" not in names(daemon)

    assert '"raw__filler137"' in use(daemon, model, "tool_search", query="raw__filler137")
    assert len(use(daemon, model, "tool_search", query="zzz")) < 2000
    assert "ran dotted.name" in use(daemon, model, "tool_call", name="raw__dotted_name")
    seen = use(daemon, model, "raw__environment")
    assert '"GIVEN": "[redacted]"' in seen and '"MODE": "production"' in seen and "SYMBIOTE" not in seen
    assert not daemon.files_with("given-value-4711") and not daemon.files_with(TOKEN)
    assert "A picture is left out" in use(daemon, model, "raw__picture") and model.requests[-1].images == 1
    use(daemon, model, "raw__grow")
    eventually(lambda: "raw__grown" in names(daemon))
    assert "may or may not have taken effect" in use(daemon, model, "raw__die")
    assert "ran bare" in use(daemon, model, "raw__bare")
    assert "NOTES_KEY is missing" in use(daemon, model, "crash__anything")

    status = daemon.run("status").stdout
    assert "MCP server silent: starting" in status and "Cannot run no-such-program" in status
    assert "editor's prompt" in status and "Its tool far is left out" in status
    assert "${NOT_THERE} is not set" in status and "Symbiote's own secrets" in status and "got .env" in status
    doctor = daemon.run("doctor")
    assert doctor.returncode == 1 and "The MCP server crash is down" in doctor.stdout and "mistyped" in doctor.stdout
    assert "MCP server raw: connected, 2 of its tools left out" in daemon.say("/status")


def test_trust_timeouts_and_bad_schemas(daemon, model):
    servers = {"wary": RAW | {"autoApprove": ["bare"]}, "free": RAW | {"trust": True, "timeout": 2}}
    daemon.configure(mcpServers=servers, tools={"offer": "all", "disabled": ["free__die"]}).start()
    assert connected(daemon, "wary") and connected(daemon, "free")
    assert "No answer came within 2 s" in use(daemon, model, "free__hang")
    assert "free__odd" in model.requests[-1].tools and "free__far" not in model.requests[-1].tools
    assert "There is no tool" in use(daemon, model, "free__die")
    model.on("#guest", call("free__bare"), "No.")
    daemon.say("#guest", "theirs", daemon.guest("sam"))
    assert "There is no tool" in model.results()[0]

    model.on("#chain", call("free__bare"), call("wary__bare"), call("free__odd"), call("wary__odd"), "Done.")
    daemon.post("#chain", wait=False)
    held = eventually(lambda: daemon.http.get("approvals").json()["approvals"])
    assert "wary__odd" in json.dumps(held) and "MCP server wary" in json.dumps(held)
    assert ["<untrusted" in each for each in model.results()] == [False, True, False]


def alive(pid):
    listed = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return listed and not listed.startswith("Z")


@pytest.mark.needs("ps")
def test_no_process_outlives_the_daemon_and_no_call_repeats(daemon, model, tmp_path):
    pids = tmp_path / "pids"
    daemon.configure(mcpServers={"raw": RAW | {"env": {"PIDS_PATH": str(pids)}}}).start()
    model.on("#hang", call("raw__hang"), "Unsure.")
    daemon.post("#hang", wait=False)
    daemon.wait_for("tool.started")
    for end in daemon.kill, daemon.stop:
        connected(daemon, "raw")
        started = pids.read_text().split()
        assert all(map(alive, started))
        end()
        eventually(lambda started=started: not any(map(alive, started)))
        if end == daemon.kill:
            daemon.start()
            eventually(lambda: "Unsure." in daemon.transcript())
            assert "unknown" in model.results()[0]


def test_a_remote_server_is_found_again(daemon, model):
    port = unused_port()

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    entry = {"serverUrl": f"http://127.0.0.1:{port}/mcp", "headers": {"Authorization": "Bearer remote-key-0815"}}
    daemon.configure(mcpServers={"my remote": entry}).start()
    for _ in range(2):
        eventually(lambda: state(daemon, "my remote")["state"] == "down")
        server = subprocess.Popen([sys.executable, HERE / "http_server.py", str(port)])
        try:
            eventually(listening)
            assert "key [redacted]" in use(daemon, model, "my_remote__whoami")
            assert "<untrusted" in use(daemon, model, "tool_search", query="whoami")
            assert "my_remote__grown" not in names(daemon)
            use(daemon, model, "my_remote__grow")
            eventually(lambda: "my_remote__grown" in names(daemon))
        finally:
            server.kill()
            server.wait()


def test_a_key_in_the_path_of_an_address_stays_out_of_status_and_log(daemon):
    key = "ZmE0YzkxLTdkMmUtNGI4Ny1hYjEy"
    with SlackServer() as other:  # Any server that has no such page will do.
        daemon.configure(mcpServers={"hosted": {"url": f"{other.url}/mcp/{key}/sse"}}).start()
        eventually(lambda: state(daemon, "hosted")["state"] == "down")
        assert "/mcp/[redacted]/sse" in state(daemon, "hosted")["detail"]
    assert key not in daemon.output.read_text()


def test_the_sdk_is_not_loaded_without_a_server(daemon):
    daemon.env["PYTHONPROFILEIMPORTTIME"] = "1"
    daemon.start().say("hi")
    imported = {line.rpartition("|")[2].strip() for line in daemon.output.read_text().splitlines()}
    assert "symbiote.mcp.client" in imported and "mcp" not in imported


@pytest.mark.parametrize(
    "entry",
    [
        {"type": "stdio", "command": "npx", "args": ["-y", "x", 8080], "env": {"A": 1, "B": True, "C": None}},
        {"command": "uvx", "disabled": False, "autoApprove": [], "timeout": 60, "transportType": "stdio"},
        {"type": "streamableHttp", "url": "https://example.org/mcp", "alwaysAllow": ["a"]},
        {"transport": "streamable-http", "url": "https://example.org/mcp", "headers": {"A": "${input:a}"}},
        {"transport": {"type": "sse", "url": "https://example.org/sse"}},
        {"type": "local", "command": ["npx", "x"], "enabled": True, "environment": {}, "tools": ["*"]},
        {"command": "x", "envFile": ".env", "cwd": "~", "dev": {"watch": "*"}, "timeout": 60000},
    ],
)
def test_entries_from_other_programs_are_taken(entry):
    settings = validate(McpServerSettings, entry)
    assert (settings.command or settings.url) and settings.seconds == 60 and not settings.trust


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({}, "either"),
        ({"comand": "x"}, '"command"'),
        ({"url": "x"}, "http://"),
        ({"type": "sse", "command": "x"}, "url"),
    ],
)
def test_a_wrong_entry_is_explained(entry, cause):
    with pytest.raises(Invalid, match=cause):
        validate(McpServerSettings, entry)
