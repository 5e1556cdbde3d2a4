"""Two daemons with one database, and one daemon whose database goes away."""

import json
import signal

import httpx
import pytest

from symbiote.testing import HANG, call
from symbiote.testing.telegram import TelegramServer
from symbiote.testing.telegram_methods import OWNER
from tests.running import RunningDaemon, eventually, unused_port


@pytest.fixture
def second(tmp_path, model, database):
    second = RunningDaemon(tmp_path / "second").configure(providers=[model.provider()], storage={"url": database})
    yield second
    second.stop()
    print(second.output.read_text(encoding="utf-8")[-4000:])


def waiting(daemon):
    return json.loads((daemon.state / "daemon.json").read_bytes())["waiting"]


def test_a_start_that_cannot_serve_says_why(daemon):
    refused = daemon.run("start", "--standby")
    assert refused.returncode == 78 and "storage.url" in refused.stderr
    daemon.configure(storage={"url": f"postgresql://me:hunter2hunter2@127.0.0.1:{unused_port()}/db"})
    away = daemon.run("start", "--service=systemd")
    assert away.returncode == 1 and "database" in away.stderr and "hunter2" not in away.stderr


def test_a_standby_waits_forgets_and_takes_over(daemon, second, database, model):
    daemon.configure(storage={"url": database}).start("--standby")  # With nobody else, it serves.
    daemon.say("My locker code is otter5523.", "before")
    refused = second.run("start")
    assert refused.returncode == 1 and "--standby" in refused.stderr

    second.stand_by()
    assert "standing by" in second.run("status").stdout
    with pytest.raises(httpx.ConnectError):
        second.http.get("health")
    eventually(lambda: second.files_with("otter5523") and (second.state / "index/memory/catalog.db").exists())
    (second.state / "logs/symbiote.log.1").write_text("An old error that quotes otter5523.\n")
    daemon.say("/forget all otter5523", "other")
    eventually(lambda: (second.state / "forgettings.json").exists())
    eventually(lambda: not second.files_with("otter5523"))  # It may have last looked in the middle of the forgetting.

    model.on("#job", call("exec", command="touch ran"), HANG)
    daemon.post("#job", wait=False)
    eventually(lambda: daemon.wait_for("tool.finished"))
    daemon.say("Is all that stored?", "other")
    second.configure(name="Understudy")
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        model.on("#job", call("exec", command="touch ran"), "Finished.")
        eventually(second.is_up)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    eventually(lambda: "Finished." in second.transcript())
    assert not (second.workspace / "ran").exists()
    assert second.http.get("status").json()["name"] == "Understudy"

    eventually(lambda: waiting(daemon))  # It has woken, and stands by in its turn.
    second.kill()
    eventually(daemon.is_up)
    assert daemon.transcript().count("Finished.") == 1


def test_a_machine_that_was_off_forgets_and_a_deposed_daemon_ends(daemon, second, database):
    second.start().say("My locker code is otter5523.")
    second.stop()
    assert second.files_with("otter5523")
    daemon.configure(storage={"url": database}).start().say("/forget all otter5523", "other")
    try:
        assert "standing by" in second.run("start", "--standby", "--detach").stdout
        assert not second.files_with("otter5523")
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            eventually(lambda: json.loads((second.state / "daemon.json").read_bytes())["url"])
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        assert daemon.process.wait(20) == 1
        assert "taken over" in daemon.output.read_text(encoding="utf-8")
    finally:
        assert second.run("stop").stdout == "Stopped.\n"


def test_all_waits_while_the_database_is_away(daemon, second, postgres, model):
    with TelegramServer() as telegram:
        daemon.configure(storage={"url": postgres.url()}, channels={"telegram": telegram.settings()}).start()
        second.configure(storage={"url": postgres.url()}).stand_by()

        def kill_and_answer(_):
            postgres.kill()
            return call("exec", command="echo once >> ran")

        model.on("#job", kill_and_answer, "Finished.")
        model.on("#chat", "Heard.")
        daemon.post("#job", wait=False)
        eventually(lambda: daemon.http.get("health").status_code == 503)
        assert "database" in str(daemon.http.get("status").json()["problems"])
        refused = daemon.post("Hello", "new")
        assert refused.status_code == 503 and "database" in refused.text
        telegram.say(OWNER, OWNER, "#chat")
        assert "database" in eventually(lambda: telegram.texts(OWNER))[0]
        assert not any(each.get("offset") for each in telegram.given("getUpdates"))
        assert not (daemon.workspace / "ran").exists()
        eventually(lambda: "reach" in waiting(second))

        postgres.start()
        eventually(lambda: "Finished." in daemon.transcript() and "Heard." in telegram.texts(OWNER))
        assert (daemon.workspace / "ran").read_text() == "once\n"
        eventually(lambda: "reach" not in waiting(second))
        assert second.stop().process.returncode == 0
