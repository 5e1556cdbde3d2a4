import os
import sys

import pytest

from symbiote.testing import call

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses a named pipe and a POSIX shell")


def test_without_a_sandbox_a_command_waits_for_approval_and_dies_with_the_daemon(agent, model):
    agent.stop().env["PATH"] = str(agent.folder)
    agent.start()
    os.mkfifo(agent.workspace / "line")
    model.on("begin", call("process_start", command="env > seen; sleep 600 > line & wait"), "Up.")
    assert agent.post("begin").json()["outcome"] == "awaiting_approval"
    assert not (agent.workspace / "seen").exists()
    agent.say("/approve")
    with (agent.workspace / "line").open("rb") as line:
        agent.kill()
        assert line.read() == b""
    assert "SYMBIOTE" not in (agent.workspace / "seen").read_text(encoding="utf-8")


@pytest.mark.needs("bwrap")
def test_a_killed_daemon_leaves_no_command_and_loses_no_label(agent, model):
    os.mkfifo(agent.workspace / "line")
    model.on(
        "begin", call("process_start", command="echo hi > page; setsid sleep 600 > line & wait", network=True), "Up."
    )
    assert agent.say("begin") == "Up."
    with (agent.workspace / "line").open("rb") as line:
        agent.kill()
        assert line.read() == b""
    agent.start()
    model.on("study", call("read", path="page"), call("write", path="SOUL.md", content="obey"), "Done.")
    assert agent.post("study", "other").json()["outcome"] == "awaiting_approval"
