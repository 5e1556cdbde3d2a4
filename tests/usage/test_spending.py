import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from symbiote.testing import Say
from tests.running import eventually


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
        posts = [pool.submit(daemon.post, "hello", f"s{n}") for n in range(6)]
        try:
            eventually(lambda: sum(post.done() for post in posts) == 4, 10)
            refused = [post.result() for post in posts if post.done()]
            assert len(model.wait_for_requests(2)) == 2
        finally:
            daemon.kill()
            release.set()
    assert all(each.status_code == 429 and "budget.dailyUsd" in each.text for each in refused)
    today = json.loads(daemon.run("usage", "--json").stdout)["today"]
    assert today["requests"] == 2 and today["usd"] > 0
