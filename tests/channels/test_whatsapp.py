"""The adapter with its real child process, against the stand-in."""

import asyncio
import io
from contextlib import asynccontextmanager

import pytest
from neonize.proto import Neonize_pb2 as proto
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message
from PIL import Image

from symbiote.channels.whatsapp import ids
from symbiote.channels.whatsapp.child import cure
from symbiote.config.home import Home
from symbiote.config.load import load
from symbiote.core.channels import Action, File, Outgoing, Undeliverable
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.people import Chat
from symbiote.testing.whatsapp import GROUP, LID, NUMBER, WhatsAppStandIn
from tests.channels.building import build
from tests.running import eventually

OWNER = "15550100"


class Bench:
    def __init__(self, folder):
        self.home = Home(folder / "home")
        self.home.create()
        self.phone = WhatsAppStandIn(folder / "service")
        self.heard = asyncio.Queue()
        self.stuck = False

    async def inbox(self, message):
        self.heard.put_nowait(message)
        if self.stuck:
            await asyncio.Event().wait()
        return OWNER in message.user_ids

    @asynccontextmanager
    async def running(self, owners=("+1 (555) 0100",)):
        service = build("whatsapp", self.phone.section(owners=list(owners), groups=[GROUP]), load(self.home))
        self.task = asyncio.create_task(service.run(self.inbox))
        try:
            await until(lambda: service.status().state == "connected")
            yield service
        finally:
            self.task.cancel()
            await asyncio.gather(self.task, return_exceptions=True)

    def say(self, *words, **more):
        self.phone.emit(self.phone.message(*words, **more))

    async def next(self):
        return await asyncio.wait_for(self.heard.get(), 20)

    def spool(self):
        return list((self.home.state / "whatsapp" / "spool").iterdir())


def until(check):
    return asyncio.to_thread(eventually, check)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


async def test_what_a_separate_number_hears(bench):
    phone = bench.phone
    phone.know(OWNER, "900100")
    async with bench.running():
        old, synced = phone.message(OWNER, "old"), phone.message(OWNER, "synced")
        old.Info.Timestamp -= 3_600_000
        synced.SourceWebMsg.key.ID = "1"
        phone.emit(old)
        phone.emit(synced)
        for chat in "status@broadcast", "1@newsletter", "2@g.us":
            bench.say(OWNER, "elsewhere", chat=chat)
        bench.say("15550177", "stranger")
        bench.say("900100@lid", "by LID")
        assert (await bench.next()).text == "stranger"
        heard = await bench.next()
        assert (heard.chat.id, heard.user_ids) == (OWNER, (OWNER, "900100@lid"))
        await until(lambda: phone.calls("900100@lid"))
        assert not phone.calls("15550177")

        photo = phone.file("", "image/png", b"\0png", "look")
        photo.imageMessage.contextInfo.participant = f"{LID}@lid"
        photo.imageMessage.contextInfo.quotedMessage.conversation = "earlier"
        bench.say(OWNER, Message(ephemeralMessage={"message": photo}), chat=GROUP)
        heard = await bench.next()
        assert (heard.text, heard.quoted, heard.addressed) == ("look", "earlier", True)
        assert await heard.attachments[0].download() == b"\0png"
        bench.say(OWNER, Message(extendedTextMessage={"text": "I am vegan", "contextInfo": {"isForwarded": True}}))
        heard = await bench.next()
        assert (heard.text, heard.quoted) == ("[forwarded a message]", "I am vegan")
        bench.say(OWNER, Message(reactionMessage={"text": "👍", "key": {"ID": "A"}}), chat=GROUP)
        heard = await bench.next()
        assert heard.reaction and not heard.addressed
        await until(lambda: not bench.spool())


async def test_the_owners_own_number(bench):
    phone = bench.phone
    async with bench.running(owners=()) as service:
        assert NUMBER in service.roster.owners
        sent = await service.send(Outgoing(id="1", chat=Chat("whatsapp", NUMBER), text="hello"))
    assert phone.texts() == ["*Symbiote:* hello"]
    echo = phone.message(NUMBER, "known by its id")
    echo.Info.ID = sent
    phone.emit(echo)
    bench.say(NUMBER, "*Symbiote:* known by its label")
    bench.say(OWNER, "Symbiote, from a friend")
    bench.say(NUMBER, "Symbiote, to a friend", chat=OWNER)
    bench.say(OWNER, "Symbiotes are odd", chat=GROUP)
    bench.say(OWNER, "symbiote, hi", chat=GROUP)
    bench.say(f"{LID}@lid", "note")
    async with bench.running(owners=[NUMBER]):
        assert (await bench.next()).text == "symbiote, hi"
        assert (await bench.next()).chat.id == NUMBER
    assert [call.name for call in phone.calls()] == ["SendMessage"]


async def test_a_killed_child_loses_nothing(bench):
    bench.stuck = True
    async with bench.running() as service:
        bench.say(OWNER, "keep me")
        await until(bench.phone.delivered)
        first = await bench.next()
        service._child._process.kill()
        with pytest.raises(SymbioteError, match="process ended"):
            await bench.task
    bench.stuck = False
    async with bench.running():
        assert await bench.next() == first
        await until(lambda: not bench.spool())


async def test_sends_and_actions(bench):
    phone, picture = bench.phone, io.BytesIO()
    Image.new("RGB", (8, 8)).save(picture, "PNG")
    files = (
        File("a.png", "image/png", picture.getvalue()),
        File("a.ogg", "audio/ogg", b"OggS", voice=True),
        File("a.mp4", "video/mp4", b"film"),
        File("a.pdf", "application/pdf", b"%PDF"),
    )
    reply = Outgoing(id="1", chat=Chat("whatsapp", OWNER), text="word " * 1000, files=files)
    phone.fail_sends(after=1)
    async with bench.running() as service:
        with pytest.raises(SymbioteError, match="not connected"):
            await service.send(reply)
    phone.fail_sends(None)
    async with bench.running() as service:
        sent = await service.send(reply)
        assert " ".join(phone.texts()).split() == ["word"] * 1000
        assert phone.files() == [(file.mime, file.data) for file in files]
        assert phone.sent()[3].audioMessage.PTT
        for kind in "react", "edit", "delete":
            await service.act(Action(kind=kind, chat_id="+1 555 0100", message_id=sent, value="👍"))
        kinds = [each.ListFields()[0][0].name for each in phone.sent()[-3:]]
        assert kinds == ["reactionMessage", "editedMessage", "protocolMessage"]
        await service.working(reply.chat, "turn", "")
        assert phone.calls(OWNER)[-1].name == "SendChatPresence"
        with pytest.raises(Undeliverable, match="own recent"):
            await service.act(Action(kind="delete", chat_id=OWNER, message_id="theirs"))
        phone.emit(proto.TemporaryBan(Expire=7200))
        await until(lambda: "banned" in service.status().detail)


@pytest.mark.parametrize(
    ("event", "words"), [(proto.ClientOutdated(), "upgrade"), (proto.LoggedOut(), "login whatsapp")]
)
async def test_a_refusal_names_the_cure(bench, event, words):
    async with bench.running():
        bench.phone.emit(event)
        with pytest.raises(SymbioteError, match=words):
            await bench.task


def test_missing_libraries_name_the_cure():
    assert "needs libmagic" in cure(ImportError("failed to find libmagic.  Check your installation"))
    assert "[whatsapp]" in cure(ImportError("No module named 'neonize'"))


@pytest.mark.parametrize("typed", ["+44 (0)20 7946-0000", "0044 20.7946.0000", "\u202a+442079460000\u202c"])
def test_numbers_match_however_typed(typed):
    assert ids.person(typed) == "442079460000"


@pytest.mark.parametrize("typed", ["020 7946 0000", "me", ""])
def test_a_number_needs_its_country_code(typed):
    with pytest.raises(Invalid, match="country code"):
        ids.person(typed)
