import time

from playwright.sync_api import expect

from symbiote.config.home import Home
from symbiote.config.load import load
from symbiote.core.models import Usage
from symbiote.usage.book import Book
from symbiote.usage.records import Spent

DAY = 86400


def spend_earlier(daemon, monkeypatch):
    """Each of the last 20 days but today gets some spend on two models."""
    book, now = Book(load(Home(daemon.home))), time.time()
    for back in range(20, 0, -1):
        at = now - back * DAY
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda at=at: at)
            for model, cause, usd in ("large-model", "chat", 1 + back % 4), ("<i>small</i>", "heartbeat", 0.5):
                names = {"id": f"{model}{back}", "model": model, "session": cause, "cause": cause}
                book.write(Spent(at=at, until=at, usage=Usage(90_000, 4000), usd=usd, **names))


def test_spend_is_drawn_against_the_cap_and_told_in_tables(console, daemon, monkeypatch):
    page = console.open(daemon.configure(budget={"dailyUsd": 5}, timezone="UTC").start(), "usage")
    expect(page.get_by_text("Nothing spent in these days")).to_be_visible()
    console.fits("usage-empty")
    spend_earlier(daemon, monkeypatch)
    page.reload()
    chart = page.get_by_role("img", name="The highest was $4.50")
    expect(chart).to_contain_text("Daily cap $5.00")
    expect(chart.locator(".piece")).to_have_count(40)
    console.fits("usage")
    for table, name, usd in (
        ("By model", "<i>small</i>", "$10.00"),
        ("By cause", "chat", "$50.00"),
        ("By session", "heartbeat", "$10.00"),
    ):
        expect(page.get_by_role("table", name=table).get_by_role("row", name=name)).to_contain_text(usd)

    console.tab_to(page.get_by_role("link", name="7 days")).press("Enter")
    expect(chart.locator(".piece")).to_have_count(12)
    console.tab_to(page.get_by_text("Show as a table")).press("Enter")
    rows = page.get_by_role("table", name="Spend by day").get_by_role("row")
    expect(rows).to_have_count(7)
    assert "large-model $2.00" in rows.nth(1).inner_text()
    page.get_by_role("table", name="By model").scroll_into_view_if_needed()
    console.check("usage-tables")
