"""Two daemons, and one asks the other. A scripted model stands in for each, so this needs no key."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from symbiote.testing import ModelServer, call


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def symbiote(home: Path, *words: str) -> str:
    env = os.environ | {"SYMBIOTE_HOME": str(home)}
    command = [sys.executable, "-m", "symbiote", *words]
    return subprocess.run(
        command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def start(stack: ExitStack, **settings: Any) -> tuple[Path, ModelServer]:
    home, model = Path(stack.enter_context(tempfile.TemporaryDirectory())), stack.enter_context(ModelServer())
    (home / "symbiote.json").write_text(json.dumps({"provider": model.provider(), **settings}), encoding="utf-8")
    symbiote(home, "start", "--detach")
    stack.callback(symbiote, home, "stop")
    return home, model


with ExitStack() as stack:
    secret, port = secrets.token_hex(32), free_port()
    _, library = start(stack, webPort=port, ipc={"id": "library", "keyring": {"assistant": secret}})
    keyring = {"library": {"secret": secret, "url": f"http://127.0.0.1:{port}"}}
    home, assistant = start(stack, webPort=free_port(), ipc={"id": "assistant", "keyring": keyring})

    library.on("When do you close?", "We close at six.")
    assistant.on(
        "Ask the library",
        call("message", channel="ipc", chatId="library", content="When do you close?"),
        lambda seen: f"The library says: {seen.messages[-1].text.splitlines()[1]}",  # The line inside the fence.
    )
    print(symbiote(home, "chat", "Ask the library when it closes."), end="")
