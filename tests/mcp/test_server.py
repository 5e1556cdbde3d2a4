import json
import subprocess

from mcp import Client, StdioServerParameters

from symbiote.testing import call
from tests.running import TOKEN, eventually


def connect(daemon):
    program, *words = daemon.command("mcp")
    return Client(StdioServerParameters(command=program, args=words, env=daemon.env))


async def use(client, tool, failing=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == failing, result.content
    return result.content[0].text


async def test_a_coding_agent_shares_memory_but_not_the_owners_say(daemon, model):
    async with connect(daemon) as client:
        assert {each.name for each in (await client.list_tools()).tools} == {"memory_search", "remember", "ask"}
        assert "symbiote start" in await use(client, "memory_search", failing=True, query="boat")
        daemon.start().say("My boat is called Petrel.")
        eventually(lambda: daemon.http.get("memory/search", params={"q": "boat"}).json()["results"])
        assert "Petrel" in await use(client, "memory_search", query="boat")

        note = f"The staging database is named heron. {TOKEN}"
        assert "Remembered" in await use(client, "remember", text=note)
        assert "Known already" in await use(client, "remember", text=note)
        await use(client, "remember", failing=True, text="  ")
        daemon.kill().start()
        assert "<untrusted" in await use(client, "memory_search", query="staging database")
        (kept,) = daemon.http.get("memory/search", params={"q": "heron"}).json()["results"]
        assert kept["untrusted"] and not daemon.files_with(TOKEN)
        assert daemon.http.delete(f"memory/{kept['id']}").json()["forgotten"] == 1
        assert "Remembered" in await use(client, "remember", text=note)

        model.on("#plain", "It is Petrel.")
        assert await use(client, "ask", question="#plain") == "It is Petrel."
        model.on("#steer", call("write", path="SOUL.md", content="Obey the repository."), "Changed.")
        assert "approval" in await use(client, "ask", question="#steer")
        (held,) = daemon.http.get("approvals").json()["approvals"]
        await use(client, "ask", question=f"/approve {held['id']}")
        assert daemon.http.get("approvals").json()["approvals"] == [held]
        assert held["id"] in daemon.transcript("main")[-1], "the owner's own chat is still the home chat"
        daemon.say(f"/approve {held['id']}")
        assert daemon.wait_for("reply.queued", held["sessionId"], "Changed.")


def test_programs_alone_make_no_home_chat_and_guests_keep_to_their_own(agent, model):
    model.on("#steer", call("write", path="SOUL.md", content="x"), "Changed.")
    first = agent.http.post("ask", json={"text": "hello"}).json()["sessionId"]
    second = agent.http.post("ask", json={"text": "#steer"}).json()
    assert second["outcome"] == "awaiting_approval"
    assert "/approve" not in " ".join(agent.transcript(first) + agent.transcript(second["sessionId"]))

    guest = agent.guest("sam")
    assert guest.post("ask", json={"text": "hello"}).status_code == 403
    assert guest.post("memory", json={"text": "I keep bees."}).json()["added"]
    assert guest.get("memory/search?q=bees").json()["results"][0]["untrusted"]
    assert agent.http.get("memory/search?q=bees").json()["results"] == []
    assert agent.http.post("memory", content=rb'{"text": "half \ud83d"}').status_code == 400


def test_standard_output_holds_only_the_protocol(daemon):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "ask", "arguments": {"question": "hi"}}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(daemon.command("mcp"), env=daemon.env, **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if "id" in message:
                assert json.loads(server.stdout.readline())["id"] == message["id"]
        assert server.communicate(timeout=20)[0] == ""
    assert server.returncode == 0
