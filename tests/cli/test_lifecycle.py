import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from symbiote.cli import COMMANDS
from symbiote.cli.logs import Tail
from symbiote.config.home import PERSONA_FILES, Home
from symbiote.daemon.instance import Launch, claim, running
from symbiote.testing import Say
from tests.cli.terminal import terminal
from tests.running import TOKEN, eventually, unused_port


def one_line(result, status=1):
    assert result.returncode == status, result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def test_help_lists_every_command(daemon):
    shown = daemon.run("--help").stdout
    assert all(name in shown for name in COMMANDS)


def test_start_loads_no_library_that_it_does_not_need():
    code = "import sys, symbiote.cli.start, symbiote.cli.local, symbiote.daemon.process; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"rich", "openai", "ollama", "huggingface_hub"} & set(loaded)


@pytest.mark.parametrize(
    ("settings", "named", "flags"),
    [
        ({"sessions": {"maxIteration": 5}}, "maxIterations", []),
        ({"providers": [{"type": "olama"}]}, "ollama", []),
        ({"providers": [{"type": "olama"}]}, "ollama", ["--detach"]),
    ],
)
def test_a_wrong_setting_stops_the_start_and_stays_as_written(daemon, settings, named, flags):
    path = daemon.configure(**settings).home / "symbiote.json"
    before = path.read_bytes()
    line = one_line(daemon.run("start", *flags), 78)
    assert named in line and str(path) in line
    assert path.read_bytes() == before


def test_a_taken_port_is_one_line(daemon):
    with socket.create_server(("127.0.0.1", daemon.port)):
        assert str(daemon.port) in one_line(daemon.run("start"))


def test_a_home_has_one_daemon_and_a_killed_one_leaves_nothing_in_the_way(agent):
    assert "already running" in one_line(agent.run("start"))
    assert all((agent.workspace / name).exists() for name in PERSONA_FILES)
    (agent.workspace / "SOUL.md").write_text("Mine.", encoding="utf-8")
    agent.kill()
    assert agent.run("status").returncode == 3
    assert "not running" in agent.run("stop").stdout
    assert agent.start().say("hi")
    assert (agent.workspace / "SOUL.md").read_text(encoding="utf-8") == "Mine."
    assert agent.stop().process.returncode == 0
    assert TOKEN not in agent.output.read_text(encoding="utf-8")


def test_detach_restart_status_logs_and_stop(daemon):
    other, port = daemon.folder / "other.json", unused_port()
    other.write_text(json.dumps(daemon.settings | {"webPort": port, "name": "Zoë"}), encoding="utf-8")
    daemon.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    del daemon.env["SYMBIOTE_TOKEN"]
    try:
        started = daemon.run("start", "--detach", "--config", other.name)
        assert f":{port}" in started.stdout and "token=" not in started.stdout, started.stderr
        first = json.loads(daemon.run("status", "--json").stdout)
        assert daemon.run("restart").returncode == 0
        other.write_text('{"provider": {"type": "olama"}}', encoding="utf-8")
        assert "olama" in one_line(daemon.run("restart"), 78)
        other.write_text("{broken", encoding="utf-8")
        assert "line 1" in one_line(daemon.run("restart"), 78)
        status = daemon.run("status").stdout
        assert f"Zoë is running at {first['url']}" in status and f"process {first['pid']}," not in status
        assert daemon.run("logs").stdout.count("Zoë is listening") == 2
        assert len(daemon.run("logs", "-n", 1).stdout.splitlines()) == 1
    finally:
        stopped = daemon.run("stop")
    assert stopped.stdout == "Stopped.\n"
    assert json.loads(daemon.run("status", "--json").stdout) == {"running": False}


def test_the_log_can_be_followed_and_holds_no_secret(agent, model):
    model.default = Say(f"no model for {TOKEN}", status=404)
    with terminal(agent, "logs", "-f") as screen:
        screen.expect("is listening")
        assert agent.post("hi").status_code == 502
        screen.expect("no model for [redacted]")
    assert TOKEN not in agent.output.read_text(encoding="utf-8")


def test_unattended_with_no_model_it_comes_up_and_says_what_to_add(daemon):
    daemon.configure(providers=[]).start()
    assert eventually(lambda: "symbiote start --local" in daemon.output.read_text(encoding="utf-8"))
    assert "OPENAI_API_KEY" in daemon.run("status").stdout


def test_a_probe_is_never_taken_for_a_daemon(tmp_path):
    home, done = Home(tmp_path), Event()
    home.create()

    def probe():
        while not done.wait(0.001):
            running(home)

    with ThreadPoolExecutor() as pool:
        probing = pool.submit(probe)
        try:
            for _ in range(20):
                with claim(home, Launch(local="m")):
                    assert running(home).launch.local == "m"
        finally:
            done.set()
        probing.result()
    assert running(home) is None


def test_following_the_log_takes_whole_lines_across_a_rotation(tmp_path):
    path = tmp_path / "log"
    tail = Tail(path)
    path.write_bytes(b"one\ntw")
    assert tail.new_lines() == ["one"]
    path.write_bytes(b"one\ntwo\n")
    assert tail.new_lines() == ["two"]
    path.rename(tmp_path / "log.1")
    assert tail.new_lines() == []
    path.write_bytes(b"a longer third line\n")
    assert tail.new_lines() == ["a longer third line"]
