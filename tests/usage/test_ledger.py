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
from symbiote.core.messages import AssistantMessage, Image, Reasoning, ToolCall, UserMessage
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


async def test_a_request_waits_for_those_under_way_and_a_refused_one_costs_nothing(start, told):
    ledger = start()
    holds = [await ledger.hold(PAID, REQUEST) for _ in range(5)]
    sixth = asyncio.create_task(ledger.hold(PAID, REQUEST))
    await asyncio.sleep(0)
    assert start().today().usd == 10 and not sixth.done() and not told
    holds.pop().settle(Usage())
    for hold in *holds, await sixth:
        hold.settle(Usage())
    assert ledger.today().requests == start().today().requests == 0


@pytest.mark.parametrize(
    ("message", "tokens"),
    [
        (UserMessage("QUJD" * 5000), 20_000),
        (UserMessage("𓀀" * 5000), 20_000),
        (UserMessage("ﷺ" * 1000), 33_000),
        (UserMessage("", (Image("a", "image/png"),) * 5), 20_000),
        (AssistantMessage("", (ToolCall("write", "7" * 10_000),), Reasoning("m", "7" * 10_000)), 20_000),
    ],
    ids=["base64", "four bytes", "ligature", "pictures", "calls and thinking"],
)
async def test_a_kill_leaves_booked_the_most_that_any_prompt_can_cost(start, message, tokens):
    await start(cap=100).hold(PAID, replace(REQUEST, messages=[message], max_tokens=0))
    assert start().today().usd >= tokens / 1000


async def test_the_reservation_covers_cache_writes_and_the_price_of_a_long_prompt(start):
    claude = Tariff(label="claude", type="anthropic", model="claude-sonnet-4-5", local=False)
    hold = await start().hold(claude, replace(REQUEST, messages=[UserMessage("7" * 250_000)]))
    reserved = start().today().usd
    hold.settle(Usage(250_000, 1000, 0, 250_000))
    assert reserved >= start().today().usd > 250_000 * 6 / 1e6


async def test_what_the_model_has_counted_stands_in_for_the_bytes_even_after_a_restart(start):
    tariff = replace(PAID, price=(10, 0))
    chat = [UserMessage("word " * 40_000), AssistantMessage("word " * 40_000)]
    ledger = start(cap=4.5)
    (await ledger.hold(tariff, replace(REQUEST, messages=tuple(chat)))).settle(Usage(80_000))
    chat.append(UserMessage("And then?"))
    (await ledger.hold(tariff, replace(REQUEST, messages=tuple(chat)))).settle(Usage(80_010))
    reloaded = [*map(replace, chat), UserMessage("Go on.")]
    (await start(cap=4.5).hold(tariff, replace(REQUEST, messages=reloaded))).settle(Usage())
    chat[1] = AssistantMessage("QUJD7" * 40_000)
    with pytest.raises(OverBudget):
        await ledger.hold(tariff, replace(REQUEST, messages=tuple(chat)))


async def test_a_request_with_no_count_is_booked_at_its_bound(start):
    ledger = start()
    hold = await ledger.hold(PAID, replace(REQUEST, messages=[UserMessage("7" * 4000)]))
    hold.settle_unreported(Usage(1000, 10), 500)
    assert ledger.today().usd >= 4.5 and ledger.today().input_tokens == 1000


@pytest.mark.parametrize(
    ("price", "stated", "usd"), [(None, 0.01, 0.01), (None, 0, 0), (None, float("nan"), 0.015), ((1, 1), 0.01, 0.001)]
)
async def test_a_stated_cost_is_booked_unless_the_settings_give_a_price(start, price, stated, usd):
    ledger, tariff = start(), Tariff(label="auto", type="openrouter", model="unheard-of", local=False, price=price)
    (await ledger.hold(tariff, REQUEST)).settle(Usage(1000, usd=stated))
    assert ledger.today().usd == start().today().usd == usd and bool(ledger.problems()) == (usd == 0.015)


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
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    ledger = start()
    hold = await ledger.hold(PAID, REQUEST)
    with monkeypatch.context() as patch:
        patch.setattr("symbiote.storage.files.jsonl.append", full)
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
    second = asyncio.create_task(ledger.hold(PAID, request))
    await asyncio.sleep(0)
    assert not second.done()
    hold.settle(Usage(1000))
    with pytest.raises(OverBudget, match="budgetShare"):
        await second
    for each in ledger, start():
        with pytest.raises(OverBudget, match="budgetShare"):
            await each.hold(PAID, request)
    await spend(ledger, 2)
    assert not told
