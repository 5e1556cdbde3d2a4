import json

import pytest


@pytest.mark.parametrize("running", [False, True])
def test_every_command_with_and_without_the_daemon(daemon, running):
    if running:
        daemon.start()
    notes = daemon.folder / "notes"
    notes.mkdir()
    lines = ['{"id": "a/..", "text": "The ferry leaves at noon"}', "{broken", '{"id": "b", "text": "The gate is red"}']
    (notes / "old.jsonl").write_text("\n".join(lines), encoding="utf-8")
    (notes / "2024-03-01.md").write_text("# Café\nThe ferry code is zebra7741.", encoding="utf-8")
    (notes / "chat.txt").write_text("01/02/24, 10:00 - Sam: hello", encoding="utf-8")

    first = daemon.run("memory", "import", notes)
    assert first.returncode == 1 and "Added 3" in first.stdout, first.stderr
    assert "old.jsonl, line 2" in first.stderr and "--date-order" in first.stderr
    second = daemon.run("memory", "import", notes, "--date-order", "dmy")
    assert second.returncode == 0 and "Added 1, skipped 3" in second.stdout
    assert json.loads(daemon.run("memory", "search", "noon", "--json").stdout)["results"][0]["id"] == "a/.."

    refused = daemon.run("memory", "forget", "ferry", "code", input="n\n")
    assert refused.returncode == 1 and "zebra7741" in refused.stdout and "noon" not in refused.stdout
    assert "Forgot 1" in daemon.run("memory", "forget", "ferry", "code", "--yes").stdout
    assert "Forgot 1" in daemon.run("memory", "forget", "a/..").stdout
    daemon.run("memory", "export", "out.jsonl")
    exported = (daemon.folder / "out.jsonl").read_text(encoding="utf-8").splitlines()
    assert sorted(json.loads(line)["text"] for line in exported) == ["The gate is red", "hello"]
    assert json.loads(daemon.run("memory", "stats", "--json").stdout)["records"] == 2
    assert daemon.run("memory", "check").stdout == "Memory is in order.\n"
