import json
import os

from tests.cli.test_backup import contents

KEY = "a-key-of-the-other-agent"
SKILL = "---\nname: tea\ndescription: Brews tea.\n---\nSteep it.\n"


def lay(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def test_openclaw_moves_into_a_running_agent_and_again_changes_nothing(agent, model, tmp_path):
    files = {
        "openclaw.json": f"// mine\n{{agents: {{defaults: {{workspace: '~/clawd'}}}}, gateway: {{token: '{KEY}',}}}}",
        "credentials/oauth.json": "{}",
        "skills/tea/SKILL.md": SKILL.replace("Steep", "Boil"),
    }
    lay(tmp_path / "user/.openclaw", files)
    files = {
        "SOUL.md": "\ufeffSpeak like a sailor.\r\n",
        "USER.md": "Theirs.",
        "IDENTITY.md": "Café".encode("utf-16"),
        "TOOLS.md": "Notes.",
        "MEMORY.md": f"The boat is called Petrel. The gateway takes {KEY}, and the model sk-{'a1' * 15}.",
        "memory/2025-03-04.md": "Bought an anchor.",
        "skills/tea/SKILL.md": SKILL,
        "skills/tea/scripts/brew.sh": f"echo {KEY}",
        "skills/tea/.env": "A=1",
        "skills/tea/credentials.json": "{}",
        "skills/broken/SKILL.md": "No front matter.",
    }
    old = lay(tmp_path / "user/clawd", files)
    (old / "skills/tea/scripts/brew.sh").chmod(0o755)
    (old / "AGENTS.md").symlink_to(tmp_path / "user/.openclaw/openclaw.json")
    (agent.workspace / "USER.md").write_text("Mine.")
    agent.env["HOME"], theirs = str(tmp_path / "user"), contents(tmp_path / "user")

    done = agent.run("init", "--from", "openclaw")
    assert done.returncode == 0, done.stderr
    left = done.stdout.partition("Left:")[2]
    for word in (
        "own USER.md",
        "UTF-8",
        "TOOLS.md",
        "AGENTS.md: links",
        "broken",
        ".env",
        "another skill",
        "openclaw.json",
    ):
        assert word in left
    agent.say("What is the boat called?")
    assert all(map(model.saw, ["like a sailor", "Mine.", "tea: Brews tea.", "Petrel"]))
    (anchor, *_) = agent.http.get("memory/search", params={"q": "anchor"}).json()["results"]
    assert anchor["at"].startswith("2025-03-04")
    assert os.access(agent.workspace / "skills/tea/scripts/brew.sh", os.X_OK)
    assert sorted(os.listdir(agent.workspace / "skills/tea")) == ["SKILL.md", "scripts"]
    ours = contents(agent.workspace)
    assert KEY not in str(ours) and not agent.files_with(KEY) and not agent.files_with("sk-a1a1")
    assert "0 added, 2 already known" in agent.run("init", "--from", "openclaw").stdout
    assert contents(agent.workspace) == ours and contents(tmp_path / "user") == theirs


def test_hermes_and_nanobot_move_into_a_stopped_one(daemon, tmp_path):
    files = {
        "config.yaml": "model:\n  default: m\n",
        ".env": f"OPENROUTER_API_KEY={KEY}\n",
        "memories/MEMORY.md": f"The boat is called Petrel.\r\n§\r\nThe router takes {KEY}.",
        "memories/USER.md": "Lives in Oslo.\n§\nSails.",
        "skills/.bundled_manifest": "shipped:0123\n",
        "skills/home/tea/SKILL.md": SKILL,
        "skills/home/shipped/SKILL.md": SKILL,
        "state.db": "",
    }
    said = daemon.run("init", "--from", "hermes", "--from-path", lay(tmp_path / "h", files)).stdout
    assert "2 added" in said and "shipped: it came with" in said and "state.db: chat history" in said
    assert (daemon.workspace / "USER.md").read_text() == "Lives in Oslo.\n\nSails."
    assert os.listdir(daemon.workspace / "skills") == ["tea"] and not daemon.files_with(KEY)

    files = {
        "config.json": json.dumps({"providers": {"groq": {"apiKey": KEY}}}),
        "workspace/SOUL.md": f"Be brief. {KEY}",
        "workspace/memory/MEMORY.md": "The dog is called Biscuit.",
        "workspace/memory/history.jsonl": "",
    }
    said = daemon.run("init", "--from", "nanobot", "--from-path", lay(tmp_path / "n", files) / "workspace").stdout
    assert (
        "history.jsonl: chat history" in said and (daemon.workspace / "SOUL.md").read_text() == "Be brief. [redacted]"
    )
    assert "Biscuit" in daemon.run("memory", "search", "dog").stdout


def test_a_wrong_folder_is_named_and_nothing_is_made(daemon, tmp_path):
    broken = lay(tmp_path / "broken", {"config.json": "{", "workspace/SOUL.md": "Hm."})
    for folder, cause in (tmp_path / "none", "no folder"), (daemon.workspace, "no persona"), (broken, "syntax error"):
        refused = daemon.run("init", "--from", "nanobot", "--from-path", folder)
        assert refused.returncode == 1 and cause in refused.stderr and not daemon.state.exists()
