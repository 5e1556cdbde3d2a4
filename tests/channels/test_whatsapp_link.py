"""From no link to a first reply, through the running daemon."""

import subprocess

from symbiote.testing.whatsapp import GROUP, NUMBER
from tests.channels.whatsapp_driver import WhatsAppDriver
from tests.running import eventually

LINK = "channels/whatsapp/link"


def test_link_and_first_reply(daemon):
    with WhatsAppDriver(daemon, owners=(), linked=False) as driver:
        daemon.start()
        eventually(lambda: driver.link()["svg"].startswith("<svg"))
        assert daemon.guest("sam").get(LINK).status_code == 403
        assert "country code" in daemon.http.post(LINK, json={"phone": "mine"}).json()["error"]
        assert daemon.http.post(LINK, json={"phone": "+1 555 0199"}).json()["code"] == "ABCD-0199"

        command = daemon.command("login", "whatsapp")
        with subprocess.Popen(command, env=daemon.env, stdout=subprocess.PIPE, encoding="utf-8") as login:
            assert any("scan this" in line for line in login.stdout)
            driver.service.scan()
            assert GROUP in login.stdout.read()

        phone = driver.service
        phone.emit(phone.message("15550177", "a private matter"))
        phone.emit(phone.message(NUMBER, "/help"))
        assert eventually(lambda: phone.texts(NUMBER))[0].startswith("*Symbiote:*")
        assert not driver.touched("stranger")
    assert not daemon.files_with("private matter") + daemon.files_with("15550177") + daemon.files_with("2@stand-in")


def test_a_message_sent_while_the_daemon_is_dead_is_answered(daemon):
    with WhatsAppDriver(daemon) as driver:
        daemon.start()
        driver.wait_connected()
        daemon.kill()
        driver.say("owner", "/help")
        daemon.start()
        assert len(eventually(lambda: driver.texts("owner"))) == 1
        eventually(lambda: not any((daemon.state / "whatsapp" / "spool").iterdir()))
