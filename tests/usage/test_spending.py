import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from symbiote.testing import Say
from tests.running import eventually
from tests.zones import night_zone


@pytest.fixture
def daemon(daemon):
    return daemon.configure(timezone=night_zone())


def test_spend_is_reported_alike_by_every_door(daemon, model):
    daemon.configure(providers=[model.provider(price={"input": 100, "output": 0})]).start()
    daemon.say("hello", "a")
    daemon.say("hello", "b")
    report = daemon.http.get("usage", params={"days": 2}).json()
    assert report["today"]["usd"] == pytest.approx(sum(seen.size // 4 for seen in model.requests) / 1e4)
    assert set(report["sessions"]) == {"a", "b"} and report["causes"] == {"chat": report["today"]}
    assert daemon.http.get("usage", params={"days": "0"}).status_code == 400
    assert "All chats today" in daemon.say("/usage", "a")
    assert "Tokens in" in daemon.run("usage").stdout
    assert json.loads(daemon.stop().run("usage", "--json", "--days", 2).stdout) == report


def test_the_cap_holds_side_by_side_and_a_kill_forgets_nothing(daemon, model):
    release = threading.Event()
    model.default = Say("Done.", hold=release)
    priced = model.provider(price={"input": 1, "output": 1000})
    daemon.configure(providers=[priced], budget={"dailyUsd": 2.5}, sessions={"maxReplyTokens": 1000}).start()
    with ThreadPoolExecutor(6) as pool:
        for n in range(6):
            pool.submit(daemon.post, "hello", f"s{n}")
        try:
            eventually(lambda: daemon.http.get("status").json()["queue"]["running"] == 6)
            model.wait_for_requests(2)
        finally:
            daemon.kill()
            release.set()
    today = json.loads(daemon.run("usage", "--json").stdout)["today"]
    assert today["requests"] == 2 and 2 < today["usd"] <= 2.5
    refused = daemon.start().post("hello", "later")
    assert refused.status_code == 429 and "budget.dailyUsd" in refused.text and len(model.requests) == 2


def test_an_answer_that_breaks_off_is_paid_for(daemon, model):
    daemon.configure(providers=[model.provider(price={"input": 1, "output": 0})]).start()
    steps = iter([Say("Half an", cut=True)])
    model.default = lambda seen: next(steps, "Whole.")
    daemon.say("hello")
    today = daemon.http.get("usage").json()["today"]
    assert today["requests"] == 2 and today["usd"] > sum(seen.size // 4 for seen in model.requests) / 1e6


@pytest.mark.parametrize(("name", "free"), [("qwen3", True), ("glm-4.6:cloud", False), ("gpt-oss:120b-cloud", False)])
def test_ollamas_cloud_models_are_not_free(daemon, model, name, free):
    model.models[name] = next(iter(model.models.values()))
    daemon.configure(providers=[model.provider("ollama", model=name, price=None)]).start().say("hello")
    assert (daemon.http.get("usage").json()["today"]["usd"] == 0) == free
