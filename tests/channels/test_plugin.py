import json
from pathlib import Path

from tests.plugins import install, install_example
from tests.running import eventually


def test_the_example_channel_plugs_in(daemon):
    mailbox = daemon.folder / "mailbox"
    (mailbox / "me").mkdir(parents=True)
    (mailbox / "me/1.txt").write_text("hello")
    install_example(daemon, "folder_channel")
    daemon.configure(channels={"folder": {"path": str(mailbox), "owners": ["me"]}}).start()
    assert eventually(lambda: [each.read_text() for each in mailbox.glob("me/*.md") if each.stat().st_size]) == [
        "Noted."
    ]


def test_a_plugin_gets_all_that_it_declares(daemon):
    install(daemon, "pigeon", {"symbiote.channels": {"pigeon": "pigeon:CHANNEL"}}, Path(__file__).parent)
    daemon.env["SWITCH"] = "false"
    off = {"enabled": "${SWITCH}"}
    daemon.configure(channels={"discord": off}, plugins={"absent": off}, mcpServers={"gone": off | {"command": "x"}})
    assert "then send it a message" in daemon.run("init", "--pigeon-ring", "-", input="silver-4711\n").stdout
    assert "silver-4711" in (daemon.home / ".env").read_text()

    status = daemon.start().http.get("status").json()
    assert status["channels"]["pigeon"]["detail"] == "wears [redacted]"
    assert "discord" not in status["channels"] and not status["mcpServers"]
    assert daemon.post("hello", "pigeon:1").status_code == 403
    assert "Group 7: Flock" in daemon.run("login", "pigeon").stdout
    assert daemon.http.get("channels/discord/link").status_code == 404
    checks = json.loads(daemon.run("doctor", "--json").stdout)["checks"]
    assert "The settings use pigeon, which is not installed." in [each["text"] for each in checks]


def test_an_unknown_channel_or_key_is_named(daemon):
    assert '"discord"' in daemon.configure(channels={"discrod": {}}).run("start").stderr
    assert '"owners"' in daemon.configure(channels={"discord": {"owner": []}}).run("start").stderr
