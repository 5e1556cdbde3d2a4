"""What execute_code saves on a task of ten pages. Run it with `python -m benchmarks.code_tokens`."""

import tempfile
from pathlib import Path

from symbiote.testing import ModelServer, Say, call
from symbiote.testing.stalls import fail_on_stall
from tests.running import RunningDaemon
from tests.website import website

PAGES = 10
CODE = """import re
for n in range({pages}):
    print(n, re.search(r"Price: (\\d+)", web_fetch(f"{url}/{{n}}"))[1])"""


def measure(steps: list[Say]) -> list[int]:
    """The size of each request of one turn."""
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        tools = {"allowPrivateHosts": ["127.0.0.1"], "trustedHosts": ["127.0.0.1"]}
        daemon = RunningDaemon(Path(folder)).configure(providers=[model.provider()], tools=tools)
        model.on("prices", *steps, "Done.")
        try:
            daemon.start().say(f"List the prices on the {PAGES} product pages.")
        finally:
            daemon.stop()
        fail_on_stall(daemon.home)
        assert all(str(7100 + n) in "".join(model.results()) for n in range(PAGES)), "a price is missing"
        return [request.size for request in model.requests]


def main() -> None:
    with website("127.0.0.1") as site:
        for n in range(PAGES):
            reviews = " ".join(f"Review {k} of kettle {n} says that it boils fast and pours well." for k in range(100))
            site.pages[f"/{n}"] = f"Price: {7100 + n}. {reviews}"
        fetches = [call("web_fetch", url=f"{site.url}/{n}") for n in range(PAGES)]
        program = call("execute_code", code=CODE.format(pages=PAGES, url=site.url))
        ways = {
            "one fetch a reply": fetches,
            "all fetches in one reply": [Say(calls=[each for fetch in fetches for each in fetch.calls])],
            "execute_code": [call("tool_search", query="execute_code"), program],
        }
        for name, steps in ways.items():
            sizes = measure(steps)
            print(f"{name}: {len(sizes)} requests, {sum(sizes):,} bytes, about {sum(sizes) // 4:,} tokens")


if __name__ == "__main__":
    main()
