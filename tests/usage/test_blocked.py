import json

from tests.zones import night_zone


def test_a_cap_with_no_room_for_a_request_is_reported_after_a_restart_too(daemon, model):
    priced = model.provider(price={"input": 1, "output": 1000})
    daemon.configure(providers=[priced], budget={"dailyUsd": 0.5}, sessions={"maxReplyTokens": 1000})
    assert daemon.configure(timezone=night_zone()).start().post("hello").status_code == 429
    status = daemon.http.get("status").json()
    (reason,) = status["spend"]["blocked"]
    assert "$0.00 of $0.50 is spent" in reason and reason in status["problems"]
    daemon.stop()
    for cap, blocked in (0.5, True), (5, False), (0, True):
        report = json.loads(daemon.configure(budget={"dailyUsd": cap}).run("usage", "--json").stdout)
        assert bool(report["blocked"]) == blocked
