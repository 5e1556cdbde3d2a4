import os

import pytest

from symbiote.core.tools import ToolError
from tests.tools.bench import Bench


@pytest.mark.parametrize("path", ["../.env", "../symbiote.json", "../state/a", "../../../out/a", "link/a", "a\0", "."])
async def test_paths_out_of_bounds_are_refused(tmp_path, path):
    use = Bench(tmp_path, folders=[tmp_path / "nest"])
    (tmp_path / "out").mkdir()
    (use.root / "link").symlink_to(tmp_path / "out")
    assert (await use("write", path=path, content="x")).failed
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]
    assert not (await use("write", path="../../listed", content="x")).failed


@pytest.mark.parametrize("swapped", ["d", "d/f"])
def test_a_link_that_appears_after_the_check_is_not_followed(tmp_path, monkeypatch, swapped):
    workspace = Bench(tmp_path).workspace
    (tmp_path / "d").mkdir()
    (tmp_path / "d/f").write_bytes(b"outside")
    checked = workspace.resolve("d/f")
    monkeypatch.setattr(workspace, "resolve", lambda _: checked)
    (workspace.root / swapped).parent.mkdir(exist_ok=True)
    (workspace.root / swapped).symlink_to(tmp_path / swapped)
    with pytest.raises(ToolError):
        workspace.read_bytes("d/f", 100)
    with pytest.raises(ToolError):
        workspace.write_bytes("d/f", b"changed")
    assert (tmp_path / "d/f").read_bytes() == b"outside"


async def test_a_pipe_is_refused(tmp_path):
    use = Bench(tmp_path)
    os.mkfifo(use.root / "pipe")
    assert "regular file" in (await use("read", path="pipe")).text
    assert "regular file" in (await use("write", path="pipe", content="x")).text
