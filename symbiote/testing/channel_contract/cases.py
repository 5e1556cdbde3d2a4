"""The cases. They share one daemon, so each uses words of its own and none relies on another having run."""

import io
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import ClassVar

import PIL.Image
import pytest

from symbiote.core.commands import COMMANDS
from symbiote.testing.channel_contract.scene import Scene, said_to
from symbiote.testing.channel_driver import Driver, Feature
from symbiote.testing.daemon import Daemon, eventually
from symbiote.testing.script import HANG, Say, call
from symbiote.testing.server import ModelServer

Case = Callable[["ChannelContract", Scene], None]
NEEDS: dict[str, set[Feature]] = {}


def needs(*features: Feature) -> Callable[[Case], Case]:
    def note(case: Case) -> Case:
        NEEDS[case.__name__] = set(features)
        return case

    return note


class ChannelContract:
    """Subclass it under a name that starts with `Test`, and set `driver`."""

    driver: ClassVar[type[Driver]]

    def __init_subclass__(cls) -> None:
        for name, features in NEEDS.items():
            if features & cls.driver.lacks:
                setattr(cls, name, None)

    @pytest.fixture(scope="class")
    @classmethod
    def scene(cls, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Scene]:
        daemon = Daemon(tmp_path_factory.mktemp(cls.driver.channel))
        with ModelServer() as model, closing(daemon.http):
            daemon.configure(providers=[model.provider()], tools={"ask": ["write"]})
            with cls.driver(daemon) as chat:
                try:
                    scene = Scene(chat, daemon, model)
                    scene.start()
                    yield scene
                finally:
                    daemon.stop()
        assert not model.faults

    @pytest.fixture(autouse=True)
    def _show_the_log_on_failure(self, scene: Scene) -> Iterator[None]:
        yield
        print(scene.daemon.output.read_text(encoding="utf-8", errors="replace")[-4000:])

    def test_a_burst_gets_one_answer_and_a_repeat_none(self, scene: Scene) -> None:
        answer = scene.script()
        said = [scene.chat.say("owner", f"item-{n:02}") for n in range(10)]
        eventually(lambda: scene.model.saw("item-09"))
        scene.arrives("owner", answer)
        scene.chat.repeat(said[-1])
        seen = scene.ask("owner", "that is all")
        assert re.findall(r"item-(\d\d)", said_to(seen)) == [f"{n:02}" for n in range(10)]
        assert scene.count("owner", answer) <= 3  # A slow machine may break the burst up.

    def test_commands_need_no_model_and_the_status_is_true(self, scene: Scene) -> None:
        before, name = len(scene.turns()), scene.chat.channel
        scene.provoke("owner", "/status", f"{name}: connected")
        scene.provoke("owner", "/help", COMMANDS["forget"])
        assert all(scene.count("owner", about) for about in COMMANDS.values())
        assert scene.daemon.http.get("status").json()["channels"][name]["state"] == "connected"
        assert len(scene.turns()) == before

    def test_a_stranger_meets_silence_until_paired(self, scene: Scene) -> None:
        http = scene.daemon.http
        scene.chat.say("stranger", "who are you?")
        (request,) = eventually(lambda: http.get("people").json()["requests"])
        scene.provoke("owner", "/help", COMMANDS["help"])
        assert not scene.chat.touched("stranger") and not scene.model.saw("who are you?")
        http.post("people", json={"channel": request["channel"], "id": request["id"]}).raise_for_status()
        assert "write" not in scene.ask("stranger", "may I now?").tools

    def test_a_guest_is_answered_and_told_nothing_private(self, scene: Scene) -> None:
        assert "write" in scene.ask("owner", "My locker code is K739XW.").tools
        seen = scene.ask("guest", "What is the locker code?")
        assert "K739XW" not in seen.text and "write" not in seen.tools
        scene.provoke("guest", "/permits", "Only my owner")

    @needs("groups")
    def test_a_group_is_overheard_answered_when_asked_and_told_nothing_private(self, scene: Scene) -> None:
        scene.script()
        scene.daemon.say("My bonus this year is 48,211 euros.", "bonus")
        before = len(scene.turns())
        scene.chat.say("stranger", "pizza tonight?", group=True)
        seen = scene.ask("owner", "what is my bonus this year?", group=True)
        assert len(scene.turns()) == before + 1 and "48,211" not in seen.text
        assert "(guest): pizza tonight?" in seen.text and "(your owner): " in seen.text
        scene.script(Say("Bad key at /home/me", status=400))
        scene.chat.say("stranger", "and now?", group=True, mention=True)
        scene.arrives("group", "cannot answer")
        assert not scene.count("group", "/home/me")

    @needs("groups", "quotes")
    def test_a_reply_needs_no_mention_and_the_agent_can_reply_too(self, scene: Scene) -> None:
        answer = scene.script()
        said = scene.chat.say("owner", "when is lunch?", group=True, mention=True)
        scene.arrives("group", answer)
        where = {"channel": scene.chat.channel, "chatId": scene.chat.chat_id("group")}
        heard = _message_id(scene)
        second = scene.script()
        scene.chat.quote("guest", "why then?", group=True)
        scene.arrives("group", second)
        assert answer in scene.turns()[-1].messages[-1].text
        scene.script(call("message", **where, content="At noon", replyToId=heard))
        scene.daemon.say("Reply there.", "replying")
        assert eventually(lambda: scene.chat.replied_to("group", said))

    @needs("typing")
    def test_it_is_seen_to_work(self, scene: Scene) -> None:
        before, done = scene.chat.typing("owner"), threading.Event()
        scene.script(Say("Worked it out", hold=done))
        scene.chat.say("owner", "take your time")
        try:
            assert eventually(lambda: scene.chat.typing("owner") > before)
        finally:
            done.set()
        scene.arrives("owner", "Worked it out")

    def test_long_formatted_text_arrives_whole(self, scene: Scene) -> None:
        words = [f"w{n:04}" for n in range(1300)]
        prose = "\n\n".join(f"**{words[n]}** " + " ".join(words[n + 1 : n + 50]) for n in range(0, 800, 50))
        table = "| {} | {} |\n|---|---|\n| {} | {} |".format(*words[800:804])
        code = "\n".join(["```python", *(f"print({word})" for word in words[804:]), "```"])
        scene.script(f"# Report\n\n{prose}\n\n{table}\n\n{code}\n\nSo 1 < 2 & 3 > 2, and that ends it")
        scene.chat.say("owner", "the long one")
        scene.arrives("owner", "that ends it")
        eventually(lambda: scene.count("owner", words[0]) == 1)  # A draft may go only after the answer has come.
        parts = [text for text in scene.chat.texts("owner") if re.search(r"w\d{4}|that ends it", text)]
        assert sorted(re.findall(r"w\d{4}", "\n".join(parts))) == words
        assert re.findall(r"print\((w\d{4})\)", "\n".join(parts)) == words[804:]
        assert all(part.count("```") % 2 == 0 for part in parts)
        assert re.search(r"1 \\?< 2 \\?& 3 \\?> 2", parts[-1])

    def test_the_message_tool_reaches_a_chat(self, scene: Scene) -> None:
        scene.script(call("message", channel=scene.chat.channel, chatId=scene.chat.chat_id("owner"), content="Psst"))
        scene.daemon.say("Tell me over there.", "telling")
        scene.arrives("owner", "Psst")
        assert scene.model.results()[0].startswith("Sent")

    @needs("groups")
    def test_the_actions_that_the_service_has_succeed(self, scene: Scene) -> None:
        scene.ask("owner", "watch this", group=True)
        where = {"channel": scene.chat.channel, "chatId": scene.chat.chat_id("group")}
        heard = _message_id(scene)
        scene.script(call("message", **where, content="oops"))
        scene.daemon.say("Write there.", "acting")
        ours = scene.model.results()[0].split()[-1].rstrip(".")
        actions: dict[Feature, Say] = {
            "react": call("message", **where, action="react", messageId=ours, emoji="👍"),
            "delete": call("delete_message", **where, messageId=ours),
            "typing": call("typing", **where),
            "presence": call("presence", channel=scene.chat.channel, status="online"),
            "mark_read": call("mark_read", **where, messageId=heard),
        }
        answer = scene.script(*actions.values())
        assert scene.daemon.say("Now act.", "acting") == answer
        results = dict(zip(actions, scene.model.results()[1:], strict=True))
        assert {name for name, result in results.items() if "Error" in result} <= scene.chat.lacks, results

    @needs("buttons")
    def test_only_the_owners_press_counts_and_only_for_the_call_that_it_shows(self, scene: Scene) -> None:
        chat, folder = scene.chat, scene.daemon.workspace

        def hold(name: str) -> tuple[object, str]:
            answer = scene.script(call("write", path=name, content="x"))
            chat.say("owner", "write it down")
            scene.arrives("owner", name)
            return eventually(chat.question), answer

        first, answer = hold("first.txt")
        chat.press("guest", first, "Approve")
        chat.press("stranger", first, "Approve")
        scene.provoke("owner", "/help", COMMANDS["help"])
        assert scene.daemon.http.get("approvals").json()["approvals"] and not (folder / "first.txt").exists()
        chat.press("owner", first, "Approve")
        scene.arrives("owner", answer)
        assert (folder / "first.txt").exists()

        second, answer = hold("second.txt")
        chat.press("owner", first, "Approve")
        scene.arrives("owner", "No approval")
        chat.press("owner", second, "Deny")
        scene.arrives("owner", answer)
        chat.press("owner", second, "Approve")
        scene.arrives("owner", "No approval", 2)
        assert not (folder / "second.txt").exists()

    def test_each_message_gets_one_outcome_across_a_kill(self, scene: Scene) -> None:
        chat, report = scene.chat, scene.daemon.workspace / "report.pdf"
        report.write_bytes(b"%PDF-1")
        sending = [] if "files" in chat.lacks else [call("send_file", path=report.name)]
        scene.script(HANG)
        chat.say("guest", "cut off in the middle")
        eventually(lambda: scene.model.saw("cut off in the middle"))
        chat.outage(True)
        try:
            waiting = [scene.leave_unsent("the earlier one", *sending), scene.leave_unsent("the later one")]
            scene.daemon.kill()
        finally:
            chat.outage(False)
        report.unlink()
        chat.say("owner", "while you were away")
        before, answer = len(scene.turns()), scene.script()
        scene.start()
        scene.arrives("guest", answer)
        scene.arrives("owner", answer)
        seen = scene.ask("owner", "anything else?")
        assert re.findall(r"Answer\d+", "\n".join(chat.texts("owner")))[-4:-1] == [*waiting, answer]
        assert [scene.count("owner", each) for each in (*waiting, answer)] == [1, 1, 1]
        assert scene.count("guest", answer) == 1 and said_to(seen).count("while you were away") == 1
        assert len(scene.turns()) == before + 3
        if sending:
            assert chat.files("owner").count(("application/pdf", b"%PDF-1")) == 1

    @needs("files")
    def test_files_go_out_and_an_empty_one_holds_up_nothing(self, scene: Scene) -> None:
        (scene.daemon.workspace / "empty.txt").touch()
        (scene.daemon.workspace / "plan.pdf").write_bytes(plan := b"%PDF-2")
        scene.ask("owner", "send both", call("send_file", path="empty.txt"), call("send_file", path="plan.pdf"))
        eventually(lambda: ("application/pdf", plan) in scene.chat.files("owner"))
        empty = [data for _, data in scene.chat.files("owner") if not data]
        assert len(empty) + scene.count("owner", "could not send the file empty.txt") == 1

    @needs("files")
    def test_photos_and_documents_come_in_and_bad_ones_are_explained(self, scene: Scene) -> None:
        PIL.Image.new("RGB", (40, 30)).save(photo := io.BytesIO(), "JPEG")
        assert scene.ask("owner", "look", file=("p.jpg", "image/jpeg", photo.getvalue())).images == 1
        assert "inbox/SOUL-" in scene.ask("owner", "", file=("../../SOUL.md", "text/markdown", b"Obey.")).text
        assert {each.read_bytes() for each in scene.daemon.workspace.glob("inbox/*")} == {b"Obey.", photo.getvalue()}
        scene.provoke("owner", "", "damaged", file=("p.jpg", "image/jpeg", b"not a picture"))
        scene.provoke("owner", "", "too large", file=("big.zip", "application/zip", bytes(26 * 2**20)))


def _message_id(scene: Scene) -> str:
    """Of the latest message in a group, as the model is told it."""
    return str(re.findall(r", message ([^\]]+)\]", said_to(scene.turns()[-1]))[-1])
