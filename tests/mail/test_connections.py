import json

import pytest

from symbiote.config.mail import MailSettings, Server
from symbiote.mail import imap as client
from symbiote.mail.check import check_login
from symbiote.mail.compose import addresses, compose
from symbiote.mail.errors import MailError
from symbiote.mail.selection import Filter
from symbiote.mail.smtp import send
from tests.mail.servers import PASSWORD, letter, smtp_server


def test_searches_take_any_text_and_ids_fail_after_renumbering(imap, monkeypatch):
    monkeypatch.setattr(client, "WINDOW", 2)
    imap.deliver(letter("TÜV (due)"), letter('say "hi" {1}'), letter("Other"), user="finder")
    settings = MailSettings(**imap.settings("finder"))
    with client.connect(settings) as box:
        inbox = box.open()
        for query, uids in {"tüv (due": [1], "{1}": [2], "hello": [1, 2, 3], '"a\r\nx LOGOUT"': []}.items():
            assert box.search(inbox, Filter(query=query)) == uids
        assert box.search(inbox, Filter(), 1) == [3] and box.search(inbox, Filter(after_uid=3)) == []
        (first,) = box.fetch(inbox, [1])
    imap.renumber(7, "finder")
    with pytest.raises(MailError, match="renumbered"), client.connect(settings) as box:
        box.get(first.id)


async def test_certificates_are_checked(imap, smtp, monkeypatch):
    with smtp_server(imap.tls_context()) as secure:
        servers = [{"imap": f"imaps://127.0.0.1:{imap.tls_port}"}, {"smtp": secure.url}]
        for each in servers:
            with pytest.raises(MailError, match=r"certificate .* not trusted"):
                await check_login(MailSettings(**imap.settings(smtp=smtp) | each))
        monkeypatch.setenv("SSL_CERT_FILE", str(imap.folder / "certificate"))
        await check_login(MailSettings(**imap.settings() | servers[0] | servers[1]))


async def test_starttls_is_required_off_loopback(imap, smtp, monkeypatch):
    assert Server.at("imap://mail.example.org").starttls and not Server.at("imap://[::1]").starttls
    monkeypatch.setattr(Server, "starttls", True)
    settings = MailSettings(**imap.settings(smtp=smtp))
    with pytest.raises(MailError, match="not trusted"):
        await check_login(settings)
    monkeypatch.setenv("SSL_CERT_FILE", str(imap.folder / "certificate"))
    with pytest.raises(MailError, match="STARTTLS"):
        await check_login(settings)


async def test_a_lost_answer_is_not_taken_for_a_refusal(imap, smtp):
    settings = MailSettings(**imap.settings(smtp=smtp))
    smtp.on_data = lambda server: server.transport.abort()
    with pytest.raises(MailError, match="may have been sent"):
        await send(settings, compose(settings, addresses("sam@example.org"), [], "Hi", "Hi", [], None))
    assert len(smtp.received) == 1


def test_init_proves_the_login_and_doctor_repeats_it(daemon, imap, smtp):
    given = imap.settings(smtp=smtp) | {"password": "-"}
    flags = [f"--mail-{name}={value}" for name, value in given.items()]
    refused = daemon.run("init", *flags, input="wrong-password\n")
    assert "refused the login" in refused.stderr and not (daemon.home / ".env").exists()
    assert daemon.run("init", *flags, input=f"{PASSWORD}\n").returncode == 0
    assert json.loads((daemon.home / "symbiote.json").read_text())["mail"]["password"] == "${MAIL_PASSWORD}"
    assert "take the login for dana@example.org" in daemon.run("doctor").stdout
    assert "only OAuth" in daemon.run("init", "--mail-address", "dana@outlook.com", "--no-check").stderr
