import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from symbiote.cli.config import config
from symbiote.config.editing import SettingsFile, save_changes
from symbiote.config.env import parse_env, read_env, with_variable
from symbiote.config.home import Home
from symbiote.config.keys import merged
from symbiote.config.load import load
from symbiote.config.masking import MASK
from symbiote.core.errors import Conflict, Invalid
from symbiote.daemon.catalog import CATALOG

LITERAL = {
    "providers": [{"type": "openai", "apiKey": "hush-one"}, {"type": "groq", "apiKey": "hush-two"}],
    "channels": {"slack": {"botToken": "xoxb-hush", "appToken": "xapp-hush"}},
    "calendars": {"home": {"url": "https://cal.example/hush/basic.ics"}},
    "ipc": {"keyring": {"ada": "hush-hush-3", "bo": {"secret": "hush-hush-4", "role": "owner"}}},
    "search": {"url": "https://me:hush5@search.example"},
    "plugins": {"vault": {"enabled": False, "passphrase": "hush12", "database": "Host=db;Password=hush13"}},
    "storage": {"url": "host=db password=hush14"},
    "mcpServers": {
        "monkey": {
            "command": "npx",
            "args": ["-y", "server", "--api-key", "hush6", "--token=hush7", "postgres://me:hush8@db/x"],
            "env": {"DB_PASS": "hush", "OTHER": "hush-9-x", "NODE_ENV": "production"},
        },
        "far": {"url": "https://far.example/mcp?key=hush10", "headers": {"Authorization": "Bearer hush11"}},
    },
}


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("SYMBIOTE_HOME", str(tmp_path))
    for name in "OPENAI_API_KEY", "GROQ_API_KEY":
        monkeypatch.delenv(name, raising=False)
    return SettingsFile(Home(tmp_path), tmp_path / "symbiote.json", CATALOG)


def run(*words, input=None):
    return CliRunner().invoke(config, words, input=input, catch_exceptions=False).output.strip()


def saved(file):
    return json.loads(file.path.read_bytes())


def patch(file, value):
    return file.change(lambda shown: merged(shown, json.loads(json.dumps(value))))


def test_values_are_read_as_a_person_types_them(file):
    assert run("get", "budget.dailyUsd") == "10"
    for words in (
        ("name", "123"),
        ("budget.dailyUsd", "5"),
        ("memory.reflect", "off"),
        ("tools.grants.ana@example.org", '["read"]'),
        ("mcpServers.my.notes.command", "notes"),
        ("mcpServers.my.notes.args[0]", "1.10"),
        ("channels.telegram.groups", "-100,-200"),
    ):
        run("set", *words)
    run("unset", "channels.telegram.groups.0")
    run("unset", "voice.model")
    assert saved(file) == {
        "name": "123",
        "budget": {"dailyUsd": 5},
        "memory": {"reflect": False},
        "tools": {"grants": {"ana@example.org": ["read"]}},
        "mcpServers": {"my.notes": {"command": "notes", "args": ["1.10"]}},
        "channels": {"telegram": {"groups": ["-200"]}},
    }
    for words in ("get", "nmae"), ("unset", "nmae"), ("set", "nmae", "x"), ("set", "providers.3.type", "x"):
        with pytest.raises(Invalid, match=words[1][:4]):
            run(*words)
    with pytest.raises(Invalid, match=r"cron\.heartbeat"):
        run("set", "cron.heartbeat", "hourly, please")


def test_literal_secrets_are_masked_and_masks_change_nothing(file):
    file.path.write_text(json.dumps(LITERAL))
    shown, before = run("get"), file.path.read_bytes()
    assert "hush" not in shown and all(word in shown for word in ("npx", "server", "production", "owner"))
    patch(file, json.loads(shown))
    assert file.path.read_bytes() == before
    edited = json.loads(shown)
    edited["providers"] = [edited["providers"][1] | {"model": "other"}, edited["providers"][0]]
    edited["mcpServers"]["monkey"]["args"][:2] = ["server"]
    patch(file, edited)
    assert [each["apiKey"] for each in saved(file)["providers"]] == ["hush-two", "hush-one"]
    assert saved(file)["mcpServers"]["monkey"]["args"] == LITERAL["mcpServers"]["monkey"]["args"][1:]
    with pytest.raises(Invalid, match="not clear which secret"):
        patch(file, {"mcpServers": {"monkey": {"args": ["server", MASK, MASK]}}})
    with pytest.raises(Invalid, match=r"providers\[0\].apiKey"):
        patch(file, {"providers": [{"type": "xai", "apiKey": MASK}]})


def test_given_secrets_go_into_env_and_mean_the_same(file):
    file.path.write_text(json.dumps(LITERAL))
    meant = load(file.home).settings
    file.path.unlink()
    patch(file, LITERAL)
    assert "hush" not in file.path.read_text() and load(file.home).settings == meant
    assert {"OPENAI_API_KEY", "SLACK_BOT_TOKEN"} <= set(read_env(file.home.env))
    assert json.loads(run("get"))["mcpServers"]["far"]["headers"]["Authorization"].startswith("Bearer ${")


def test_a_key_is_replaced_and_clobbers_no_other(file, monkeypatch):
    run("set", "providers.0.type", "openai")
    run("set", "providers.1", '{"type": "openai", "apiKey": "second-key"}')
    for key in "first-key", "newer-key":
        run("set", "providers.0.apiKey", "-", input=f"{key}\n")
    assert read_env(file.home.env) == {"OPENAI_API_KEY": "newer-key", "OPENAI_2_API_KEY": "second-key"}
    monkeypatch.setenv("OPENAI_API_KEY", "from-the-shell")
    assert "overrides .env" in run("set", "providers.0.apiKey", "newest-key")
    assert [each.api_key for each in load(file.home).settings.chain] == ["newest-key", "second-key"]
    with pytest.raises(Invalid, match="process environment"):
        run("set", "env.OPENAI_API_KEY", "another-key")
    run("set", "env.FORGE_TOKEN", "-", input="a-long-token\n")
    run("set", "tools.secrets.FORGE_TOKEN.hosts", "forge.example")
    with pytest.raises(Invalid, match="FORGE_TOKEN is not set"):
        run("unset", "env.FORGE_TOKEN")


@given(st.text(min_size=1).filter(lambda text: "\0" not in text))
def test_any_secret_survives_env(value):
    text = with_variable(with_variable("# mine\nA='x'", "B", value), "C", "it's")
    assert parse_env(text.replace("\r", "\n"), None) == {"A": "x", "B": value, "C": "it's"}


def test_a_file_with_several_faults_is_repaired_one_by_one(file):
    file.path.write_text('{"nmae": "x", "webPort": "high", "budget": {"dailyUsd": -1}}')
    assert "cannot be used yet" in run("unset", "nmae")
    with pytest.raises(Invalid):
        run("set", "webPort", "higher")
    assert "dailyUsd" in run("set", "webPort", "3001")
    assert run("set", "budget.dailyUsd", "1") == "Set budget.dailyUsd."


def test_a_write_keeps_link_mode_order_and_what_others_wrote(file, tmp_path):
    real = tmp_path / "real.json"
    real.write_text('{"webPort": 1, "name": "A"}')
    real.chmod(0o640)
    file.path.symlink_to(real)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: file.change(file.setting(f"contacts.c{n}", "telegram:1")), range(6)))
    assert list(saved(file)) == ["webPort", "name", "contacts"] and len(saved(file)["contacts"]) == 6
    assert file.path.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    change = file.plan(file.setting("search.apiKey", "a-long-secret"))
    real.write_text('{"name": "By hand"}')
    with pytest.raises(Conflict):
        file.write(change)
    assert saved(file) == {"name": "By hand"} and not file.home.env.exists()


def test_a_wizard_keeps_what_was_changed_while_it_asked(file):
    before = {"name": "A", "provider": {"type": "groq"}, "contacts": {"ana": "telegram:1"}}
    file.path.write_text(json.dumps(before | {"name": "B", "contacts": {"bo": "telegram:2"}}))
    save_changes(file.home, before, {"name": "A", "contacts": {"ana": "telegram:1", "cy": "telegram:3"}})
    assert saved(file) == {"name": "B", "contacts": {"bo": "telegram:2", "cy": "telegram:3"}}


def test_servers_written_as_a_list_do_not_stop_the_start(file):
    file.path.write_text('{"mcpServers": [{"command": "${NOT_SET_ANYWHERE}"}]}')
    assert "should be an object" in load(file.home).settings.mcp_servers["mcpServers"].fault
