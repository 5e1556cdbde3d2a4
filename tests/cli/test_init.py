import json
import sys

import pytest

from symbiote.config.env import read_env
from symbiote.config.home import PERSONA_FILES
from symbiote.providers.table import ROWS
from tests.cli.terminal import terminal
from tests.running import TOKEN

KEY = "sk-the-right-key-41c7"


@pytest.fixture
def fresh(daemon, model):
    (daemon.home / "symbiote.json").unlink()
    model.api_key = KEY
    return daemon


def flags(model, *more):
    entry = model.provider()
    return "init", "--provider", entry["type"], "--model", entry["model"], "--base-url", entry["baseUrl"], *more


def test_flags_write_a_home_that_starts(fresh, model):
    refused = fresh.run(*flags(model, "--api-key", "sk-a-wrong-key"))
    assert refused.returncode == 1 and "Nothing was written" in refused.stderr
    assert [path.name for path in fresh.home.iterdir()] == ["workspace"]
    done = fresh.run(*flags(model, "--api-key", "-", "--port", fresh.port), input=f"{KEY}\r\n")
    assert done.returncode == 0, done.stderr
    assert KEY not in (fresh.home / "symbiote.json").read_text(encoding="utf-8")
    assert sys.platform == "win32" or (fresh.home / ".env").stat().st_mode & 0o777 == 0o600
    assert all((fresh.workspace / name).exists() for name in PERSONA_FILES)
    assert fresh.start().say("hi") == "Noted."


def test_nothing_is_overwritten_unasked(daemon, model):
    path, words = daemon.home / "symbiote.json", flags(model, "--no-check", "--name", "Zoë")
    before = path.read_bytes()
    assert "--force" in daemon.run(*words).stderr
    assert "--provider" in daemon.run("init").stderr
    with terminal(daemon, "init") as screen:
        screen.answer("Replace its provider?", "")
        assert screen.process.wait(20) == 1
    assert path.read_bytes() == before
    assert daemon.run(*words, "--force").returncode == 0
    after = json.loads(path.read_bytes())
    assert (after["name"], after["webPort"]) == ("Zoë", daemon.port)
    assert not model.requests


def test_the_wizard_asks_again_until_the_key_works(fresh, model):
    with terminal(fresh, "init") as screen:
        screen.answer("name [Symbiote]:", "Ada")
        screen.answer("[local]:", "openai-compatible")
        for key in "sk-a-wrong-key", KEY:
            screen.answer("Address", model.provider()["baseUrl"])
            screen.answer("Model:", "scripted")
            screen.answer("for none):", key)
            if key != KEY:
                screen.answer("Try again?", "")
        assert KEY not in screen.expect("Next: symbiote start")
    assert json.loads((fresh.home / "symbiote.json").read_bytes())["name"] == "Ada"
    assert read_env(fresh.home / ".env")["MODEL_API_KEY"] == KEY


def test_start_at_a_terminal_takes_a_key_and_prints_the_link(fresh, model):
    fresh.configure(providers=[]).env["OPENAI_BASE_URL"] = model.provider()["baseUrl"]
    model.models[ROWS["openai"].model] = ["completion", "tools"]
    with terminal(fresh, "start") as screen:
        for key in "sk-a-wrong-key", KEY:
            screen.answer("later):", "key")
            screen.answer("Provider (", "openai")
            screen.answer("(not shown):", key)
        screen.expect(f"{fresh.url}/?token={TOKEN}")
        assert fresh.say("hi") == "Noted."
    assert read_env(fresh.home / ".env") == {"OPENAI_API_KEY": KEY}


def test_start_at_a_terminal_offers_to_go_local(fresh):
    fresh.configure(providers=[]).env["PATH"] = str(fresh.folder)
    with terminal(fresh, "start") as screen:
        screen.answer("later):", "local")
        assert "Ollama is not installed" in screen.expect("ollama.com/install")


def test_beside_a_running_daemon_it_says_so(daemon, model):
    words = flags(model, "--no-check", "--force")
    assert "already running" not in daemon.run(*words).stdout
    daemon.start()
    said = daemon.run(*words).stdout
    assert f"already running (process {daemon.process.pid})" in said and said.endswith("Next: symbiote status\n")
    said = daemon.run("init", "--provider", "local", "--force").stdout
    assert said.endswith("Next: symbiote stop, then symbiote start --local\n")
