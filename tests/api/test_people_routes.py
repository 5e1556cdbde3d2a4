import json
from contextlib import ExitStack, suppress

import httpx

from symbiote.api.guard import GUESSES_A_MINUTE, GUEST_STREAMS
from tests.running import eventually


def test_pair_admits_links_and_revokes_at_once(agent):
    assert agent.run("pair", "admit", "discord:7", "--as", "sam").returncode == 0
    token = agent.run("pair", "token", "sam").stdout.strip()
    known, sam = json.loads(agent.run("pair", "--json").stdout), agent.client(token)
    assert known["guests"][0]["as"] == known["tokens"][0]["user"] == "sam" and not agent.files_with(token)
    assert {sam.get(path).status_code for path in ("people", "tokens")} == {403}
    with sam.stream("GET", "sessions/s/events") as stream:
        assert agent.run("pair", "revoke", known["tokens"][0]["id"]).returncode == 0
        with suppress(httpx.RemoteProtocolError, httpx.ReadError):
            stream.read()
    assert sam.get("sessions").status_code == 401
    assert agent.run("pair", "remove", "discord:7").returncode == 0
    assert [agent.run("pair", verb, "matrix:@a/b:example.org").stderr for verb in ("admit", "remove")] == ["", ""]
    assert "Guests: nobody" in agent.run("pair").stdout and "Traceback" not in agent.output.read_text("utf-8")


def test_nobody_takes_a_session_that_is_kept_for_another(agent):
    def default(client):
        return client.post("chat", json={"text": "/help"}).json()["sessionId"]

    assert len({default(agent.guest(name)) for name in ("a b", "a-b", "李", "王", "owner")}) == 5
    eve = agent.guest("eve")
    for taken in "main", "owner:main", "discord:1", "task:1", "main@sam":
        assert agent.post("/help", taken, eve).status_code == 403
    assert agent.post("/help", "whatsapp:1").status_code == 403
    assert default(agent.http) == "main"


def test_limits_stop_guesses_and_streams_but_not_a_valid_token(agent):
    nobody, guesser, sam = agent.client(""), agent.client("guess"), agent.guest("sam")
    last = [guesser.get("status") for _ in range(GUESSES_A_MINUTE * 2)]
    assert last[0].status_code == 401 and any(each.status_code == 429 and each.headers["Retry-After"] for each in last)
    assert nobody.get("status").status_code == 401 and agent.http.get("status").is_success

    def follow(stack):
        return stack.enter_context(sam.stream("GET", "sessions/s/events")).status_code

    with ExitStack() as stack:
        assert [follow(stack) for _ in range(GUEST_STREAMS + 1)] == [200] * GUEST_STREAMS + [429]
    with ExitStack() as stack:
        eventually(lambda: follow(stack) == 200)
