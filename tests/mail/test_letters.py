from email import message_from_bytes, policy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from symbiote.config.mail import MailSettings
from symbiote.core.channels import File
from symbiote.mail.compose import addresses, compose
from symbiote.mail.errors import MailError
from symbiote.mail.letter import parse
from tests.mail.servers import letter

GMAIL = MailSettings(address="dana@gmail.com", password="app-password", name="Dana Ü")


@pytest.mark.parametrize(
    ("text", "written", "label"),
    [
        ("Привет", "koi8-r", "koi8-r"),
        ("こんにちは", "iso-2022-jp", "ISO-2022-JP"),
        ("朱镕基", "gbk", "gb2312"),
        ("“Grüße” €", "cp1252", "iso-8859-1"),
        ("Grüße", "utf-8", "us-ascii"),
        ("Grüße", "cp1252", "utf-8"),
        ("Grüße", "utf-8", "x-unknown"),
        ("Grüße", "cp1252", ""),
    ],
)
def test_any_charset_is_read(text, written, label):
    assert parse(f"Content-Type: text/plain; charset={label}\r\n\r\n".encode() + text.encode(written)).text == text


@pytest.mark.parametrize(
    ("label", "data", "text"),
    [
        ("utf-8", "Привет ".encode() + b"\xff", "Привет \ufffd"),
        ("iso-2022-jp", "こんにちは".encode("iso-2022-jp") + b" \x1b$B-!\x1b(B", "こんにちは ①"),
    ],
)
def test_one_odd_character_does_not_garble_the_rest(label, data, text):
    assert parse(f"Content-Type: text/plain; charset={label}\r\n\r\n".encode() + data).text == text


def test_raw_and_encoded_headers_are_read():
    read = parse(
        b"From: J\xfcrgen <j@example.org>\r\n" + "Subject: 猫 =?utf-8?q?T=C3?=\r\n =?utf-8?q?=9CV?=\r\n".encode()
    )
    assert (read.sender, read.subject, read.reply_to) == ("Jürgen <j@example.org>", "猫 TÜV", ("j@example.org",))


def test_html_is_read_as_a_person_sees_it():
    markup = """<style>/* x */ .a{display:none} @media print{.b{display:none}}</style><script>no</script><!-- no -->
    <p class=a>no</p><p class=b>One &amp; <b>two</b></p><p hidden>no</p><p style="DISPLAY: none">no</p>
    <div style="font-size:0">no<a style="font-size:14px" href="https://example.org/x">Three</a></div>"""
    assert (
        parse(b"Content-Type: text/html\r\n\r\n" + markup.encode()).text == "One & two\nThree <https://example.org/x>"
    )


def test_a_forwarded_letter_gives_its_text_and_attachments():
    inner, outer = letter("Inner", "Inside."), letter("Outer", "See below.")
    inner.add_attachment(b"1,2", maintype="text", subtype="csv", filename="März.csv")
    outer.add_attachment(inner)
    read = parse(bytes(outer))
    assert "Subject: Inner" in read.text and read.text.endswith("Inside.")
    assert [(each.name, each.data) for each in read.attachments] == [("März.csv", b"1,2")]


def test_endless_nesting_keeps_the_headers():
    assert parse(b"Subject: Deep\n" + b"Content-Type: message/rfc822\n\n" * 3000).subject == "Deep"


@given(
    st.sampled_from([b"From: ", b"Subject: =?", b"Content-Type: text/html; charset*=", b""]), st.binary(), st.binary()
)
def test_no_bytes_break_the_parser(start, header, body):
    assert isinstance(parse(start + header + b"\r\n\r\n" + body).text, str)


@pytest.mark.parametrize("text", ["a@b.org\r\nBcc: c@d.org", "=?utf-8?q?x=0ABcc?= <a@b.org>", "a@b.org\u2028c"])
def test_no_header_can_be_injected(text):
    with pytest.raises(MailError):
        addresses(text)
    with pytest.raises(MailError):
        compose(GMAIL, [], [], text, "", [], None)


def test_a_name_cannot_pose_as_an_address():
    with pytest.raises(MailError):
        addresses("boss@example.org <thief@example.net>")


def test_a_reply_keeps_long_ids_and_is_seven_bit():
    long_id = f"<{'x' * 120}@example.org>"
    answered = parse(f"Message-ID: {long_id}\r\nReferences: <1@a>\r\n\r\n".encode())
    to = addresses('"Müller, Jo" <jo@example.org>; sam@example.org')
    made = compose(GMAIL, to, [], "Grüße", "Schön", [File("ä.txt", "text/plain", b"x")], answered)
    assert made.recipients == ("jo@example.org", "sam@example.org") and made.data.isascii()
    assert f"References: <1@a>\r\n {long_id}\r\n".encode() in made.data
    assert message_from_bytes(made.data, policy=policy.default)["To"].addresses[0].display_name == "Müller, Jo"


def test_a_big_provider_needs_only_address_and_password():
    assert (str(GMAIL.imap_server), str(GMAIL.smtp_server)) == ("imap.gmail.com:993", "smtp.gmail.com:465")
    assert GMAIL.files_sent and not GMAIL.model_copy(update={"smtp": "smtps://relay.example.org"}).files_sent
