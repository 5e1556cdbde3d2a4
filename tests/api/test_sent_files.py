"""send_file, through each door that reads the journal."""

import asyncio
import json
from urllib.parse import quote

from symbiote import Client
from symbiote.testing import HANG, call
from tests.disk import files_with
from tests.running import eventually

NAME, PAGE = "отчёт 表.html", "<script>alert('walrus7731')</script>"


def copies(agent):
    return [path for path in files_with(agent.workspace.parent / "state", "walrus7731") if path.parent.name == "blobs"]


def test_a_frozen_copy_for_the_chats_people_until_it_is_forgotten(daemon, model):
    agent = daemon.configure(tools={"grants": {"*": ["send_file"]}}).start()
    (agent.workspace / NAME).write_text(PAGE)
    model.on("#send", call("send_file", path=NAME), "NO_REPLY")
    first, second = (agent.post("#send", session).json() for session in ("one", "two"))
    assert (first["text"], first["outcome"]) == ("", "answered")
    (file,) = first["files"]
    assert (file["name"], file["mime"], file["size"]) == (NAME, "text/html", len(PAGE))
    assert agent.http.get("sessions/one/messages").json()["messages"][-1]["files"] == [file]

    (agent.workspace / NAME).write_text("changed")
    got = agent.http.get(url := agent.url + file["url"])
    assert got.text == PAGE and got.headers["Content-Type"] == "application/octet-stream"
    assert got.headers["Content-Disposition"] == f"attachment; filename*=UTF-8''{quote(NAME)}"
    assert "sandbox" in got.headers["Content-Security-Policy"]
    guest = agent.guest("ana")
    assert guest.get(url).status_code == 404 and agent.client(None).get(url).status_code == 401

    (agent.workspace / "big.bin").write_bytes(bytes(25 * 2**20 + 1))
    refusals = {"USER.md": "owner's alone", "../.env": "cannot reach", "big.bin": "limit", "none.txt": "none.txt"}
    for number, (path, cause) in enumerate(refusals.items()):
        model.on(f"#bad{number}", call("send_file", path=path), "No.")
        assert agent.post(f"#bad{number}", "anas", guest).json()["files"] == []
        assert cause in model.results()[-1]

    agent.http.delete("sessions/two")
    assert agent.http.get(agent.url + second["files"][0]["url"]).status_code == 404
    assert agent.http.get(url).text == PAGE and copies(agent)
    agent.say("/forget", "one")
    assert agent.http.get(url).status_code == 404 and not copies(agent)
    assert "отчёт" not in json.dumps(agent.http.get("sessions/one/timeline").json(), ensure_ascii=False)

    (agent.workspace / NAME).write_text(PAGE)
    assert agent.post("#send", "three").json()["files"] and copies(agent)
    agent.http.delete("sessions/three")
    assert not copies(agent)


def test_a_kill_the_sdk_front_ends_and_the_terminal(agent, model, tmp_path):
    (agent.workspace / NAME).write_text(PAGE)
    model.on("#cut", call("send_file", path=NAME), HANG)
    agent.post("#cut", wait=False)
    model.wait_for_requests(2)
    agent.kill()
    model.on("#cut", call("send_file", path=NAME), "Here.")
    agent.start()
    eventually(agent.transcript)
    assert [each["name"] for each in agent.wait_for("reply.queued")["files"]] == [NAME]

    model.on("#send", call("send_file", path=NAME), "Here.")

    async def through_the_sdk():
        async with Client(agent.url, agent.http.headers["Authorization"].removeprefix("Bearer ")) as client:
            return [(each.name, await each.read()) for each in (await client.run("#send", session="s:1")).files]

    assert asyncio.run(through_the_sdk()) == [(NAME, PAGE.encode())]

    talk, completions = [{"role": "user", "content": "#send"}], f"{agent.url}/v1/chat/completions"
    whole = agent.http.post(completions, json={"messages": talk}).json()
    said, (file,) = whole["choices"][0]["message"], whole["files"]
    assert f"<{agent.url}{file['url']}>" in said["content"] and agent.http.get(agent.url + file["url"]).text == PAGE
    streamed = agent.http.post(completions, json={"messages": [*talk, said, *talk], "stream": True}).text
    assert streamed.count(file["url"].rpartition("/")[0]) == 2  # The same session, in the text and in `files`.

    (folder := tmp_path / "saved").mkdir()
    (folder / NAME).write_text("mine")
    (agent.workspace / "..\\.rc").write_text("hidden")
    (given := tmp_path / "données.txt").write_text("numbers")
    model.on("#both", call("send_file", path=NAME), call("send_file", path="..\\.rc"), "Here.")
    ran = agent.run("chat", "#both", "--attach", str(given), "--save-to", str(folder))
    assert ran.stdout == "Here.\n" and f"[send_file] {NAME}" in ran.stderr
    saved = {path.name: path.read_text() for path in folder.iterdir()}
    assert saved == {NAME: "mine", "отчёт 表 (2).html": PAGE, "_.rc": "hidden"}
    assert [path.read_text() for path in agent.workspace.glob("inbox/*")] == ["numbers"]
