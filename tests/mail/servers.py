"""A real Dovecot and a real aiosmtpd, on loopback."""

import getpass
import imaplib
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.message import EmailMessage
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.running import eventually, unused_port

PASSWORD = "mail-password"
SETTINGS = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{folder}/certificate
ssl_key = <{folder}/key
disable_plaintext_auth = no
auth_failure_delay = 0
mail_location = maildir:{folder}/mail/%u
mail_fsync = never
first_valid_uid = 1
{accounts}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={folder}/mail/%u
}}
namespace inbox {{
  inbox = yes
  mailbox Gesendet {{
    special_use = \\Sent
    auto = create
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


def letter(subject, body="Hello.", sender="garage@example.org", **headers):
    message = EmailMessage()
    for name, value in {"From": sender, "To": "dana@example.org", "Subject": subject, **headers}.items():
        message[name.replace("_", "-")] = value
    message.set_content(body)
    return message


@dataclass
class Dovecot:
    """Any user name logs in, and has a mailbox of its own. The certificate is self-signed, for 127.0.0.1."""

    folder: Path
    port: int
    tls_port: int

    def settings(self, user="dana", smtp=None):
        servers = {
            "imap": f"imap://127.0.0.1:{self.port}",
            "smtp": smtp.url if smtp else f"smtp://127.0.0.1:{unused_port()}",
        }
        return {"address": f"{user}@example.org", "user": user, "password": PASSWORD, **servers}

    @contextmanager
    def client(self, user="dana"):
        with imaplib.IMAP4("127.0.0.1", self.port) as client:
            client.login(user, PASSWORD)
            yield client

    def deliver(self, *letters, user="dana", folder="INBOX"):
        with self.client(user) as client:
            for each in letters:
                assert client.append(folder, None, None, bytes(each))[0] == "OK"

    def letters(self, folder="INBOX", criteria="ALL", user="dana"):
        with self.client(user) as client:
            client.select(folder, readonly=True)
            return [client.fetch(each, "BODY.PEEK[]")[1][0][1] for each in client.search(None, criteria)[1][0].split()]

    def renumber(self, validity, user="dana", folder="INBOX"):
        words = ["mailbox", "update", "-u", user, "--uid-validity", str(validity), folder]
        subprocess.run(["doveadm", "-c", self.folder / "dovecot.conf", *words], check=True)

    def tls_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / "certificate", self.folder / "key")
        return context


@contextmanager
def dovecot():
    if not (program := shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("needs the program dovecot")
    import grp

    uid, gid, accounts = "nobody", "nogroup", ""
    if os.getuid():
        uid, gid = getpass.getuser(), grp.getgrgid(os.getgid()).gr_name
        accounts = f"default_internal_user = {uid}\ndefault_login_user = {uid}\ndefault_internal_group = {gid}"
    with tempfile.TemporaryDirectory() as name:  # pytest's folders are closed to the user that root hands over to.
        (folder := Path(name)).chmod(0o777)
        words = (
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mail -keyout key -out certificate"
        )
        command = ["openssl", *words.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        server = Dovecot(folder, unused_port(), unused_port())
        text = SETTINGS.format(**vars(server), uid=uid, gid=gid, accounts=accounts, password=PASSWORD)
        (folder / "dovecot.conf").write_text(text)
        process = subprocess.Popen([program, "-F", "-c", folder / "dovecot.conf"])
        try:
            eventually(lambda: _listening(server.port))
            yield server
        finally:
            process.terminate()
            process.wait()


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Smtp:
    """Refuses any recipient whose address starts with "nobody"."""

    url: str
    received: list = field(default_factory=list)
    on_data: object = None
    """Called once a letter is taken, before the server answers."""

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.received.append(envelope)
        if self.on_data:
            self.on_data(server)
        return "250 OK"


@contextmanager
def smtp_server(tls=None):
    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == PASSWORD.encode(), handled=False)

    port = unused_port()
    handler = Smtp(f"smtp{'s' if tls else ''}://127.0.0.1:{port}")
    options = {"authenticator": check, "auth_require_tls": False, "ssl_context": tls, "server_hostname": "mail"}
    controller = Controller(handler, "127.0.0.1", port, ready_timeout=30, **options)
    controller.start()
    try:
        yield handler
    finally:
        controller.stop()
