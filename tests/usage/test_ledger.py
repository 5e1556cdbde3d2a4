import asyncio
import errno
import json
import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from symbiote.config.home import Home
from symbiote.config.load import load
from symbiote.core.errors import StorageError
from symbiote.core.models import ModelRequest, OverBudget, Tariff, Usage
from symbiote.usage.ledger import Ledger

PAID = Tariff(label="paid", type="openai", model="m", local=False, price=(1000, 1000))
FREE = Tariff(label="free", type="ollama", model="m", local=True)
REQUEST = ModelRequest(system="", messages=[], input_tokens=1000, max_tokens=1000, session_id="a")
HOUR = 3600


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    now = [datetime(2030, 6, 10, 12, tzinfo=UTC).timestamp()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


@pytest.fixture
def told():
    return []


@pytest.fixture
def start(tmp_path, told):
    def start(cap=10, zone="UTC"):
        home = Home(tmp_path)
        home.settings.write_text(json.dumps({"budget": {"dailyUsd": cap}, "timezone": zone}), encoding="utf-8")
        return Ledger(load(home), told.append)

    return start


async def spend(ledger, usd, tariff=PAID):
    (await ledger.hold(tariff, REQUEST)).settle(Usage(usd * 1000))


async def test_requests_under_way_count_and_a_refused_one_costs_nothing(start, told):
    ledger = start()
    holds = await asyncio.gather(*(ledger.hold(PAID, REQUEST) for _ in range(7)), return_exceptions=True)
    assert [isinstance(each, OverBudget) for each in holds] == [False] * 5 + [True] * 2
    assert "under way" in str(holds[-1]) and not told
    assert start().today().usd == 5
    for hold in holds[:5]:
        hold.settle(Usage())
    assert ledger.today().requests == start().today().requests == 0


async def test_each_warning_comes_once_a_day_across_restarts(start, told, clock):
    for day in 1, 2:
        await spend(start(), 8)
        await spend(start(), 1)
        for _ in range(2):
            with pytest.raises(OverBudget, match=r"\$9.00 of .* \$10.00.*00:00 UTC.*budget.dailyUsd"):
                await spend(start(), 1)
        assert ["80%" in text for text in told] == [True, False] * day
        clock[0] += 24 * HOUR


async def test_a_cap_of_nothing_leaves_free_models(start):
    ledger = start(cap=0)
    with pytest.raises(OverBudget, match="more than a whole day"):
        await spend(ledger, 1)
    await spend(ledger, 1, FREE)
    assert (ledger.today().usd, ledger.today().input_tokens) == (0, 1000)


@pytest.mark.parametrize("zones", [("UTC", "Pacific/Kiritimati"), ("Pacific/Kiritimati", "Pacific/Pago_Pago")])
async def test_another_zone_keeps_the_spend_until_the_day_is_over(start, clock, zones):
    clock[0] -= 3 * HOUR
    await spend(start(zone=zones[0]), 3)
    clock[0] += 0.5 * HOUR if zones[0] != "UTC" else 3 * HOUR
    ledger = start(zone=zones[1])
    assert ledger.today().usd == 3
    clock[0] += 24 * HOUR
    assert ledger.today().usd == 0


async def test_a_wrong_clock_forgets_nothing(start, clock):
    ledger = start()
    await spend(ledger, 3)
    for hours, usd in (-30, 3), (1030, 0), (-1000, 3):
        clock[0] += hours * HOUR
        assert ledger.today().usd == start().today().usd == usd


async def test_a_request_across_midnight_counts_once(start, clock):
    ledger = start()
    hold = await ledger.hold(PAID, REQUEST)
    clock[0] += 13 * HOUR
    hold.settle(Usage(1000, 500))
    assert ledger.today().usd == start().today().usd == 1.5
    assert [day.usd for day in (await ledger.report(2)).days] == [0, 1.5]


async def test_a_full_disk_keeps_the_count_and_stops_paid_requests(start, monkeypatch):
    def full(path, flags):
        raise OSError(errno.ENOSPC, "No space left on device")

    ledger = start()
    hold = await ledger.hold(PAID, REQUEST)
    with monkeypatch.context() as patch:
        patch.setattr("symbiote.journal.file._private", full)
        hold.settle(Usage(1000, 1000))
        await spend(ledger, 1, FREE)
        with pytest.raises(StorageError, match="No space"):
            await spend(ledger, 1)
        assert ledger.today().usd == (await ledger.report(1)).days[0].usd == 2 and ledger.problems()
    await spend(ledger, 1)
    assert start().today() == ledger.today() and ledger.today().usd == 3 and not ledger.problems()


@pytest.mark.parametrize(
    ("kind", "model", "usage", "usd"),
    [
        ("anthropic", "claude-haiku-4-5", Usage(1000, 1000, 100, 100), 0.005935),
        ("anthropic", "claude-haiku-4-5", Usage(1000, -1, 5000, 5000), 0.0001),
        ("openai-compatible", "gpt-4o", Usage(1000), 0.0025),
        ("openrouter", "some/model:free", Usage(1000), 0),
        ("openai", "unheard-of", Usage(1000, 1000), 0.09),
    ],
)
async def test_prices(start, kind, model, usage, usd):
    ledger = start()
    (await ledger.hold(Tariff(label=model, type=kind, model=model, local=False), REQUEST)).settle(usage)
    assert ledger.today().usd == pytest.approx(usd)
    assert bool(ledger.problems()) == bool((await ledger.report(1)).unpriced) == (model == "unheard-of")


async def test_a_shared_chat_sees_only_its_own_figures(start):
    ledger = start()
    await spend(ledger, 3)
    assert "$3.00" in ledger.describe("b", private=True) and "$3.00" in ledger.describe("a", private=False)
    assert ledger.describe("b", private=False).count("$") == ledger.describe("b", private=False).count("$0.00") == 1


async def test_guests_stay_within_their_share_in_flight_and_after_a_restart(start, told):
    ledger, request = start(), replace(REQUEST, for_guest=True)
    hold = await ledger.hold(PAID, request)
    with pytest.raises(OverBudget, match="under way"):
        await ledger.hold(PAID, request)
    hold.settle(Usage(1000))
    for each in ledger, start():
        with pytest.raises(OverBudget, match="budgetShare"):
            await each.hold(PAID, request)
    await spend(ledger, 2)
    assert not told
