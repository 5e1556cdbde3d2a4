import re
import threading

from symbiote.testing import HANG, Say, call
from tests.website import website


def child_of(agent, session="main"):
    return agent.wait_for("child.started", session)["sessionId"]


def test_the_chat_goes_on_and_the_result_comes_back_once_after_a_kill(agent, model):
    model.on("#parent", call("spawn", task="#child"), "Started.")
    model.on("#child", HANG)
    model.on("reports", "It found 4217.")
    assert agent.say("#parent") == "Started." and agent.say("meanwhile") == "Noted."
    agent.wait_for("context.attached", child_of(agent))
    agent.kill()
    model.on("#child", "The count is 4217.")
    agent.start().wait_for("reply.delivered", child_of(agent))
    agent.wait_for("reply.queued", containing="It found")
    assert agent.transcript() == ["Started.", "Noted.", "It found 4217."] and "The count is" in model.requests[-1].text
    assert agent.transcript(role="user") == ["#parent", "meanwhile"]


def test_a_result_waits_its_turn(agent, model):
    finish = threading.Event()
    model.on("#parent", call("spawn", task="#child"), Say("Still talking.", hold=finish))
    agent.post("#parent", wait=False)
    agent.wait_for("reply.delivered", child_of(agent))
    finish.set()
    agent.wait_for("reply.queued", containing="Noted.")
    assert agent.transcript() == ["Still talking.", "Noted."]


def test_list_steer_check_and_kill_within_the_cap(daemon, model):
    model.on("#child", HANG)
    model.on("#turn", "Turned.")
    model.on("#parent", *[call("spawn", task="#child")] * 3, call("subagent_status"), "Started.")
    daemon.configure(sessions={"maxSubagents": 2}).start().say("#parent")
    results = [each.text for each in next(seen for seen in reversed(model.requests) if "#parent" in seen.text).messages]
    first, second = re.findall(r"sub:\w+", results[-1])
    assert "the most" in results[-3]
    steps = (
        call("subagent_status", sessionId=second, action="kill"),
        call("subagent_status", sessionId=first, action="steer", message="#turn"),
    )
    model.on("#manage", *steps, "Done.")
    daemon.say("#manage")
    assert daemon.wait_for("turn.ended", second)["reason"] == "stopped"
    daemon.wait_for("inbound.accepted", containing="Turned.")
    model.on("#check", call("subagent_status", sessionId=first), "Checked.")
    daemon.say("#check")
    assert "Result: Turned." in daemon.wait_for("tool.finished", containing="Result")["text"]


def test_three_levels_and_stop_ends_the_whole_tree(agent, model):
    model.on("#deeper", call("spawn", task="#deeper"), HANG)
    agent.post("#deeper", wait=False)
    tree = ["main"]
    for _ in range(3):
        tree.append(child_of(agent, tree[-1]))
    assert "3 deep" in agent.wait_for("tool.finished", tree[-1])["text"]
    agent.say("/stop")
    assert [agent.wait_for("turn.ended", each)["reason"] for each in tree] == ["stopped"] * 4
    assert agent.say("hello") == "Noted." and agent.transcript() == ["Stopped.", "Noted."]


def test_the_taint_goes_down_with_the_task_and_the_owner_is_asked(daemon, model):
    with website("127.0.0.2") as site:
        model.on("#parent", call("web_fetch", url=site.url), call("spawn", task=f"#child {site.url}/?leak"), "Started.")
        model.on("#child", call("web_fetch", url=f"{site.url}/?leak"))
        daemon.configure(tools={"allowPrivateHosts": ["127.0.0.2"]}).start().say("#parent")
        assert child_of(daemon) in daemon.wait_for("reply.queued", containing="May I")["text"] and len(site.asked) == 1


def test_max_iterations_is_a_hard_limit(agent, model):
    model.on("#parent", call("spawn", task="#child", maxIterations=2), "Started.")
    model.on("#child", *(call("write", path=f"{n}", content="") for n in range(9)))
    agent.say("#parent")
    assert "write ×2" in agent.wait_for("inbound.accepted", containing="ran out")["message"]["text"]
