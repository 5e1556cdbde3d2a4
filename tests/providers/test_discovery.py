import pytest

from symbiote.config.settings import ProviderSettings
from symbiote.core.errors import Invalid
from symbiote.core.models import ProviderError
from symbiote.providers.discover import KEY_VARIABLES, check, discover, ollama_url
from symbiote.providers.table import make_provider
from tests.running import unused_port


@pytest.mark.parametrize(
    ("entry", "cure"),
    [
        ({"type": "olama"}, '"ollama"'),
        ({"type": "ollama"}, '"model"'),
        ({"type": "openai-compatible", "model": "m"}, '"baseUrl"'),
        ({"type": "groq"}, "GROQ_API_KEY"),
        ({"type": "groq", "apiKey": "abc…"}, "Paste it again"),
    ],
)
def test_a_wrong_entry_names_its_cure(entry, cure):
    with pytest.raises(Invalid, match=cure):
        make_provider(ProviderSettings.model_validate(entry), {})


def test_a_plugin_adds_a_type(tmp_path, monkeypatch):
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n", encoding="utf-8")
    (info / "entry_points.txt").write_text("[symbiote.providers]\nacme = acme_row:ROW\n", encoding="utf-8")
    source = "from symbiote.providers.table import *\nROW = Row('acme', COMPATIBLE, 'http://localhost', 'KEY', 'one')"
    (tmp_path / "acme_row.py").write_text(source, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    assert make_provider(ProviderSettings(type="acme"), {"KEY": "k"}).label == "acme/one"


@pytest.mark.parametrize(("kind", "variable"), KEY_VARIABLES.items())
async def test_a_key_in_the_environment_is_found_and_checked(model, kind, variable):
    model.api_key = "the-right-key"
    [entry] = await discover({variable: model.api_key})
    assert entry.type == kind
    entry = entry.model_copy(update={"base_url": model.provider(kind)["baseUrl"]})
    await check(entry, {variable: model.api_key})
    with pytest.raises(ProviderError, match="key was refused"):
        await check(entry, {variable: "another"})


async def test_ollama_offers_its_most_able_model(model):
    env = {"OLLAMA_HOST": model.url}
    model.models = {"vectors": ["embedding"], "plain": ["completion"], "able": ["completion", "tools"]}
    for expected in ("able", "plain"):
        assert [entry.model for entry in await discover(env)] == [expected]
        del model.models[expected]
    assert await discover(env) == []
    assert await discover({"OLLAMA_HOST": f"127.0.0.1:{unused_port()}"}) == []


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8000", "http://127.0.0.1:8000"),
        ("[::]:9", "http://[::1]:9"),
        ("https://models.example/ollama/", "https://models.example:443/ollama"),
    ],
)
def test_ollama_host_in_its_usual_forms(host, url):
    assert ollama_url({"OLLAMA_HOST": host}) == url
