"""Runs a command at a pseudo-terminal, as a person would."""

import os
import select
import subprocess
from contextlib import contextmanager

import pytest

pty = pytest.importorskip("pty")


class Terminal:
    def __init__(self, process, handle):
        self.process, self.handle, self.unread = process, handle, b""

    def expect(self, text):
        """Wait for the text, and return what came before it."""
        while text.encode() not in self.unread:
            assert select.select([self.handle], [], [], 120)[0], f"no {text!r} in {self.unread!r}"
            try:
                more = os.read(self.handle, 4096)
            except OSError:
                more = b""
            assert more, f"ended with no {text!r} in {self.unread!r}"
            self.unread += more
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def answer(self, prompt, line):
        before = self.expect(prompt)
        os.write(self.handle, f"{line}\n".encode())
        return before


@contextmanager
def terminal(daemon, *words):
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    process = subprocess.Popen(daemon.command(*words), env=daemon.env, start_new_session=True, **streams)
    os.close(theirs)
    try:
        yield Terminal(process, ours)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
