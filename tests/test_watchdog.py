import signal
import subprocess
import sys

import pytest

from symbiote.testing.stalls import stalls

PROGRAM = """
import asyncio, re, sys, time
from pathlib import Path
from symbiote.config.home import Home
from symbiote.core.redact import Redactor
from symbiote.daemon.logs import start_logging
from symbiote.daemon.watchdog import watch_loop

def spin(private="a local value"):
    until = time.process_time() + 0.7
    while time.process_time() < until:
        pass

def hold_the_gil():
    size, spent = 18, 0
    while spent < 0.45:
        size, began = size + 1, time.process_time()
        re.match("(a+)+b", "a" * size)
        spent = time.process_time() - began

def block():
    while not stalls(home.root):
        time.sleep(0.05)

async def main():
    with watch_loop():
        {}
        await asyncio.sleep(0.2)

from symbiote.testing.stalls import stalls
(home := Home(Path(sys.argv[1]))).create()
start_logging(home, Redactor(), to_stderr=False)
asyncio.run(main())
"""


def start(home, line):
    command = [sys.executable, "-c", PROGRAM.format(line), home]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@pytest.mark.parametrize("name", ["spin", "block", "hold_the_gil"])
def test_a_stall_is_logged_once_with_its_stack(tmp_path, name):
    with start(tmp_path, f"{name}()") as process:
        assert process.wait() == 0
    [stall] = stalls(tmp_path)
    assert f"in {name}" in stall and "a local value" not in stall


def test_a_thread_that_holds_the_gil_stalls_the_loop(tmp_path):
    with start(tmp_path, "await asyncio.to_thread(hold_the_gil)") as process:
        assert process.wait() == 0
    assert stalls(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_a_stopped_process_has_not_stalled(tmp_path):
    with start(tmp_path, "print(flush=True); await asyncio.to_thread(sys.stdin.read)") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.send_signal(signal.SIGCONT)
        process.stdin.close()
        assert process.wait() == 0
    assert not stalls(tmp_path)
