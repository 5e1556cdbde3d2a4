"""What is said of spend. `symbiote usage` imports this, so it stays free of the ledger."""

DEFAULT_DAYS = 30
MOST_DAYS = 366
HIGH_PRICE = (15.0, 75.0)
"""US dollars per million input and output tokens, for a remote model that nobody has priced."""


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.1 and round(usd, 2) != usd else f"${usd:,.2f}"


def no_price(label: str) -> str:
    return (
        f"No price is known for {label}, so it is counted at ${HIGH_PRICE[0]:g} per million input tokens and "
        f'${HIGH_PRICE[1]:g} per million output tokens. Add "price": {{"input": …, "output": …}} to its entry in '
        "the settings."
    )
