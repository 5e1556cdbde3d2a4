import re
import shutil
import sys
from pathlib import Path

import pytest

from symbiote.security import limits, sandbox
from symbiote.security.sandbox import seatbelt
from symbiote.security.sandbox.bubblewrap import Bubblewrap
from symbiote.security.sandbox.environment import Environment
from symbiote.security.sandbox.launch import Access, Route
from symbiote.security.sandbox.owner import Extras
from tests.tools.bench import Bench

sandboxed = pytest.mark.needs("bwrap")


@sandboxed
@pytest.mark.parametrize("listed", [None, ".", "nest/home"])
async def test_a_command_sees_no_secret(tmp_path, monkeypatch, listed):
    monkeypatch.setenv("SOME_KEY", "hush")
    config = tmp_path / "other.json"
    use = Bench(tmp_path, folders=[tmp_path / listed] if listed else [], config=config)
    files = [config, use.home.env, use.home.settings, use.home.state / "journal"]
    for file in files:
        file.write_text("hush", encoding="utf-8")
    result = await use("exec", command=f"env; cat /proc/1/environ {' '.join(map(str, files))}; echo ok > made")
    assert not result.failed and "hush" not in result.text and (use.root / "made").exists()


@sandboxed
async def test_a_listed_folder_is_writable_but_the_home_stays_put(tmp_path):
    use = Bench(tmp_path, folders=[tmp_path])
    assert (await use("exec", command="touch made; mv nest moved", workdir=str(tmp_path))).failed
    assert (tmp_path / "made").exists() and not (tmp_path / "moved").exists()


@sandboxed
@pytest.mark.parametrize("command", ["echo x > SOUL.md", "rm USER.md", "mkdir skills/new", "touch /usr/new"])
async def test_what_steers_the_agent_is_read_only(tmp_path, command):
    result = await Bench(tmp_path)("exec", command=command)
    assert result.failed and ("Read-only" in result.text or "busy" in result.text)


async def test_persona_files_are_written_in_place(tmp_path):
    use = Bench(tmp_path)
    await use("write", path="SOUL.md", content="longer")
    with (use.root / "SOUL.md").open("rb") as held:
        await use("write", path="SOUL.md", content="new")
        assert held.read() == b"new"


@sandboxed
@pytest.mark.parametrize("listed", [".", "papers"])
async def test_a_tainted_turn_cannot_change_what_cannot_be_undone(tmp_path, listed):
    (papers := tmp_path / "papers").mkdir()
    use = Bench(tmp_path, folders=[tmp_path / listed])
    use.too_large = [use.root / "film"]
    for file in papers / "thesis", use.root / "film":
        file.write_text("kept", encoding="utf-8")
    command = f"cat {papers}/thesis > copy; rm {papers}/thesis film || echo > film"
    result = await use("exec", command=command, tainted=True, context={"may_write_folders": False})
    assert result.failed and "write_folders" in result.text
    assert {file.read_text() for file in (papers / "thesis", use.root / "film", use.root / "copy")} == {"kept"}
    assert not (await use("exec", command=command, tainted=True)).failed and not (use.root / "film").exists()


@sandboxed
async def test_each_command_has_a_new_home(tmp_path):
    use = Bench(tmp_path)
    assert not (await use("exec", command="echo x > ~/.curlrc", tainted=True)).failed
    assert (await use("exec", command="ls -A ~ | grep -v gitconfig")).text.startswith("(no output)")
    assert not (use.root / ".curlrc").exists()


async def test_without_a_sandbox_commands_need_approval(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    use = Bench(tmp_path)
    result = await use("exec", command="echo > ran")
    assert result.failed and "without a sandbox" in result.text and not (use.root / "ran").exists()
    result = await use("exec", command="env; sleep 600 &", approved=True)
    assert not result.failed and "PYTEST" not in result.text and result.untrusted


@sandboxed
async def test_limits_leave_everyday_programs_working(tmp_path):
    commands = ["git init -q", "node -e 1", "java -version", "gcc -xc - <<< 'int main(){}'"]
    present = [command for command in commands if shutil.which(command.split()[0], path="/usr/bin")]
    result = await Bench(tmp_path)("exec", command=" && ".join([*present, "ulimit -d", "! unshare -U true"]))
    assert not result.failed and str(limits.MEMORY >> 10) in result.text, result.text


@sandboxed
@pytest.mark.parametrize(("limit", "value", "cause"), [("PROCESSES", 4, "processes"), ("MEMORY", 30 << 20, "memory")])
async def test_a_tree_past_its_limit_is_ended(tmp_path, monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    command = "for i in 1 2 3 4 5 6; do python3 -c 'import time; x = b\"x\" * 9_000_000; time.sleep(60)' & done; wait"
    assert cause in (await Bench(tmp_path)("exec", command=command, timeout=20)).text


@sandboxed
async def test_replacing_a_persona_file_ends_a_running_command(tmp_path):
    use = Bench(tmp_path)
    name = re.search(r"processId (\w+)", (await use("process_start", command="sleep 600")).text)[1]
    (use.root / "draft").touch()
    (use.root / "draft").replace(use.root / "SOUL.md")
    assert "killed because SOUL.md" in (await use("process_poll", processId=name, timeout=20)).text


@sandboxed
async def test_a_hard_link_gives_no_secret(tmp_path):
    use = Bench(tmp_path)
    use.home.env.write_text("hush", encoding="utf-8")
    (use.root / "link").hardlink_to(use.home.env)
    assert (await use("read", path="link")).failed
    assert "hard link" in (await use("exec", command="cat link", approved=True)).text


async def test_a_blocked_bubblewrap_gets_the_apparmor_steps(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    problem = await sandbox.Sandbox(Bench(tmp_path).workspace).problem()
    assert re.search("uid map.*apt install apparmor-profiles.*extra-profiles.*apparmor_parser -r", problem)


async def test_the_macos_profile_lets_the_selected_xcode_be_read(tmp_path, monkeypatch):
    """With a stand-in for sandbox-exec, which accepts any profile."""
    workspace, app = Bench(tmp_path).workspace, tmp_path / "Xcode-beta.app"
    (tmp_path / "link").symlink_to(app / "Contents/Developer")
    (tmp_path / "sandbox-exec").symlink_to(shutil.which("true"))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(seatbelt, "_XCODE_LINKS", [tmp_path / "link", tmp_path / "absent"])
        access = sandbox.Access(scratch=tmp_path / "scratch", route=Route(4567))
        launch = await sandbox.Sandbox(workspace).wrap("git status", workspace.root, access, approved=False)
    profile = launch.arguments[2]
    assert f'(subpath "{app}")' in profile and f'(subpath "{tmp_path}")' not in profile
    assert "(allow ipc-posix-sem)" in profile
    assert launch.environment["xcrun_db"] == str(tmp_path / "scratch/xcrun_db")
    assert re.findall(r"network-\w+ \(.*?\)", profile) == ['network-outbound (remote tcp "localhost:4567")']


@sandboxed
@pytest.mark.skipif(sys.platform != "linux", reason="only bubblewrap copies files")
async def test_the_systems_small_files_are_the_same_inside_and_read_only(tmp_path):
    use = Bench(tmp_path)
    result = await use("exec", command="cp /etc/passwd copy; touch /etc/passwd")
    assert (use.root / "copy").read_bytes() == Path("/etc/passwd").read_bytes()
    assert result.failed and "Read-only" in result.text


@pytest.mark.skipif(sys.platform != "linux", reason="only bubblewrap copies files")
@pytest.mark.parametrize("folders", [[], ["/etc"], ["/"]])
def test_no_copy_is_made_into_a_folder_of_the_machine(tmp_path, folders):
    backend = Bubblewrap(Bench(tmp_path, folders=folders).workspace, Environment())
    backend.usage = "--perms"
    assert ("--file" in backend.command("true", tmp_path, Access(), [], Extras()).arguments) == (not folders)
