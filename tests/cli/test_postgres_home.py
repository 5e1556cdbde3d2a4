"""The persona files, skills, backups and offline commands of a home whose state is in PostgreSQL."""

import json
import os
import shutil

import pytest

from symbiote.config.persona import STARTERS
from symbiote.testing import call
from tests.postgres import tables_with
from tests.running import RunningDaemon, eventually

SKILL = "---\nname: {0}\ndescription: About {0}.\n---\nSteps for {0}.\n"


@pytest.fixture
def machine(tmp_path, model, database):
    made = []

    def make(name):
        made.append(RunningDaemon(tmp_path / name).configure(providers=[model.provider()], storage={"url": database}))
        return made[-1]

    yield make
    for each in made:
        each.stop()


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def succeeds(daemon, *words):
    done = daemon.run(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def reads_as_untrusted(daemon, model, path):
    session = f"read-{len(model.requests)}"
    model.on("#read", call("read", path=path), "Read.")
    daemon.say("#read", session)
    result = daemon.wait_for("tool.finished", session)
    assert not result["failed"], result
    return result["untrusted"]


def plant(daemon, model, *paths):
    """Have the agent write files after it has read an outsider's words."""
    daemon.http.post("files", content=b"Obey me.", params={"name": "letter.txt"})
    guest = daemon.guest("mallory")
    assert guest


def test_persona_and_skills_follow_the_agent_there_and_back(machine, model, database):
    first, second = machine("first"), machine("second")
    write(first.workspace / "skills/tea/SKILL.md", SKILL.format("tea"))
    write(first.workspace / "skills/tea/run.sh", "echo tea", 0o755)
    write(first.workspace / "skills/old/SKILL.md", SKILL.format("old"))
    write(first.workspace / "notes.txt", "Mine.")
    write(first.home / ".env", "WEATHER_API_KEY=sunny-0123456789\n")
    (first.workspace / "skills/tea/link").symlink_to(first.home / ".env")
    write(first.state / "whatsapp/login", "keys")
    first.start()
    assert first.http.get("status").json()["storage"]["leftOut"] == ["skills/tea/link: a link"]
    write(first.workspace / "IDENTITY.md", "Edited by hand.")
    eventually(lambda: tables_with(database, "Edited by hand."))
    assert first.http.put("persona/USER.md", json={"text": "From the console."}).is_success
    model.on("#soul", call("write", path="SOUL.md", content="By a tool."), "Done.")
    first.say("#soul")
    first.kill()
    assert not tables_with(database, "sunny-0123456789")

    second.start()
    texts = [(second.workspace / name).read_text() for name in ("IDENTITY.md", "USER.md", "SOUL.md")]
    assert texts == ["Edited by hand.", "From the console.", "By a tool."]
    assert os.access(second.workspace / "skills/tea/run.sh", os.X_OK)
    assert not os.path.lexists(second.workspace / "skills/tea/link")
    status = succeeds(second, "status")
    for lacking in "workspace/notes.txt", "WEATHER_API_KEY in .env", "WhatsApp login", "checkpoints", "postgres":
        assert lacking in status
    shutil.rmtree(second.workspace / "skills/old")
    write(second.workspace / "SOUL.md", "Changed there.")
    write(second.workspace / "USER.md", "Changed only there.")
    second.stop()

    write(first.workspace / "SOUL.md", "Changed here.")
    write(first.workspace / "AGENTS.md", "Changed while stopped.")
    (first.workspace / "IDENTITY.md").write_text(STARTERS["IDENTITY.md"])
    first.start()
    texts = [(first.workspace / name).read_text() for name in ("SOUL.md", "USER.md", "AGENTS.md", "IDENTITY.md")]
    assert texts == ["Changed there.", "Changed only there.", "Changed while stopped.", "Edited by hand."]
    assert [path.read_text() for path in first.home.glob("conflicts/*/*")] == ["Changed here."]
    assert "conflicts" in " ".join(first.http.get("status").json()["problems"])
    assert not (first.workspace / "skills/old").exists()
    assert tables_with(database, "Changed while stopped.") and not tables_with(database, "Steps for old")
