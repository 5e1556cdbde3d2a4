"""A home of format 1 is given a database while it runs, moves in, and leaves again by a backup."""

import json

from tests.postgres import tables_with
from tests.running import RunningDaemon, eventually
from tests.storage.test_old_homes import old  # noqa: F401


def test_an_old_home_moves_in_and_out(old, model, postgres, tmp_path):  # noqa: F811
    def succeeds(daemon, *words):
        done = daemon.run(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def back_end():
        return old.http.get("status").raise_for_status().json()["storage"]["backEnd"]

    url = postgres.url().replace("postgres@", "postgres:hush-stoat-4471@")
    model.on("#hang", "Resumed.")
    old.start()
    changed = old.http.patch("settings", json={"storage": {"url": url}})
    assert changed.json()["restartNeeded"] == ["storage.url"] and back_end() == "files"
    wrong = old.http.patch("settings", json={"storage": {"url": url.replace("hush", "a@hush")}})
    assert wrong.status_code == 400 and "storage.url" in wrong.text
    chats = {each["id"] for each in old.http.get("sessions").json()["sessions"]}

    old.stop().start().say("My locker code is otter5523.", "gym")
    assert back_end() == "postgres" and tables_with(url, "flowerpot")
    shown = [changed.text, wrong.text, *(old.http.get(path).text for path in ("settings", "status"))]
    assert "stoat" not in json.dumps([*shown, (old.home / "symbiote.json").read_text()])
    succeeds(old, "backup", saved := tmp_path / "saved.tar.gz")
    postgres.stop()
    eventually(lambda: old.http.get("status").json()["storage"]["state"] == "down")
    assert old.post("Anyone there?").status_code == 503
    assert old.stop().process.returncode == 0 and not old.files_with("stoat-4471")

    postgres.start()
    fresh = RunningDaemon(tmp_path / "fresh").configure(storage={"url": url})
    assert model.provider()["model"] in succeeds(fresh, "usage")
    succeeds(fresh, "memory", "forget", "--yes", "--all", "otter5523")
    assert not tables_with(url, "otter5523")

    succeeds(fresh, "restore", "--force", saved)
    fresh.configure(storage={}, providers=[model.provider()]).start()
    try:
        assert {each["id"] for each in fresh.http.get("sessions").json()["sessions"]} >= {*chats, "gym"}
    finally:
        fresh.stop()
