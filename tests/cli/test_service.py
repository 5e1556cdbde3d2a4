"""The daemon and systemd-analyze are real. The service managers are stand-ins."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from symbiote.cli.service.launchd import Launchd
from symbiote.cli.service.restarter import STARTS, Job, run_with_restarts
from symbiote.cli.service.systemd import Systemd
from symbiote.cli.service.windows import TaskScheduler
from symbiote.config.home import Home
from symbiote.core.errors import Invalid
from symbiote.daemon.instance import running
from tests.cli import managers
from tests.running import TOKEN, RunningDaemon, eventually

ROOT = Path(__file__).parents[2]
AWKWARD = """a 100%h $HOME ${X} %TEMP% <&> "é" it's\\"""


@pytest.fixture
def managed(tmp_path, model):
    """An awkward home, with stand-in managers first on PATH."""
    daemon = RunningDaemon(tmp_path / AWKWARD).configure(providers=[model.provider()])
    (daemon.home / ".env").write_text(f"SYMBIOTE_TOKEN={TOKEN}\n")
    for name in "systemctl", "launchctl", "schtasks":
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, managers.__file__, name])} "$@"\n')
        (tmp_path / name).chmod(0o755)
    daemon.env |= {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CALLS": str(tmp_path / "calls")}
    daemon.env |= {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / "config")}
    yield daemon
    daemon.stop()
    if instance := running(Home(daemon.home)):
        os.kill(instance.pid, signal.SIGTERM)


def calls(daemon):
    return [json.loads(line)[1:] for line in Path(daemon.env["CALLS"]).read_text().splitlines()]


def test_install_restart_stop_and_uninstall(managed, model):
    home = Home(managed.home)
    by_hand = managed.start().process
    usual, other = home.settings.read_text(), managed.home / "other.json"
    other.write_text(json.dumps(json.loads(usual) | {"name": "${SHELL_ONLY}"}))
    managed.env["SHELL_ONLY"] = "Ada"
    refused = managed.run("service", "install", "--config", other)
    assert refused.returncode == 78 and "shell's SHELL_ONLY" in refused.stderr and by_hand.poll() is None
    managed.env["GROQ_API_KEY"] = "only-in-this-shell"
    done = managed.run("service", "install")
    assert managed.url in done.stdout and "GROQ_API_KEY" in done.stderr and by_hand.wait(10) == 0
    model.on("#hi", "Serving.")
    assert managed.say("#hi") == "Serving."
    report = json.loads(managed.run("service", "status", "--json").stdout)
    unit, first = Path(report["file"]), running(home)
    assert report["running"] and "only-in-this-shell" not in unit.read_text()
    assert ["--user", "enable", unit.name] in calls(managed)

    assert managed.run("restart").returncode == 0
    assert running(home).pid != first.pid and running(home).launch.service == "systemd"
    assert "next login" in managed.run("stop").stdout and not running(home)
    assert calls(managed)[-1] == ["--user", "stop", unit.name]
    assert managed.run("service", "status").returncode == 3

    unit.write_bytes(Systemd(home).render(other))
    assert f"Settings: {other}" in managed.run("service", "install").stdout

    assert managed.run("service", "uninstall").returncode == 0
    assert ["--user", "disable", unit.name] in calls(managed) and not unit.exists() and home.settings.exists()
    assert "not installed" in managed.run("service", "uninstall").stdout


def test_nothing_is_installed_without_a_manager_or_with_a_wrong_setting(managed, tmp_path):
    (tmp_path / "systemctl").write_text("#!/bin/sh\necho Failed to connect to bus >&2; exit 1\n")
    refused = managed.run("service", "install")
    assert refused.returncode == 1 and "start --detach" in refused.stderr
    refused = managed.configure(webPrt=1).run("service", "install")
    assert refused.returncode == 78 and "webPrt" in refused.stderr
    assert not list(tmp_path.rglob("*.service"))


@pytest.mark.needs("systemd-analyze")
@pytest.mark.parametrize("folder", ["100%h $HOME ${X}", AWKWARD])
def test_systemd_reads_the_units_as_meant(tmp_path, monkeypatch, folder):
    python, command = tmp_path / folder / "python", tmp_path / ".local/bin/symbiote"
    for program in python, command:
        program.parent.mkdir(parents=True)
        program.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    unit = tmp_path / "written.service"
    unit.write_bytes(Systemd(Home(tmp_path / AWKWARD)).render(None))

    def verify(path, **env):
        env |= {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "PATH": os.environ["PATH"]}
        words = "systemd-analyze", "--user", "verify", path
        done = subprocess.run(words, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert done.returncode == 0, done.stdout
        return done.stdout

    for path in unit, ROOT / "symbiote-gateway.service":
        assert path.name not in verify(path)
    assert f"Environment: SYMBIOTE_HOME={tmp_path / AWKWARD}\n" in verify(unit, SYSTEMD_LOG_LEVEL="debug")


@pytest.mark.parametrize("kind", [Systemd, Launchd, TaskScheduler])
def test_a_definition_gives_back_its_settings_file(tmp_path, kind):
    manager = kind(Home(tmp_path))
    assert manager.arguments(manager.render(tmp_path / AWKWARD))[-1] == f"--config={tmp_path / AWKWARD}"
    assert manager.arguments(b"damaged") == []


def test_a_line_break_in_a_path_is_refused(tmp_path):
    with pytest.raises(Invalid, match="control character"):
        Systemd(Home(tmp_path / "two\nlines")).render(None)


FREEZER = """
import os, signal, time
from symbiote.cli import main
signal.signal(signal.SIGUSR1, lambda *_: (print("frozen", os.environ.get("NOTIFY_SOCKET"), flush=True), time.sleep(60)))
main()
"""


def test_ready_then_beats_only_while_the_loop_runs(daemon):
    address = f"symbiote-test-{daemon.port}"
    daemon.env |= {"NOTIFY_SOCKET": f"@{address}", "WATCHDOG_USEC": "200000"}
    daemon.command = lambda *words: ["sh", "-c", 'ulimit -c 0; exec "$@"', "-", sys.executable, "-c", FREEZER, *words]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{address}")
        systemd.settimeout(20)
        daemon.start()
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        daemon.process.send_signal(signal.SIGUSR1)
        eventually(lambda: "frozen None" in daemon.output.read_text())  # so no child inherits the socket
        systemd.settimeout(0.5)
        with pytest.raises(TimeoutError):
            for _ in range(40):  # more than the socket can have queued
                systemd.recv(99)
    daemon.process.send_signal(signal.SIGABRT)
    assert daemon.process.wait(10) == -signal.SIGABRT and "run_forever" in daemon.output.read_text()


def test_stopping_is_announced(daemon, tmp_path_factory):
    daemon.env["NOTIFY_SOCKET"] = str(tmp_path_factory.mktemp("n") / "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(daemon.env["NOTIFY_SOCKET"])
        systemd.settimeout(20)
        assert daemon.start().stop().process.returncode == 0
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"STOPPING=1"]


@pytest.mark.parametrize(
    ("kind", "read", "status"), [(Launchd, managers.from_plist, 0), (TaskScheduler, managers.from_task, 78)]
)
def test_the_other_definitions_serve_and_give_up_on_a_wrong_setting(managed, tmp_path, kind, read, status):
    home = Home(managed.home)
    home.create()
    manager = kind(home)
    (tmp_path / "definition").write_bytes(manager.render(None))
    command, env = read(tmp_path / "definition")
    env |= {"OLLAMA_HOST": managed.env["OLLAMA_HOST"]}
    managed.process = subprocess.Popen(command, env=env)
    eventually(managed.is_up, 40)
    os.kill(running(home).pid, signal.SIGTERM)
    assert managed.process.wait(20) == 0

    managed.configure(webPrt=1)
    with manager.output.open("ab") as output:
        assert subprocess.run(command, env=env, stderr=output, timeout=30).returncode == status
    assert "webPrt" in manager.output.read_text()


def test_the_restarter_restarts_after_a_crash_but_not_for_ever(tmp_path):
    job = Job(["sh", "-c", 'echo >> "$SYMBIOTE_HOME/starts"; exit 1'], str(tmp_path), str(tmp_path / "output"))
    assert run_with_restarts(job, pause=0) == 1
    assert len((tmp_path / "starts").read_text()) == STARTS


@pytest.mark.parametrize(
    ("kind", "verbs"),
    [
        (Launchd, ["enable", "bootstrap", "bootout", "print"]),
        (TaskScheduler, ["/Create", "/Run", "/End", "/Query", "/Delete"]),
    ],
)
def test_what_the_other_managers_are_told(managed, monkeypatch, kind, verbs):
    for name in "PATH", "HOME", "CALLS":
        monkeypatch.setenv(name, managed.env[name])
    manager = kind(Home(managed.home))
    manager.file.parent.mkdir(parents=True, exist_ok=True)
    manager.file.touch()
    for step in manager.enable, manager.start, manager.stop, manager.remove:
        step()
    assert [words[0] for words in calls(managed)] == verbs and not manager.file.exists()
