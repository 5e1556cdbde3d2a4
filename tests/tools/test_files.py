import re

import pytest


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"\xef\xbb\xbfa\r\nb\r\nc", "a\nb", "x\ny\nz", b"\xef\xbb\xbfx\r\ny\r\nz\r\nc"),
        (b"a\r\nb\nc\r\n", "b", "x\ny", b"a\r\nx\ny\nc\r\n"),
        (b"a\r\nb", "\nb", "\nc", b"a\r\nc"),
        (b"caf\xe9 (a)\n", "(a)", "\\1", b"caf\xe9 \\1\n"),
    ],
)
async def test_edit_keeps_what_it_does_not_touch(use, before, old, new, after):
    file = use.root / "f"
    file.write_bytes(before)
    file.chmod(0o750)
    mode = file.stat().st_mode
    assert not (await use("edit", path="f", oldText=old, newText=new)).failed
    assert (file.read_bytes(), file.stat().st_mode) == (after, mode)


@pytest.mark.parametrize(("old", "cause"), [("z", "not found"), ("aa", "more than once"), ("", "empty")])
async def test_edit_needs_exactly_one_match(use, old, cause):
    (use.root / "f").write_bytes(b"aaa")
    result = await use("edit", path="f", oldText=old, newText="b")
    assert result.failed and cause in result.text
    assert (use.root / "f").read_bytes() == b"aaa"


@pytest.mark.parametrize("text", ["é line\n" * 9000, "a\n" + "é" * 50_000 + "\nb", "x" * 15_800 + "\n"], ids=len)
async def test_following_the_hints_reads_the_whole_file(use, text):
    (use.root / "f").write_text(text, encoding="utf-8-sig", newline="\r\n")
    whole, where = "", {}
    while True:
        page = (await use("read", path="f", **where)).text
        assert len(page) <= 16_000
        hint = re.search(r"(\n\[Line |\[Lines ).*\]$", page)
        whole += page[: hint.start()] if hint else page
        if not hint:
            break
        where = dict(re.findall(r"(\w+)=(\d+)", hint[0]))
    assert whole == text


async def test_read_says_what_it_found(use):
    await use("write", path="d/lines", content="a\nb\nc\n")
    (use.root / "picture").write_bytes(b"\x89PNG\0")
    assert (await use("read", path="d/lines", offset=2, limit=1)).text == "b\n[Lines 2-2. Continue with offset=3.]"
    assert "3 lines" in (await use("read", path="d/lines", offset=4)).text
    assert (await use("read", path=".")).text == "d/\npicture"
    assert "binary" in (await use("read", path="picture")).text
    assert "No such file" in (await use("read", path="absent")).text
