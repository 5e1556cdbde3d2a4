"""The persona files, skills, backups and offline commands of a home whose state is in PostgreSQL."""

import json
import os
import shutil
import subprocess
import tarfile

import pytest

from symbiote.config.home import Home
from symbiote.config.persona import STARTERS
from symbiote.daemon.instance import running
from symbiote.security.mirror.plan import plan
from symbiote.security.mirror.rows import StoredFile
from symbiote.security.mirror.tree import Tree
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


def test_persona_and_skills_follow_the_agent_there_and_back(machine, model, database):
    first, second = machine("first"), machine("second")
    write(first.workspace / "skills/tea/SKILL.md", SKILL.format("tea"))
    write(first.workspace / "skills/tea/run.sh", "echo tea", 0o755)
    write(first.workspace / "skills/old/SKILL.md", SKILL.format("old"))
    write(first.workspace / "notes.txt", "Mine.")
    write(first.home / ".env", "WEATHER_API_KEY=sunny-0123456789\n")
    (first.workspace / "skills/tea/link").symlink_to(first.home / ".env")
    write(first.state / "whatsapp/login", "keys")
    first.configure(tools={"grants": {"ana": ["write"]}}).start()
    model.on("#hers", call("write", path="hers.txt", content="Hers."), "Written.")
    first.say("#hers", "hers", first.guest("ana"))
    os.link(first.workspace / "hers.txt", first.workspace / "skills/tea/planted.txt")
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
    assert reads_as_untrusted(second, model, "skills/tea/planted.txt")
    assert not reads_as_untrusted(second, model, "skills/tea/SKILL.md")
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
    (first.workspace / "hers.txt").write_text("Hers, with a new date.")
    assert reads_as_untrusted(first, model, "hers.txt")
    assert tables_with(database, "Changed while stopped.") and not tables_with(database, "Steps for old")


def test_commands_without_a_daemon_use_the_database_and_a_backup_leads_out(machine, model, database, tmp_path):
    first, second, third = machine("first"), machine("second"), machine("third")
    write(tmp_path / "tea/SKILL.md", SKILL.format("tea"))
    write(tmp_path / "notes.txt", "The key is under the flowerpot.")
    write(first.workspace / "SOUL.md", "Mine.")
    succeeds(first, "memory", "import", tmp_path / "notes.txt")
    succeeds(second, "skills", "install", "--yes", tmp_path / "tea")
    first.start().say("My locker code is otter5523.", "gym")
    assert (first.workspace / "skills/tea/.origin.json").exists()

    assert "otter5523" in succeeds(second, "sessions", "show", "gym")
    assert "flowerpot" in succeeds(second, "memory", "search", "key")
    assert "serves the database" in second.run("memory", "import", tmp_path / "notes.txt").stderr
    checks = json.loads(second.run("doctor", "--json").stdout)["checks"]
    assert [each["level"] for each in checks if each["check"] in ("config", "storage")][:2] == ["ok", "ok"]
    first.say("And the gate code is heron7741.", "gym")
    succeeds(second, "backup", file := tmp_path / "saved.tar.gz")
    with subprocess.Popen(second.command("start", "--standby"), env=second.env) as standby:
        try:
            eventually(lambda: (instance := running(Home(second.home))) and instance.waiting)
            first.say("The shed code is stoat9902.", "gym")
            succeeds(second, "backup", tmp_path / "standby.tar.gz")
        finally:
            standby.terminate()
    with tarfile.open(tmp_path / "standby.tar.gz") as archive:
        [journal] = [each for each in archive if each.name.startswith("state/sessions/gym")]
        assert b"stoat9902" in archive.extractfile(journal).read()
    first.stop()

    assert "storage.schema" in succeeds(third, "restore", "--force", file)
    assert (third.workspace / "SOUL.md").read_text() == "Mine."
    assert "never merged" in third.run("start").stderr
    for storage in {}, {"url": database, "schema": "restored"}:
        third.configure(storage=storage).start()
        assert "heron7741" in third.transcript("gym", "user")[-1]
        assert third.http.get("status").json()["storage"]["backEnd"] == ("postgres" if storage else "files")
        third.stop()


def test_a_stored_name_never_leads_out_of_the_skills(tmp_path):
    root = tmp_path / "workspace"
    (root / "skills").mkdir(parents=True)
    (root / "skills/out").symlink_to(tmp_path)
    names = "../x", "/x", "skills/../../x", "skills/%2E%2E/x", "skills//x", "skills/a%00", "x", "skills/out/x"
    rows = {name: StoredFile(name, "0" * 64) for name in (*names, "skills/fine/SKILL.md")}
    assert [row.key for row in plan(Tree(root), rows, {}).take] == ["skills/fine/SKILL.md"]
    with pytest.raises(OSError):
        Tree(root).write(rows["skills/out/x"], b"")


def test_a_plugins_own_lines_stay_its_own(machine):
    daemon = machine("only")
    write(own := daemon.state / "plugin.jsonl", '{"seen": 1}\n')
    daemon.start().stop()
    write(own, '{"seen": 1}\n{"seen": 2}\n')
    daemon.start().say("Hello")
    assert own.read_text() == '{"seen": 1}\n{"seen": 2}\n'


def test_facts_are_listed_without_a_daemon_right_after_they_were_said(machine):
    daemon = machine("only").start()
    daemon.say("I am allergic to kiwi.")
    assert "kiwi" in succeeds(daemon.stop(), "memory", "facts")
