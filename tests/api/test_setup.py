import json
import stat

from symbiote.testing import ModelServer

KEY = "sk-it's#a-key-$HOME-7q31"


def choice(model, type="openai-compatible", **more):
    entry = model.provider(type)
    return {"type": type, "model": entry["model"], "baseUrl": entry["baseUrl"], **more}


def test_a_key_is_tested_saved_and_never_shown(daemon, model):
    model.api_key = KEY
    daemon.configure(providers=[], name="Ada").start()
    settings = daemon.home / "symbiote.json"
    before, guest = settings.read_bytes(), daemon.guest("ana")
    assert daemon.http.get("me").json()["needsSetup"] and daemon.http.get("setup").json()["canChoose"]
    assert guest.get("setup").status_code == guest.post("setup", json=choice(model, apiKey=KEY)).status_code == 403
    for wrong, cause in (
        ({"apiKey": "sk-wrong-key-1234"}, "key"),
        ({"apiKey": "sk-wrong\nkey-1234"}, "Paste it again"),
        ({"apiKey": KEY, "model": ""}, "model"),
        ({"apiKey": KEY, "model": "${MODEL}"}, "as they are"),
        ({"apiKey": KEY, "baseUrl": "nonsense"}, "baseUrl"),
        ({"apiKey": KEY, "type": "opnai"}, "openai"),
    ):
        refused = daemon.http.post("setup", json=choice(model) | wrong)
        assert refused.status_code == 400 and cause in refused.text and "sk-" not in refused.text
    env = daemon.home / ".env"
    assert settings.read_bytes() == before and not (env.exists() and "sk-" in env.read_text("utf-8"))

    saved = daemon.http.post("setup", json=choice(model, apiKey=f" {KEY}\r\n"))
    assert saved.is_success and daemon.say(f"My key is {KEY}") == "Noted."
    assert daemon.http.post("setup", json=choice(model, apiKey=KEY)).status_code == 409
    assert daemon.kill().start().say("And after a restart?") == "Noted."
    shown = [saved.text, settings.read_text("utf-8"), *(daemon.http.get(path).text for path in ("setup", "status"))]
    assert "7q31" not in "".join(shown) and not daemon.files_with(KEY)
    assert stat.S_IMODE(env.stat().st_mode) == 0o600 and json.loads(settings.read_bytes())["name"] == "Ada"
    assert not daemon.http.get("me").json()["needsSetup"] and not daemon.http.get("setup").json()["canChoose"]


def test_a_new_key_wins_over_a_stale_one_in_the_environment(daemon, model):
    model.api_key = KEY
    daemon.env |= {"OPENAI_API_KEY": "sk-stale-key-0000", "OPENAI_BASE_URL": model.provider("openai")["baseUrl"]}
    daemon.configure(providers=[]).start()
    assert daemon.http.post("setup", json=choice(model, "openai", apiKey=KEY)).is_success
    assert daemon.stop().start().say("Hello") == "Noted."


def test_ollama_needs_neither_key_nor_model_name(daemon):
    daemon.configure(providers=[]).start()
    assert "No Ollama" in daemon.http.post("setup", json={"type": "ollama"}).json()["error"]
    with ModelServer() as ollama:
        assert daemon.http.post("setup", json={"type": "ollama", "baseUrl": ollama.url}).is_success
        assert daemon.say("Hello") == "Noted."
