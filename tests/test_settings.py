import json
import stat

from symbiote.config.env import read_env
from symbiote.config.masking import MASK
from symbiote.testing import call
from tests.running import eventually

SECRET = "it's \"#a $HOME ${key} \\7q3z\\"


def saved(daemon):
    return json.loads((daemon.home / "symbiote.json").read_bytes())


def both_files(daemon):
    return [path.read_bytes() for path in (daemon.home / "symbiote.json", daemon.home / ".env") if path.exists()]


def test_the_schema_has_channels_types_and_marks(agent):
    schema = agent.http.get("settings/schema").json()
    provider = schema["$defs"]["ProviderSettings"]["properties"]
    assert "anthropic" in provider["type"]["enum"] and provider["apiKey"]["writeOnly"]
    assert schema["properties"]["channels"]["properties"]["telegram"]["properties"]["token"]["writeOnly"]
    assert schema["properties"]["webPort"]["x-restart"] and schema["properties"]["name"]["default"] == "Symbiote"
    assert agent.http.get("settings").json()["providers"][0]["model"] == saved(agent)["providers"][0]["model"]
    guest = agent.guest("ana")
    assert guest.get("settings").status_code == guest.patch("settings", json={"name": "X"}).status_code == 403


def test_a_patch_and_a_command_take_effect_and_keep_secrets_out_of_sight(daemon, model):
    named = daemon.home / "other.json"
    (daemon.home / "symbiote.json").rename(named)
    daemon.start("--config", named)
    before = named.read_bytes()
    for patch, key in (
        ({"budget": {"dailyUsd": "plenty"}}, "budget.dailyUsd"),
        ({"search": {"apiKey": SECRET, "engine": "none"}}, "search.engine"),
        ({"channels": {"telegram": {"token": SECRET, "owners": ["me"]}}}, "channels.telegram.owners"),
        ({"mcpServers": {"notes": {"args": []}}}, "mcpServers.notes"),
        ({"tools": {"disabled": ["exce"]}}, "tools.disabled"),
        ({"providers": [{"type": "opnai"}]}, "providers[0]"),
    ):
        refused = daemon.http.patch("settings", json=patch)
        assert refused.status_code == 400 and key in refused.json()["error"]
    assert named.read_bytes() == before and "BRAVE_API_KEY" not in read_env(daemon.home / ".env")
    assert daemon.http.patch("settings", json=daemon.http.get("settings").json()).json()["restartNeeded"] == []
    assert named.read_bytes() == before

    answer = daemon.http.patch("settings", json={"search": {"apiKey": SECRET}, "webHost": "localhost"}).json()
    assert answer["settings"]["search"] == {"apiKey": "${BRAVE_API_KEY}"} and answer["restartNeeded"] == ["webHost"]
    assert read_env(daemon.home / ".env")["BRAVE_API_KEY"] == SECRET
    assert stat.S_IMODE((daemon.home / ".env").stat().st_mode) == 0o600

    assert daemon.run("config", "set", "name", "Marvin").returncode == 0
    daemon.say(f"The key is {SECRET}")
    assert "Marvin" in str(model.requests[-1]) and "7q3z" not in str(model.requests[-1])
    assert not daemon.files_with("7q3z") and not (daemon.home / "symbiote.json").exists()


def test_a_hand_edit_is_followed_and_a_broken_one_is_reported_once(agent):
    def status():
        return agent.http.get("status").json()

    agent.say("Hello")
    file, good = agent.home / "symbiote.json", saved(agent)
    file.write_text('{"name": "Mar')
    assert "line 1" in eventually(lambda: status()["problems"])[0] and status()["name"] == "Symbiote"
    assert agent.http.patch("settings", json={"name": "X"}).status_code == 400 and file.read_text() == '{"name": "Mar'
    file.write_text(json.dumps(good | {"name": "Marvin"}, indent=1), encoding="utf-8-sig", newline="\r\n")
    eventually(lambda: status()["name"] == "Marvin" and not status()["problems"])
    assert sum("not in use" in text for text in agent.transcript()) == 1


def test_the_tool_always_asks_and_handles_no_secret(daemon, model):
    daemon.configure(providers=[model.provider()], tools={"allow": ["settings"], "grants": {"*": ["settings"]}}).start()
    before = both_files(daemon)
    for at, (arguments, cause) in enumerate(
        [
            ({"key": "providers.0.apiKey", "value": "sk-typed-in-a-chat"}, "symbiote config set"),
            ({"key": "name", "value": "${SYMBIOTE_TOKEN}"}, "symbiote config set"),
            ({"key": "name", "value": MASK}, "symbiote config set"),
            ({"key": "budget.dailyUsd", "value": "plenty"}, "valid number"),
            ({"key": "sessions.maxQueued"}, "500"),
        ]
    ):
        model.on(f"#try{at}", call("settings", **arguments), "Done.")
        assert daemon.say(f"#try{at}", f"try{at}") == "Done." and cause in str(model.requests[-1])
    model.on("#cap", call("settings", key="budget.dailyUsd", value="50"), "Raised.")
    daemon.say("#cap", "theirs", client=daemon.guest("ana"))
    assert "There is no tool" in str(model.requests[-1])

    model.on("#move", call("settings", key="providers.0.baseUrl", value="http://127.0.0.1:9/v1"), "Left.")
    assert "send the key or password of providers[0] to http://127.0.0.1:9/v1" in daemon.say("#move").replace("`", "")
    daemon.say("/deny")
    assert "budget.dailyUsd from unset to 50" in daemon.say("#cap", "cap").replace("`", "")
    assert both_files(daemon) == before
    daemon.say("/approve", "cap")
    eventually(lambda: saved(daemon).get("budget") == {"dailyUsd": 50})
