import io
from functools import partial

import PIL.Image

from symbiote.testing import ModelServer, Say
from tests.tools.canned import canned, result_of


def picture():
    PIL.Image.new("RGB", (3000, 20), "red").save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def refuse_pictures(seen):
    return Say("This model does not support image input.", status=400) if seen.images else "Noted."


def test_a_file_or_a_url_goes_to_the_first_model_that_sees(daemon, model):
    with ModelServer() as seeing, canned() as site:
        model.default, seeing.default, site.body = refuse_pictures, "A red line.", picture()
        providers = [model.provider(), seeing.provider("anthropic")]
        daemon.configure(providers=providers, tools={"allowPrivateHosts": ["127.0.0.1"]}).start()
        look = partial(result_of, daemon, model, "image")
        (daemon.workspace / "my thé.png").write_bytes(picture())
        assert look(image="my thé.png", prompt="Which colour?") == "A red line."
        fetched = look(image=f"{site.url}/line")
        assert "A red line." in fetched and "untrusted" in fetched
        asked, described = seeing.requests
        assert asked.images == described.images == 1 and not asked.tools and not seeing.faults
        assert "Which colour?" in asked.text and "Describe" in described.text


def test_what_cannot_be_looked_at(agent, model):
    look, model.default = partial(result_of, agent, model, "image"), refuse_pictures
    (agent.workspace / "whole.png").write_bytes(picture())
    (agent.workspace / "cut.png").write_bytes(picture()[:60])
    with canned() as site:
        for source, expected in {
            "whole.png": "No model can see",
            "cut.png": "damaged",
            "missing.png": "missing.png",
            "../symbiote.json": "cannot reach",
            (agent.workspace / "whole.png").as_uri(): "http",
            site.url: "allowPrivateHosts",
        }.items():
            assert expected in look(image=source)
        assert not site.asked
