import shutil

import pytest

from symbiote.testing import call
from tests.running import eventually
from tests.soak.machine import adopting


@pytest.mark.needs("bwrap")
def test_a_kill_while_the_sandbox_starts_leaves_no_process(daemon, model):
    """Bubblewrap asks to die with its parent only once it is set up. This one never gets that far."""
    slow, starting = daemon.folder / "bin/bwrap", daemon.folder / "starting"
    slow.parent.mkdir()
    stall = f'case "$*" in *"sleep 600"* | *" /code "*) echo >>"{starting}"; exec sleep 600;; esac'
    slow.write_text(f'#!/bin/sh\n{stall}\nexec {shutil.which("bwrap")} "$@"\n')
    slow.chmod(0o700)
    daemon.env["PATH"] = f"{slow.parent}:{daemon.env['PATH']}"
    model.on("#shell", call("exec", command="sleep 600"))
    model.on("#code", call("execute_code", code="pass"))
    with adopting() as orphans:
        daemon.start()
        daemon.post("#shell", "one", wait=False)
        daemon.post("#code", "two", wait=False)
        eventually(lambda: starting.exists() and starting.read_text() == "\n\n")
        daemon.kill()
        assert eventually(lambda: not orphans())
