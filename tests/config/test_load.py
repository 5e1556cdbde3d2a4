import shutil
from pathlib import Path

import pytest

from symbiote.config.env import ensure_token, read_env, write_env
from symbiote.config.home import Home
from symbiote.config.load import load
from symbiote.core.errors import Invalid

PROJECT = Path(__file__).parents[2]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.delenv("SYMBIOTE_TOKEN", raising=False)
    return Home(tmp_path)


@pytest.mark.parametrize("saved", [bytes, lambda clean: b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n")])
def test_the_example_files_start_a_daemon_also_as_notepad_saves_them(daemon, model, saved):
    settings = (PROJECT / "symbiote.example.json").read_text(encoding="utf-8").replace(": 3000", f": {daemon.port}")
    settings = settings.replace("http://127.0.0.1:8080/v1", model.provider()["baseUrl"])
    (daemon.home / "symbiote.json").write_bytes(saved(settings.encode()))
    (daemon.home / ".env").write_bytes(saved((PROJECT / ".env.example").read_bytes()))
    daemon.env["OLLAMA_HOST"] = model.provider("ollama")["baseUrl"]
    model.api_key, model.models["my-model"] = "replace-with-your-key", ["completion", "tools"]
    assert daemon.start().say("hi") == "Noted."
    assert model.requests[0].body["model"] == "my-model"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"webport": 1}', "webPort"),
        (b'{"webPort": 70000}', "webPort"),
        (b'{"timezone": "Berlin"}', "Europe/Berlin"),
        (b'{"name": "${NOT_SET_ANYWHERE}"}', "NOT_SET_ANYWHERE"),
        (b'{"name": "a", "name": "b"}', "twice"),
        (b'{\n"name": "a",,\n}', "line 2"),
        (b"[]", "object"),
        ("{}".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_wrong_file_is_named_with_the_cause(home, content, cause):
    home.settings.write_bytes(content)
    with pytest.raises(Invalid, match=cause) as raised:
        load(home)
    assert str(home.settings) in str(raised.value)


def test_a_wrong_env_line_is_named_but_not_shown(home):
    home.env.write_bytes(b"A=1\n\nB='unclosed-secret\n")
    with pytest.raises(Invalid, match="line 3") as raised:
        load(home)
    assert "unclosed-secret" not in str(raised.value)


def test_the_environment_wins_over_the_env_file(home, monkeypatch):
    home.env.write_bytes(b"SYMBIOTE_TOKEN=from-file\n")
    monkeypatch.setenv("SYMBIOTE_TOKEN", "from-process")
    assert load(home).token == "from-process"


def test_the_token_is_made_once_and_other_lines_are_kept(home):
    shutil.copy(PROJECT / ".env.example", home.env)
    write_env(home.env, "ODD", "it's #1 \\ $x")
    ensure_token(home)
    token = load(home).token
    ensure_token(home)
    assert read_env(home.env) == {
        "MODEL_API_KEY": "replace-with-your-key",
        "ODD": "it's #1 \\ $x",
        "SYMBIOTE_TOKEN": token,
    }


def test_a_phone_number_in_env_is_no_secret_since_its_chat_must_be_answered(home):
    home.env.write_text("MY_NUMBER=15550100123\nBANK_PASSWORD=84736251\nOTHER=hunter2hunter2\n", encoding="utf-8")
    assert load(home).redact("15550100123 84736251 hunter2hunter2") == "15550100123 [redacted] [redacted]"
