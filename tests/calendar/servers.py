"""A real Radicale on loopback: `with radicale(folder) as server`, then `calendars={"home": server.entry()}`."""

import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx

from tests.running import eventually, unused_port

USER, PASSWORD = "owner", "radicale-password-5521"


def vevent(uid, *lines):
    return "\r\n".join(["BEGIN:VEVENT", f"UID:{uid}", "DTSTAMP:20270101T000000Z", *lines, "END:VEVENT"])


def vcalendar(*parts):
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:tests", *parts, "END:VCALENDAR", ""])


class Radicale:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=f"{self.url}/{USER}/", auth=(USER, PASSWORD), trust_env=False, timeout=30)

    def entry(self, path=f"/{USER}/home/"):
        return {"url": self.url + path, "user": USER, "password": PASSWORD}

    def create(self, calendar):
        self.http.request("MKCALENDAR", f"{calendar}/").raise_for_status()

    def put(self, uid, *events, calendar="home"):
        """`events` are made by `vevent`: one event, or a series with its changed occurrences."""
        self.http.put(f"{calendar}/{uid}.ics", content=vcalendar(*events)).raise_for_status()

    def text(self, calendar="home"):
        return self.http.get(f"{calendar}/").raise_for_status().text

    def is_up(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


@contextmanager
def radicale(folder):
    """It starts with one empty calendar, `home`."""
    folder.mkdir(parents=True, exist_ok=True)
    server = Radicale(unused_port())
    (folder / "users").write_text(f"{USER}:{PASSWORD}\n")
    (folder / "config").write_text(
        f"[server]\nhosts = 127.0.0.1:{server.port}\n"
        f"[auth]\ntype = htpasswd\nhtpasswd_filename = {folder / 'users'}\nhtpasswd_encryption = plain\ndelay = 0\n"
        f"[storage]\nfilesystem_folder = {folder / 'collections'}\n[logging]\nlevel = error\n"
    )
    with subprocess.Popen([sys.executable, "-m", "radicale", "--config", folder / "config"]) as process, server.http:
        try:
            eventually(server.is_up)
            server.create("home")
            yield server
        finally:
            process.kill()
