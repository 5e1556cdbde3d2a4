"""What WhatsApp refuses, withholds or sends twice."""

import subprocess

import pytest
from neonize.aioze.client import NewAClient
from neonize.proto import Neonize_pb2 as proto
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message

from symbiote.core.channels import Outgoing, Undeliverable
from symbiote.core.errors import SymbioteError
from symbiote.core.people import Chat
from symbiote.testing.whatsapp import GROUP
from tests.channels.test_whatsapp import OWNER, Bench
from tests.channels.whatsapp_driver import PLACES, WhatsAppDriver
from tests.running import eventually


def test_a_passkey_request_ends_the_login_with_its_cause(daemon):
    assert hasattr(NewAClient, "_NewAClient__onLoginStatus"), "neonize has moved the method that Client replaces"
    with WhatsAppDriver(daemon, linked=False) as driver:
        daemon.start()
        command = daemon.command("login", "whatsapp")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, env=daemon.env, encoding="utf-8", **pipes) as login:
            assert any("scan this" in line for line in login.stdout)
            driver.service.link_step("passkey-request")
            assert "passkey" in login.communicate()[1] and login.returncode
        assert "passkey" in daemon.http.get("status").json()["channels"]["whatsapp"]["detail"]
        assert not driver.link()["qr"]


async def test_after_error_463_no_chat_is_started_even_after_a_restart(tmp_path):
    bench, cold, other = Bench(tmp_path), "15550101", "15550102"

    def send(chat):
        return service.send(Outgoing(id=str(len(bench.phone.calls())), chat=Chat("whatsapp", chat), text="hello"))

    for chat, code in (cold, 463), ("15550103", 479), ("15550104", 500):
        bench.phone.refuse(chat, code)
    async with bench.running() as service:
        await send(OWNER)
        for chat, lasting in ("15550104", False), ("15550103", True), (cold, True):
            with pytest.raises(SymbioteError) as failure:
                await send(chat)
            assert isinstance(failure.value, Undeliverable) == lasting
    async with bench.running() as service:
        assert service.status().impaired and "463" in service.status().detail
        for chat in cold, other:
            with pytest.raises(Undeliverable, match="463"):
                await send(chat)
        assert len(bench.phone.calls(cold)) == 1 and not bench.phone.calls(other)
        bench.say(other, "I write first")
        await bench.next()
        for chat in OWNER, other, GROUP:
            await send(chat)


def test_copies_view_once_and_a_refused_chat_through_the_daemon(daemon, model):
    second = "15550101"
    model.on("film", "One film.")
    with WhatsAppDriver(daemon, owners=(OWNER, second)) as driver:
        phone = driver.service
        daemon.start()
        film, context = (
            phone.file("", "video/mp4", b"sharper"),
            {"messageAssociation": {"associationType": "HD_VIDEO_DUAL_UPLOAD"}},
        )
        phone.emit(phone.message(OWNER, Message(associatedChildMessage={"message": film}, messageContextInfo=context)))
        phone.emit(phone.message(OWNER, phone.file("", "video/mp4", b"plain", "a film")))
        film.videoMessage.contextInfo.pairedMediaType = film.videoMessage.contextInfo.HD_VIDEO_CHILD
        phone.emit(phone.message(OWNER, film))
        eventually(lambda: driver.texts("owner"), 40)

        once = Message(viewOnceMessageV2={"message": phone.file("", "video/mp4", b"secret")})
        phone.emit(phone.message(OWNER, once, chat=GROUP))
        for sender in PLACES["stranger"], OWNER:
            event = phone.message(sender, once)
            phone.emit(proto.UndecryptableMessage(Info=event.Info, IsUnavailable=True))
            phone.emit(event)
        eventually(lambda: phone.delivered() and any("view-once" in text for text in driver.texts("owner")))

        phone.refuse(second, 463)
        phone.emit(phone.message(second, "/help"))
        eventually(lambda: "463" in driver.texts("owner")[-1])
        answer, explanation, notice = (text for text in driver.texts("owner") if "stranger" not in text)
        assert answer == "One film." and "view-once" in explanation and second in notice
        assert [each.name for each in phone.calls(second)].count("Refused") == 1
        assert not driver.touched("stranger") and not driver.texts("group")
        assert [file.read_bytes() for file in daemon.workspace.glob("inbox/*.mp4")] == [b"plain"]
