"""Runs `ollama serve` until standard input closes, so that it ends with the daemon even after kill -9."""

import os
import signal
import subprocess
import sys
import threading

from filelock import FileLock


def keep(program: str, lock: str) -> int:
    with FileLock(lock):
        server = subprocess.Popen([program, "serve"], stdin=subprocess.DEVNULL)
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        threading.Thread(target=_end_with_parent, args=[server], daemon=True).start()
        return server.wait()


def _end_with_parent(server: subprocess.Popen[bytes]) -> None:
    os.read(sys.stdin.fileno(), 1)
    if sys.platform == "win32":  # terminate() would leave the process that holds the model
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(server.pid)])
    server.terminate()
    try:
        server.wait(5)
    except subprocess.TimeoutExpired:
        server.kill()


if __name__ == "__main__":
    sys.exit(keep(*sys.argv[1:]))
