"""How long the console takes to open a session of 50 messages, and one of 5,000. Run with `python -m`."""

import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.history import sentences, write_session
from symbiote.testing import ModelServer
from symbiote.testing.stalls import fail_on_stall
from tests.running import TOKEN, RunningDaemon

SIZES, ROUNDS = (50, 5000), 9


def open_once(browser, daemon, session_id, last_answer):
    """From an empty browser cache until the last answer shows."""
    with browser.new_context() as context:
        page = context.new_page()
        began = time.perf_counter()
        page.goto(f"{daemon.url}/?token={TOKEN}#/chat/{session_id}")
        page.wait_for_function("text => document.body.textContent.includes(text)", arg=last_answer)
        return time.perf_counter() - began


def main():
    texts, times = sentences(1), {size: [] for size in SIZES}
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model, sync_playwright() as playwright:
        daemon = RunningDaemon(Path(folder)).configure(providers=[model.provider()])
        # Each is opened once, so none is in the daemon's memory.
        last = {
            (size, n): write_session(daemon.state, f"s{size}-{n}", size // 2, texts)[-1].text
            for n in range(ROUNDS)
            for size in SIZES
        }
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        try:
            daemon.start()
            for (size, n), answer in last.items():
                times[size].append(open_once(browser, daemon, f"s{size}-{n}", answer))
        finally:
            daemon.stop()
        fail_on_stall(daemon.home)
    short, long = (median(times[size]) * 1000 for size in SIZES)
    print(f"50 messages: {short:.0f} ms; 5,000 messages: {long:.0f} ms; ratio {long / short:.2f} (goal: at most 2)")


if __name__ == "__main__":
    main()
