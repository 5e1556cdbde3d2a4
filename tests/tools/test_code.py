import os
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from symbiote.testing import call
from tests.running import eventually
from tests.tools.canned import result_of
from tests.website import website

pytestmark = pytest.mark.needs("bwrap")


def run(agent, model, code, session="main", **more):
    return result_of(agent, model, "execute_code", session, code=code, **more)


def test_code_has_tools_and_a_folder_and_nothing_else(agent, model):
    code = "print('{'); write('a.txt', content='thé'); open('kept', 'w').write(read(path='a.txt'))"
    assert run(agent, model, code) == "{"
    assert "thé" in run(agent, model, "print(open('kept').read())")
    assert run(agent, model, "import os; print(os.listdir())", "other") == "[]"
    assert run(agent, model, f"import os; print(os.path.exists({str(agent.workspace)!r}))") == "False"
    assert "eth" not in run(agent, model, "import socket; print(socket.if_nameindex())")
    failed = run(agent, model, "x = 1\ncall('read', path='../symbiote.json')")
    assert failed.count("Line ") == 1 and "Line 2: call(" in failed and "cannot reach" in failed
    cut = run(agent, model, "write('b', 'x'); read('b'); call('exec', command='sleep 60')", timeout=8)
    assert '"x"}: finished' in cut and '60"}: cut off' in cut and "- read" not in cut
    assert "cannot call execute_code" in run(agent, model, "execute_code('1')")


def test_inner_calls_are_journaled_pass_the_policy_and_stay_out_of_the_context(daemon, model):
    daemon.configure(tools={"ask": ["write"], "grants": {"visitor": ["execute_code"]}}).start()
    (daemon.workspace / "long.txt").write_text("oolong\n" * 900, encoding="utf-8")
    assert run(daemon, model, "print(read('long.txt').count('ool' + 'ong'))") == "900"
    assert not model.saw("oolong") and "long.txt" in str(daemon.wait_for("tool.started", containing='"read"'))
    assert "needs approval" in run(daemon, model, "write('a.txt', 'x')")
    assert not (daemon.workspace / "a.txt").exists()
    model.on("#peek", call("execute_code", code="print(call('read', path='long.txt'))"), "No.")
    assert daemon.say("#peek", "visit", daemon.guest("visitor")) == "No."
    assert 'no tool "read"' in model.results()[-1]


def test_limits(agent, model):
    assert "timed out after 0.3 s" in run(agent, model, "while True: pass", timeout=0.3)
    for code, expected in {
        "bytearray(600 << 20)": "512 MB",
        "while True: print('x' * 999)": "printed more than 1 MB",
        "import os, time\nfor _ in range(80): os.fork() or time.sleep(60)\ntime.sleep(60)": "64 processes",
        "for n in 'ab': open(n, 'w').truncate(60 << 20)": "is emptied",
        "write('a', 'x' * (3 << 20))": "larger than 2 MB",
        "import os; os.write(4, b'junk\\n'); os.read(3, 1)": "malformed",
        "while True: process_list()": "200 tool calls",
        "def (": "SyntaxError",
    }.items():
        assert expected in run(agent, model, code, uuid.uuid4().hex)


def test_untrusted_text_marks_the_folder_and_old_folders_go(daemon, model):
    with website("127.0.0.1") as site:
        daemon.configure(tools={"allowPrivateHosts": ["127.0.0.1"]}).start()
        run(daemon, model, "open('clean', 'w')")
        assert not list(daemon.state.glob("code/*/untrusted"))
        code = f"open('page', 'w').write(web_fetch('{site.url}/a')); web_fetch('{site.url}/composed')"
        assert "ToolError" in run(daemon, model, code) and len(site.asked) == 1
        assert "Nothing here" in run(daemon, model, "print(open('page').read())")
    (mark,) = daemon.state.glob("code/*/untrusted")
    daemon.stop()
    os.utime(mark.parent, (0, 0))
    daemon.start()
    eventually(lambda: not mark.parent.exists())


@pytest.mark.parametrize("end", [lambda agent: agent.say("/stop"), lambda agent: agent.kill()], ids=["stop", "kill"])
def test_no_process_is_left(agent, model, end):
    seconds = f"600.{uuid.uuid4().int % 10**9}"

    def alive():
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if seconds.encode() in path.read_bytes():
                    return True
        return False

    code = f"import subprocess; subprocess.run(['sleep', '{seconds}'], start_new_session=True)"
    model.on("go", call("execute_code", code=code), "Ran.")
    agent.post("go", wait=False)
    eventually(alive)
    end(agent)
    eventually(lambda: not alive())
