"""Drives the `symbiote` command from outside, as a user's script would."""

import subprocess

from symbiote.testing.daemon import TOKEN, Daemon, eventually, server_sent, unused_port
from tests.disk import files_with

__all__ = ["TOKEN", "RunningDaemon", "eventually", "server_sent", "unused_port"]


class RunningDaemon(Daemon):
    def run(self, *words, input="", seconds=60):
        options = {"env": self.env, "cwd": self.folder, "capture_output": True, "encoding": "utf-8"}
        return subprocess.run(self.command(*words), input=input, timeout=seconds, **options)

    def transcript(self, session="main", role="assistant"):
        messages = self.http.get(f"sessions/{session}/messages").json().get("messages", [])
        return [message["text"] for message in messages if message["role"] == role]

    def guest(self, name):
        """A client that is signed in as this guest."""
        return self.client(self.http.post("tokens", json={"user": name, "role": "guest"}).json()["token"])

    def files_with(self, text):
        printed = [self.output] if text.lower().encode() in self.output.read_bytes().lower() else []
        return [*printed, *files_with(self.state, text)]

    def stand_by(self):
        """Start it as a standby, and return once it has caught up and waits."""
        with self.output.open("ab") as output:
            before, options = output.tell(), {"env": self.env, "cwd": self.folder, "stdin": subprocess.DEVNULL}
            self.process = subprocess.Popen(self.command("start", "--standby"), stdout=output, stderr=output, **options)
        eventually(lambda: b"Standing by" in self.output.read_bytes()[before:], 40)
        return self
