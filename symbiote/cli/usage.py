"""`symbiote usage`."""

import json
from typing import Any

import click

from symbiote.cli.client import Client
from symbiote.cli.options import json_option
from symbiote.cli.terminal import show
from symbiote.config.home import Home
from symbiote.daemon.instance import running
from symbiote.usage.wording import DEFAULT_DAYS, MOST_DAYS, dollars, no_price

COLUMNS = {"requests": "Requests", "inputTokens": "Tokens in", "cachedTokens": "Cached", "outputTokens": "Tokens out"}
MOST_ROWS = 10


@click.command()
@click.option(
    "--days", type=click.IntRange(1, MOST_DAYS), default=DEFAULT_DAYS, show_default=True, help="Days to cover."
)
@json_option
def usage(days: int, as_json: bool) -> None:
    """Show tokens and dollars by day, model, session and cause."""
    report = _fetch(Home.default(), days)
    if as_json:
        show(json.dumps(report, indent=2))
        return
    show(f"Today: {dollars(report['today']['usd'])} of the daily cap of {dollars(report['cap'])}.")
    for reason in report["blocked"]:
        show(reason)
    if not report["models"]:
        show(f"No model requests since {report['days'][0]['day']}.")
        return
    _table("Day", [(day["day"], day) for day in report["days"] if day["requests"]])
    for title, key in ("Model", "models"), ("Cause", "causes"), ("Session", "sessions"):
        rows = sorted(report[key].items(), key=lambda row: (row[1]["usd"], row[1]["inputTokens"]), reverse=True)
        _table(title, rows[:MOST_ROWS])
        if len(rows) > MOST_ROWS:
            show(f"and {len(rows) - MOST_ROWS} more, which --json lists")
    for label in report["unpriced"]:
        show(f"\n{no_price(label)}")


def _fetch(home: Home, days: int) -> Any:
    instance = running(home)
    if instance and instance.url:
        return Client(home).get("usage", days=days)
    import asyncio

    from symbiote.api.camel import dumps
    from symbiote.cli.offline import catch_up
    from symbiote.config.load import load
    from symbiote.usage.ledger import Ledger

    catch_up(config := load(home))
    return json.loads(dumps(asyncio.run(Ledger(config, show).report(days))))


def _table(title: str, rows: list[tuple[str, Any]]) -> None:
    lines = [[title, "Cost", *COLUMNS.values()]]
    lines += [[name or "(none)", dollars(row["usd"]), *(f"{row[key]:,}" for key in COLUMNS)] for name, row in rows]
    width = max(len(line[0]) for line in lines)
    show("")
    for name, *cells in lines:
        show(name.ljust(width) + "".join(f" {cell:>11}" for cell in cells))
