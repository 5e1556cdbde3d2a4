import re

import pytest

from symbiote.testing import call


def test_file_tools_and_the_pair(agent, model):
    model.on(
        "tidy",
        call("write", path="notes/list.txt", content="tea\r\nmilk\r\n"),
        call("edit", path="notes/list.txt", oldText="tea\nmilk", newText="tea\nlimes"),
        call("tool_call", name="read", arguments={"path": "notes/list.txt"}),
        call("tool_search", query="background output"),
        call("read", path="../symbiote.json"),
        "Tidied.",
    )
    assert agent.say("tidy") == "Tidied."
    assert (agent.workspace / "notes/list.txt").read_bytes() == b"tea\r\nlimes\r\n"
    _, _, text, found, refused = model.results()
    assert "tea\nlimes" in text and "processId" in found and "cannot reach" in refused


@pytest.mark.needs("bwrap")
def test_shell_tools(agent, model):
    model.on(
        "begin", call("exec", command="echo $((6*7))", pty=True), call("process_start", command="sleep 600"), "Up."
    )
    assert agent.say("begin") == "Up."
    assert "42" in model.results()[0]
    name = re.search(r"processId (\w+)", model.results()[1])[1]
    poll, kill = call("process_poll", processId=name, timeout=0), call("process_kill", processId=name)
    model.on("finish", poll, kill, call("process_list"), "Down.")
    assert agent.say("finish") == "Down."
    polled, killed, listed = model.results()[-3:]
    assert "[running]" in polled and "[killed]" in killed and f"{name} [killed]" in listed
