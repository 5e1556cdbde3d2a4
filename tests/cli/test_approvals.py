import json

from symbiote.testing import call


def test_a_held_call_is_shown_inertly_denied_widened_and_undone(daemon, model):
    agent = daemon.configure(tools={"ask": ["write"]}).start()

    def held(word):
        model.on(word, call("write", path=f"{word}.txt", content="a\x1b[2J\x9b\u202eb"), f"Done {word}.")
        agent.post(word, word)
        return json.loads(agent.run("approvals", "--json").stdout)["approvals"][0]["id"]

    first = held("first")
    shown = agent.run("approvals").stdout
    assert "first.txt" in shown and "\\u202e" in shown and not set(shown) & set("\x1b\x9b\u202e")
    assert agent.run("approvals", "deny", first).returncode == 0
    assert agent.run("approvals", "approve", held("second"), "--always").returncode == 0
    agent.wait_for("reply.queued", "second", "Done second")
    assert (agent.workspace / "second.txt").exists() and not (agent.workspace / "first.txt").exists()
    permit = agent.run("approvals", "permits").stdout.split()[0]
    assert agent.run("approvals", "undo", permit).returncode == 0
    assert agent.http.get("permits").json() == {"permits": []}
