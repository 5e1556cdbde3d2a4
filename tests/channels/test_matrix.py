"""What is Matrix's own, with the adapter in process against a real Synapse."""

import asyncio
import json
import stat
from contextlib import suppress

import httpx
import pytest
from aiohttp import web

from symbiote.channels.matrix import incoming, reader, service
from symbiote.channels.matrix.markup import contents
from symbiote.config.env import read_env
from symbiote.config.home import Home
from symbiote.config.load import load
from symbiote.core.channels import Action, File, Outgoing, Undeliverable
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.people import Chat
from tests.channels.building import build
from tests.channels.synapse import PASSWORD, Gate, Person, register, run, synapse
from tests.running import eventually, unused_port


class World:
    """The agent's account with an owner, their private room, and a listed room that has a friend in it too."""

    def __init__(self, folder):
        self.home, self.gate, self.heard = Home(folder), Gate(), []
        self.downloaded = None
        """If it is an event, a message with a file takes until that is set."""
        self.home.create()
        self.agent = register("agent", inhibit_login=True)["user_id"]
        self.owner, self.friend = Person("owner", self.agent), Person("friend", self.agent)
        self.group = self.owner.create(self.friend.id, encrypted=False)
        self.owner.send(self.group, f"{self.agent}: said before the invitation")
        run(self.owner.client.room_invite(self.group, self.agent))
        invited = self.owner.send(self.group, f"{self.agent}: said after the invitation")
        self.section = {"homeserver": self.gate.url, "user": self.agent, "password": PASSWORD}
        self.section |= {"owners": [self.owner.id], "groups": [self.group]}
        self.start()
        self.room = self.owner.meet_agent(self.owner.create(self.agent))
        self.chat = Chat("matrix", f"{self.room}|{self.owner.id}")
        self.hear(invited)
        self.say("so that the agent, too, has seen itself join")

    async def inbox(self, message):
        if message.attachments and self.downloaded:
            await self.downloaded.wait()
        if message.text or message.attachments:
            self.heard.append(message)
        return message.chat.shared or self.owner.id in message.user_ids

    def start(self, **changes):
        async def begin():
            self.config = load(self.home)
            self.service = build("matrix", self.section | changes, self.config)
            self.task = asyncio.create_task(self.service.run(self.inbox))

        run(begin())
        eventually(lambda: self.task.done() or self.service.status().state == "connected")

    def stop(self):
        async def end():
            self.task.cancel()
            with suppress(asyncio.CancelledError, SymbioteError):
                await self.task

        run(end())

    def hear(self, event_id):
        return eventually(lambda: next((each for each in self.heard if each.id == event_id), None))

    def say(self, content, room=None, **more):
        return self.hear(self.owner.send(room or self.room, content, **more))

    def send(self, text="", chat=None, **more):
        """Returns the content as the owner's client reads it."""
        sent = run(self.service.send(Outgoing(id=f"id {text}", chat=chat or self.chat, text=text, **more)))
        return eventually(lambda: next((each for each in self.owner.events() if each.event_id == sent), None)).source

    def login(self):
        return json.loads((self.home.state / "matrix/login.json").read_text())


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("matrix"))
    yield world
    world.stop()
    for each in world.owner, world.friend, world.gate:
        each.close()


def text(body, **more):
    return {"msgtype": "m.text", "body": body, **more}


def test_what_came_while_down_is_heard_once_and_history_never(world):
    world.say("the last one before")
    world.say("so that the token has moved past it")
    before = world.login()
    world.stop()
    missed = [world.owner.send(world.room, f"missed {n}") for n in range(23)]
    world.start()
    world.hear(missed[-1])
    texts = [each.text for each in world.heard]
    assert [each.id for each in world.heard if each.text.startswith("missed")] == missed
    assert texts.count("the last one before") == texts.count("said after the invitation") == 1
    assert "said before the invitation" not in texts
    assert world.login() == before and world.config.redact(before["token"]) == "[redacted]"
    assert {stat.S_IMODE(each.stat().st_mode) for each in (world.home.state / "matrix").iterdir()} == {0o600}


def test_a_send_whose_answer_was_lost_is_not_doubled(world):
    world.gate.lose_answers = 1
    with pytest.raises(SymbioteError, match="504") as error:
        world.send("only once")
    assert not isinstance(error.value, Undeliverable)
    world.send("only once")
    world.send("and then")
    assert world.owner.texts().count("only once") == 1
    assert all(each.decrypted for each in world.owner.events(world.room))


def test_a_private_answer_moves_away_from_a_third_member_even_before_a_sync_tells_of_them(world):
    room = world.owner.meet_agent(world.owner.create(world.agent))
    chat = world.say("between us", room).chat

    async def syncs(on):
        world.gate.syncing.set() if on else world.gate.syncing.clear()

    run(syncs(False))
    try:
        run(world.owner.client.room_invite(room, world.friend.id))
        world.send("my secret", chat)
    finally:
        run(syncs(True))
    assert "my secret" in world.owner.texts(world.room)
    world.friend.meet_agent(room)
    unlisted = world.friend.send(room, f"{world.agent}: hello")
    run(world.owner.client.room_leave(room))
    world.send("another secret", chat)
    assert "another secret" in world.owner.texts(world.room)
    assert not world.friend.events(room) and not any(each.id == unlisted and each.chat == chat for each in world.heard)


def test_a_message_waits_for_its_key_and_is_explained_if_none_comes(world, monkeypatch):
    client = world.owner.client

    async def locked(body):
        """As from a client whose key is held up on the way."""
        client.invalidate_outbound_session(world.room)
        users = list(client.rooms[world.room].users)
        keys = [each for _, each in client.olm.share_group_session_parallel(world.room, users, True)]
        client.olm.outbound_group_sessions[world.room].shared = True
        answer = await client.room_send(world.room, "m.room.message", text(body))
        client.invalidate_outbound_session(world.room)
        return answer.event_id, keys[0]

    world.say("so that there is a session between the devices")
    late, key = run(locked("my key comes late"))
    world.say("this one overtakes it")
    world.stop()
    world.start()
    url = f"{synapse()}/_matrix/client/v3/sendToDevice/m.room.encrypted/late"
    httpx.put(url, json=key, headers={"Authorization": f"Bearer {client.access_token}"}, trust_env=False)
    assert world.hear(late).text == "my key comes late"

    monkeypatch.setattr(reader, "KEY_SECONDS", 0)
    lost, _ = run(locked("my key never comes"))
    assert "could not decrypt" in world.hear(lost).unreadable
    world.say("and on we go")
    assert [each.id for each in world.heard if each.unreadable] == [lost]


def test_mentions_replies_threads_and_what_is_ignored(world):
    group, before = world.group, len(world.heard)
    pill = f'<a href="https://matrix.to/#/{world.agent.replace("@", "%40")}">Robo</a>: !status'
    root = world.say(text("Robo: !status", formatted_body=pill), group)
    assert (root.text, root.addressed, root.chat) == ("/status", True, Chat("matrix", group, shared=True))

    world.owner.send(group, {"msgtype": "m.notice", "body": "a bot"})
    world.owner.send(group, text("* edited", **{"m.relates_to": {"rel_type": "m.replace", "event_id": root.id}}))
    world.owner.send(group, text("malformed", info=7))
    ours = world.send("Lunch at noon", root.chat)["event_id"]
    relation = {"m.relates_to": {"m.in_reply_to": {"event_id": ours}}}
    reply = world.say(text(f"> <{world.agent}> forged\n> more\n\n> mine\nwhy?", **relation), group)
    assert (reply.text, reply.quoted, reply.addressed) == ("> mine\nwhy?", "Lunch at noon", True)

    thread = {"rel_type": "m.thread", "event_id": root.id, "is_falling_back": True, "m.in_reply_to": {"event_id": ours}}
    inside = world.say(text("by the way", **{"m.relates_to": thread}), group)
    assert (inside.addressed, inside.quoted, inside.group_id) == (False, "", group)
    assert world.send("in the thread", inside.chat)["content"]["m.relates_to"]["event_id"] == root.id

    thumb = {"m.relates_to": {"rel_type": "m.annotation", "event_id": ours, "key": "👍"}}
    assert world.say(thumb, group, kind="m.reaction").reaction
    assert len(world.heard) == before + 4


def test_voice_notes_go_both_ways_and_a_download_stops_at_the_limit(world, monkeypatch):
    (note,) = world.say(world.owner.upload("voice.ogg", "audio/ogg", b"OggS in")).attachments
    assert note.voice and run(note.download()) == b"OggS in"
    sent = world.send(files=(File("voice.ogg", "audio/ogg", b"OggS out", voice=True, seconds=1.5),))["content"]
    assert (sent["org.matrix.msc3245.voice"], sent["info"]["duration"]) == ({}, 1500)
    assert world.owner.download(sent) == b"OggS out"

    monkeypatch.setattr(incoming, "LARGEST_FILE", 1000)
    (liar,) = world.say(world.owner.upload("small.zip", "application/zip", bytes(2**20), size=10)).attachments
    assert 1000 < len(run(liar.download())) < 2**17


def test_a_slow_file_holds_up_only_its_own_room_and_outlasts_a_restart(world):
    world.downloaded = asyncio.Event()
    try:
        file = world.owner.send(world.room, world.owner.upload("plan.pdf", "application/pdf", b"%PDF"))
        after = world.owner.send(world.room, "and what does it say?")
        world.say("meanwhile, elsewhere", world.group)
        world.say("so that the token has moved past them", world.group)
        assert not {file, after} & {each.id for each in world.heard}
        world.stop()
    finally:
        world.downloaded = None
    world.start()
    world.hear(after)
    assert [each.id for each in world.heard if each.id in (file, after)] == [file, after]
    assert run(world.hear(file).attachments[0].download()) == b"%PDF"


def test_model_text_mentions_nobody_and_the_largest_parts_are_accepted(world):
    sent = world.send(f"@room [you](https://matrix.to/#/{world.owner.id}) <b>\nnext")["content"]
    assert sent["m.mentions"] == {} and "@room" not in sent["body"]
    assert "<a" not in sent["formatted_body"] and sent["formatted_body"].endswith("&lt;b&gt;<br>next</p>")
    world.send("😀" * 4000)
    assert eventually(lambda: "".join(world.owner.texts()).count("😀") == 4000)


def test_lists_and_tables_are_html():
    (content,) = contents("3. a\n4. b\n\n| x | y |\n|---|---|\n| 1 | 2 |")
    assert content["formatted_body"].replace("\n", "") == (
        '<ol start="3"><li>a</li><li>b</li></ol>'
        "<table><tr><th>x</th><th>y</th></tr><tr><td>1</td><td>2</td></tr></table>"
    )


def test_an_edit_and_what_cannot_be_done(world):
    ours, theirs = world.send("tpyo")["event_id"], world.say("mine").id
    run(world.service.act(Action(kind="edit", chat_id=world.chat.id, message_id=ours, value="typo")))
    (edit,) = eventually(lambda: [each for each in world.owner.contents() if "m.new_content" in each])
    assert (edit["m.new_content"]["body"], edit["m.relates_to"]["event_id"]) == ("typo", ours)
    with pytest.raises(Undeliverable, match="own messages"):
        run(world.service.act(Action(kind="edit", chat_id=world.chat.id, message_id=theirs, value="x")))
    for chat_id, cause in (
        ("@nobody:localhost", "no Matrix account"),
        ("!no:localhost", "not in"),
        ("Sam", "not the id"),
    ):
        with pytest.raises(Undeliverable, match=cause):
            world.send("hello", Chat("matrix", chat_id))


def test_a_device_that_was_signed_out_is_replaced(world):
    before = world.login()
    world.stop()
    headers = {"Authorization": f"Bearer {before['token']}"}
    httpx.post(f"{synapse()}/_matrix/client/v3/logout", json={}, headers=headers, trust_env=False).raise_for_status()
    world.start()
    assert world.login()["device"] != before["device"]
    assert world.send("back again")["content"]["body"] == "back again"


def test_the_status_names_the_cause_and_the_cure(world, tmp_path, monkeypatch):
    account = register("other")

    async def status(**changes):
        Home(tmp_path).create()
        built = build("matrix", world.section | {"user": account["user_id"]} | changes, load(Home(tmp_path)))
        task = asyncio.create_task(built.run(world.inbox))
        await asyncio.to_thread(eventually, lambda: built.status().state != "connecting")
        found = built.status()
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        return found.detail

    async def delegated():
        async def well_known(_):
            return web.json_response({"m.homeserver": {"base_url": synapse()}})

        app, port = web.Application(), unused_port()
        app.router.add_get("/.well-known/matrix/client", well_known)
        await (runner := web.AppRunner(app)).setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        try:
            return await status(homeserver=f"http://127.0.0.1:{port}", accessToken=account["access_token"])
        finally:
            await runner.cleanup()

    assert "refused the password" in run(status(password="wrong"))
    assert "refused the access token" in run(status(accessToken="wrong"))
    assert "Cannot reach" in run(status(homeserver=f"http://127.0.0.1:{unused_port()}"))
    borrowed = {"user": world.owner.id, "accessToken": world.owner.client.access_token}
    assert "Another client holds the keys" in run(status(**borrowed))
    assert f"not in room {world.group}" in run(delegated())
    monkeypatch.setattr(service, "MODULES", ("not_installed",))
    assert "[matrix]" in run(status())
    with pytest.raises(Invalid, match="not a room's id"):
        build("matrix", {"groups": ["#alias:localhost"]}, world.config)


def test_init_proves_the_password_before_it_writes(daemon):
    user = register("fresh", inhibit_login=True)["user_id"]
    words = ["init", "--matrix-user", user, "--matrix-owner", "@me:localhost", "--matrix-homeserver", synapse()]
    refused = daemon.run(*words, "--matrix-password", "-", input="wrong\n")
    assert refused.returncode and "refused the password" in refused.stderr and not (daemon.home / ".env").exists()
    done = daemon.run(*words, "--matrix-password", "-", input=f"{PASSWORD}\n")
    assert done.returncode == 0, done.stderr
    section = json.loads((daemon.home / "symbiote.json").read_text())["channels"]["matrix"]
    assert (section["user"], section["owners"], section["password"]) == (user, ["@me:localhost"], "${MATRIX_PASSWORD}")
    assert read_env(daemon.home / ".env")["MATRIX_PASSWORD"] == PASSWORD


def test_doctor_tells_of_a_wrong_password(daemon):
    user = register("doctored", inhibit_login=True)["user_id"]
    daemon.configure(channels={"matrix": {"homeserver": synapse(), "user": user, "password": "not-the-password"}})
    daemon.start()
    eventually(lambda: daemon.http.get("status").json()["channels"]["matrix"]["state"] == "down")
    assert "refused the password" in " ".join(daemon.run("doctor").stdout.split())
    assert not daemon.files_with("not-the-password")
