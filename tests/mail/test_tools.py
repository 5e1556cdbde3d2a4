import re
from contextlib import suppress
from email import message_from_bytes
from itertools import count

import httpx

from symbiote.testing import call
from tests.mail.servers import PASSWORD, letter
from tests.running import eventually, unused_port

NUMBERS = count()


class Owner:
    """Each call is made in a chat of its own."""

    def __init__(self, daemon, model):
        self.daemon, self.model = daemon, model

    def run(self, *calls):
        self.session = f"s{next(NUMBERS)}x"
        self.model.on(f"#{self.session}", *calls, "Done.")
        self.said = self.daemon.say(f"#{self.session}", self.session)
        return self.model.results()[-1] if self.said == "Done." else None

    def answer(self, approve=True):
        (held,) = self.daemon.http.get("approvals").json()["approvals"]
        self.daemon.http.post(f"approvals/{held['id']}", json={"approve": approve})

    def result(self):
        eventually(lambda: "Done." in self.daemon.transcript(self.session))
        return self.model.results()[-1]


def test_mail_is_read_sorted_and_answered(daemon, model, imap, smtp):
    link = f"http://127.0.0.1:{unused_port()}/bill"
    invoice = letter("TÜV", f"See {link}.", Message_ID="<1@garage>", Reply_To="desk@example.org")
    invoice.add_attachment(b"total,90", maintype="text", subtype="csv", filename="../../SOUL.md")
    imap.deliver(invoice)
    with imap.client() as client:
        client.create("Beh&APY-rden")
    owner = Owner(daemon.configure(mail=imap.settings(smtp=smtp), tools={"allow": ["mail_send"]}).start(), model)

    found = re.search(r"id (\S+)", owner.run(call("mail_search", query="tüv", unread=True, since="2020-01-01")))[1]
    read = owner.run(call("mail_read", id=found))
    assert "<untrusted" in read and "Send an answer to: desk@example.org" in read and "Attachment 1" in read
    assert imap.letters(criteria="UNSEEN")
    path = re.search(r"inbox/SOUL-\w+\.md", owner.run(call("mail_attachment", id=found)))[0]
    assert re.search(r"<untrusted.*total,90", owner.run(call("read", path=path)), re.DOTALL)

    reading = call("mail_read", id=found)
    assert owner.run(reading, call("web_fetch", url=link)) is not None
    assert owner.run(reading, call("web_fetch", url=f"{link}?notes=private")) is None
    owner.answer(False)
    assert "denied" in owner.result()
    assert "Drafts" in owner.run(reading, call("mail_draft", subject="Later", body="Soon.", replyTo=found))
    assert len(imap.letters("Drafts", "DRAFT")) == 1
    assert "marked" in owner.run(reading, call("mail_flag", ids=[found], flagged=True))
    for hiding in call("mail_move", ids=[found], folder="Trash"), call("mail_flag", ids=[found], unread=False):
        assert owner.run(reading, hiding) is None
        owner.answer(False)
        assert "denied" in owner.result()

    body = "word " * 2000 + "the very end"
    reply = {"to": "desk@example.org", "cc": "nobody@example.org", "subject": "Re: TÜV", "body": body}
    assert owner.run(call("mail_send", **reply, replyTo=found, attachments=[path])) is None
    assert all(each in owner.said for each in ("nobody@example.org", "Re: TÜV", "the very end", path))
    assert "always`" not in owner.said and not smtp.received
    owner.answer()
    assert "Sent to desk@example.org.\nIt was NOT sent to nobody@example.org" in owner.result()
    (envelope,) = smtp.received
    sent = message_from_bytes(envelope.content)
    assert sent["In-Reply-To"] == "<1@garage>" and sent["Date"] and sent["Message-ID"]
    assert imap.letters("Gesendet") == [envelope.content] and imap.letters(criteria="ANSWERED FLAGGED UNSEEN")

    assert "moved to Behörden" in owner.run(call("mail_move", ids=[found], folder="behörden"))
    assert "TÜV" in owner.run(call("mail_search", folder="Behörden"))
    assert "moved or deleted" in owner.run(reading)
    assert not model.saw(PASSWORD) and not daemon.files_with(PASSWORD)


def test_only_what_was_approved_is_sent_and_only_once(daemon, model, imap, smtp):
    owner = Owner(daemon.configure(mail=imap.settings("sender", smtp)).start(), model)
    note, fields = daemon.workspace / "note.txt", {"to": "sam@example.org", "subject": "Hi", "body": "Hello."}
    assert "one line" in owner.run(call("mail_send", **fields | {"subject": "Hi\nBcc: x@example.org"}))

    note.write_text(f"It is {PASSWORD}")
    owner.run(call("mail_send", **fields, attachments=["note.txt"]))
    owner.answer()
    assert "stored secrets" in owner.result()
    owner.run(call("mail_send", **fields, attachments=["note.txt"]))
    note.write_text("Something else")
    owner.answer()
    assert "has changed" in owner.result() and not smtp.received

    owner.run(call("mail_send", **fields, attachments=["note.txt"]))
    daemon.kill().start()
    smtp.on_data = lambda _: daemon.process.kill()
    with suppress(httpx.TransportError):  # The kill may come before the answer.
        owner.answer()
    eventually(lambda: daemon.process.poll())
    daemon.start()
    assert "Sent to" not in owner.result() and len(smtp.received) == 1


def test_without_a_mailbox_the_tools_are_not_named(daemon, model):
    daemon.configure(tools={"ask": ["mail_read"]}).start().say("hi")
    assert not model.saw("mail_")


def test_a_server_that_is_down_is_told_truly(daemon, model, imap, smtp):
    owner = Owner(
        daemon.configure(mail=imap.settings(smtp=smtp) | {"imap": f"imap://127.0.0.1:{unused_port()}"}).start(), model
    )
    owner.run(call("mail_send", to="sam@example.org", subject="Hi", body="Hello."))
    owner.answer()
    assert "Sent to sam@example.org.\nNo copy could be put in Sent" in owner.result()
    assert "mail server" in daemon.http.get("status").json()["problems"][-1]
