import asyncio
import os
import re

import pytest

from symbiote.tools.processes import MAX_BACKGROUND

pytestmark = pytest.mark.needs("bwrap")


async def started(use, command, **options):
    return re.search(r"processId (\w+)", (await use("exec", command=command, background=True, **options)).text)[1]


async def test_failure_and_timeout_keep_the_output(use):
    result = await use("exec", command="echo é; echo bad >&2; exit 3")
    assert result.failed and result.text == "é\nbad\n[exit code 3]"
    result = await use("exec", command="sleep 60", timeout=0.1)
    assert result.failed and "timed out" in result.text
    assert "null byte" in (await use("exec", command="a\0b")).text


async def test_a_terminal_is_given_when_asked(use):
    command = "test -t 0 && test -t 1 && stty size > /dev/tty"
    assert (await use("exec", command=command, pty=True)).text == "40 120\n[exit code 0]"
    assert (await use("exec", command=command)).failed


async def test_a_flood_keeps_its_start_and_end(use):
    text = (await use("exec", command="echo first; yes | head -c 20000000; echo last")).text
    assert text.startswith("first") and text.endswith("last\n[exit code 0]") and len(text) < 2_000_200


async def test_cancelling_kills_a_child_that_left_the_group(use):
    os.mkfifo(use.root / "line")
    task = asyncio.create_task(use("exec", command="setsid sleep 600 > line & wait"))
    with await asyncio.to_thread(open, use.root / "line", "rb") as line:
        task.cancel()
        assert await asyncio.to_thread(line.read) == b""


async def test_a_background_process_belongs_to_its_session(use):
    done, waiting = await started(use, "echo once"), await started(use, "sleep 600")
    assert (await use("process_poll", processId=done, timeout=30)).text == "once\n[exit code 0]"
    assert "once" not in (await use("process_poll", processId=done)).text
    assert (await use("process_kill", session="other", processId=waiting)).failed
    assert waiting not in (await use("process_list", session="other")).text
    await use.processes.stop("other")
    assert f"{waiting} [running]" in (await use("process_list")).text
    await use.processes.stop("main")
    assert f"{waiting} [killed]" in (await use("process_list")).text


async def test_background_processes_are_capped(use):
    results = await asyncio.gather(*(use("process_start", command="sleep 600") for _ in range(MAX_BACKGROUND + 1)))
    assert sum(result.failed for result in results) == 1
