"""A real `symbiote` process in a home of its own, driven from outside."""

import itertools
import json
import os
import random
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx

T = TypeVar("T")
ServerEvent = tuple[str | None, Any, int | None]
TOKEN = "owner-token-for-tests-83c1d07f"

# Below the range that the system hands out by itself, and apart for each worker, so that nobody takes one meanwhile.
_FIRST_PORT = 10_000 + 2000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 10)
_ports = itertools.cycle(random.sample(range(_FIRST_PORT, _FIRST_PORT + 2000), 2000))


def unused_port() -> int:
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_ports))):
            return port


def eventually(check: Callable[[], T | None], seconds: float = 20) -> T:
    """Poll for something in another process that offers no event to wait on."""
    began = time.monotonic()
    while (waited := time.monotonic() - began) < seconds:
        if found := check():
            return found
        time.sleep(min(0.02 + waited / 20, 0.1))  # Each look takes CPU from what is waited for.
    raise AssertionError(f"still not true after {seconds} s")


def server_sent(response: httpx.Response) -> Iterator[ServerEvent]:
    """Yield (name, data, id) for each server-sent event."""
    fields = {}
    for line in response.iter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        elif "data" in fields:
            yield fields.get("event"), json.loads(fields["data"]), int(fields["id"]) if "id" in fields else None
            fields = {}


class Daemon:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / "home"
        self.workspace, self.state = self.home / "workspace", self.home / "state"
        self.output = folder / "output.txt"
        self.port = unused_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings: dict[str, Any] = {"webPort": self.port}
        self.env = {name: value for name, value in os.environ.items() if not name.endswith(("_API_KEY", "_TOKEN"))}
        # No test may find the developer's own Ollama.
        self.env |= {
            "SYMBIOTE_HOME": str(self.home),
            "SYMBIOTE_TOKEN": TOKEN,
            "OLLAMA_HOST": f"127.0.0.1:{unused_port()}",
        }
        self.http = self.client(TOKEN)
        self.process: subprocess.Popen[bytes] | None = None
        self.workspace.mkdir(parents=True)
        self.output.touch()

    def client(self, token: str | None) -> httpx.Client:
        """An HTTP client whose relative paths start at /api/v1/."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=40, trust_env=False, verify=False)

    def configure(self, **settings: object) -> Self:
        self.settings |= settings
        (self.home / "symbiote.json").write_text(json.dumps(self.settings), encoding="utf-8")
        return self

    def command(self, *words: object) -> list[str]:
        return [sys.executable, "-m", "symbiote", *map(str, words)]

    def start(self, *words: object, seconds: float = 40) -> Self:
        with self.output.open("ab") as output:
            options: dict[str, Any] = {"env": self.env, "cwd": self.folder, "stdin": subprocess.DEVNULL}
            self.process = subprocess.Popen(self.command("start", *words), stdout=output, stderr=output, **options)
        eventually(self.is_up, seconds)
        return self

    def is_up(self) -> bool:
        assert self.process and self.process.poll() is None, self.output.read_text(encoding="utf-8")
        try:
            return self.http.get("health").is_success
        except httpx.TransportError:
            return False

    def kill(self) -> Self:
        assert self.process
        self.process.kill()
        self.process.wait()
        return self

    def stop(self) -> Self:
        if self.process:
            self.process.terminate()
            try:
                self.process.wait(15)
            finally:
                self.kill()
        return self

    def post(
        self, text: str, session: str = "main", client: httpx.Client | None = None, **fields: object
    ) -> httpx.Response:
        return (client or self.http).post("chat", json={"text": text, "sessionId": session, **fields})

    def say(self, text: str, session: str = "main", client: httpx.Client | None = None, **fields: object) -> str:
        """Send a message and return the answer's text."""
        response = self.post(text, session, client, **fields)
        assert response.status_code == 200, response.text
        return str(response.json()["text"])

    @contextmanager
    def events(self, session: str = "main", after: int = 0) -> Iterator[Iterator[ServerEvent]]:
        with self.http.stream("GET", f"sessions/{session}/events", params={"after": after}) as response:
            assert response.status_code == 200
            yield server_sent(response)

    def wait_for(self, name: str, session: str = "main", containing: str = "") -> Any:
        """Block until the session's journal holds such an event, and return its data."""
        with self.events(session) as events:
            return next(data for kind, data, _ in events if kind == name and containing in json.dumps(data))
