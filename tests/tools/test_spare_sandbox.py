"""The second of two commands runs in a sandbox that was built ahead, unless anything about it has changed."""

import asyncio
import shutil

import pytest

from symbiote.tools import spawn
from tests.tools.bench import Bench

pytestmark = pytest.mark.needs("bwrap")
BUILT_AHEAD = "grep -c 'REP[L]Y' /proc/1/cmdline"


@pytest.fixture
async def use(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    await bench.processes.close()


async def spare(use):
    """Run a command, and wait until the spare that follows it has all its mounts."""
    await use("exec", command="touch /tmp/left ~/left")
    async with asyncio.timeout(30):
        while not (found := use.processes._spawner._spare) or not _waits(found[1].process.pid):
            await asyncio.sleep(0.01)
    return found[1].process


def _waits(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as children, open(f"/proc/{pid}/comm") as name:
        return name.read() == "bash\n" or any(map(_waits, children.read().split()))


async def test_a_spare_is_as_fresh_and_as_limited_as_any_sandbox(use):
    probe = " ls /tmp/left ~/left; ulimit -a; env | sort; cat; pwd; echo $0 $# 'é\\n\t'\nexit 3 "
    first = await use("exec", command=probe)
    assert (await use("exec", command=BUILT_AHEAD, pty=True)).text.startswith("0")
    await spare(use)
    assert await use("exec", command=probe) == first and "exit code 3" in first.text
    await spare(use)
    assert (await use("exec", command=BUILT_AHEAD)).text.startswith("1")


@pytest.mark.parametrize("name", ["SOUL.md", "skills"])
async def test_what_was_replaced_since_is_still_read_only(use, name):
    await spare(use)
    path = use.root / name
    if path.is_dir():
        shutil.rmtree(path)
        path.mkdir()
    else:
        path.unlink()
        path.touch()
    assert "Read-only" in (await use("exec", command=f"touch {name}")).text


async def test_a_call_with_other_rights_or_another_folder_gets_its_own(use):
    (use.root / "groups").mkdir()
    (use.root / "work").mkdir()
    await spare(use)
    assert "Read-only" in (await use("exec", command="touch groups/x", tainted=True)).text
    await spare(use)
    assert (await use("exec", command="pwd", workdir="work")).text.startswith(f"{use.root}/work")


async def test_an_unused_spare_ends(use, monkeypatch):
    first = await spare(use)
    monkeypatch.setattr(spawn, "SPARE_SECONDS", 0)
    await use("exec", command=f"true {'x' * 2000}")
    await asyncio.wait_for(first.wait(), 30)
    await asyncio.wait_for(use.processes._spawner._keeper, 30)
    assert use.processes._spawner._spare is None
