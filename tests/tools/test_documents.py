import io
import re

import PIL.Image
import pillow_heif
import pytest

from symbiote.testing import call
from tests.documents import SCAN, docx, epub, pdf, pptx, xlsx

PASSWORD = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
CASES = {
    "a.pdf": (pdf("Rent", "", "Deposit"), r"\[Page 1\].*Rent.*\[Page 2 is blank.*\[Page 3\].*Deposit"),
    "no-suffix": (docx("Miete fällig"), "^Miete fällig$"),
    "a.xlsx": (xlsx(May=[["seeds", "35"]], June=[["hose", "9"]]), r"## May.*seeds \| 35.*## June.*hose \| 9"),
    "a.pptx": (pptx("Hello", "Bees"), r"^\[Slide 1\]\nHello\n\n\[Slide 2\]\nBees$"),
    "a.epub": (epub("Call me later"), "Call me later"),
    "locked.pdf": (pdf("Rent", trailer=PASSWORD), "locked with a password"),
    "cut.pdf": (pdf("Rent")[:60], "damaged"),
    "cut.docx": (docx("Rent")[:200], "damaged"),
    "wide.txt": ("größe\r\n".encode("utf-16"), "^größe\n$"),
    "old.txt": ("a\n会议".encode("gbk"), "not UTF-8 text: line 2 has the byte 0xBB"),
}


@pytest.mark.parametrize("name", CASES)
async def test_read_gives_the_text_or_the_cause(use, name):
    data, expected = CASES[name]
    (use.root / name).write_bytes(data)
    assert re.search(expected, (await use("read", path=name)).text, re.DOTALL)


async def test_paging_parses_once_and_a_change_is_seen(use, monkeypatch):
    (use.root / "a.xlsx").write_bytes(xlsx(All=[[f"row {n}", "x"] for n in range(2000)]))
    offset = re.search(r"offset=(\d+)", (await use("read", path="a.xlsx")).text)[1]
    with monkeypatch.context() as patch:
        patch.setattr("symbiote.security.workers.child_process", None)
        assert "row 1500" in (await use("read", path="a.xlsx", offset=offset)).text
    (use.root / "a.xlsx").write_bytes(xlsx(All=[["new"]]))
    assert "new" in (await use("read", path="a.xlsx")).text


async def test_scans_come_as_pictures_a_few_at_a_time(use):
    (use.root / "a.pdf").write_bytes(pdf("Cover", *[SCAN] * 5))
    first = await use("read", path="a.pdf")
    assert "Cover" in first.text and "Page 5 is a scan" in first.text and len(first.images) == 4
    rest = await use("read", path="a.pdf", offset=re.search(r"offset=(\d+)", first.text)[1])
    assert rest.text.startswith("[Page 6 is a scan") and len(rest.images) == 1


@pytest.mark.parametrize(
    ("data", "old", "new"),
    [(b"caf\xe9 a", "a", "é"), ("a\n".encode("utf-16"), "a", "b"), (pdf("Rent"), "Rent", "Lease")],
    ids=["latin", "wide", "pdf"],
)
async def test_a_change_that_would_corrupt_a_file_is_refused(use, data, old, new):
    (use.root / "f").write_bytes(data)
    assert "not UTF-8" in (await use("edit", path="f", oldText=old, newText=new)).text
    assert "not UTF-8" in (await use("write", path="f", content=new, append=True)).text
    assert (use.root / "f").read_bytes() == data


async def test_edit_does_not_split_a_character(use):
    (use.root / "f").write_bytes("表".encode("shift_jis"))  # Its second byte is a backslash.
    assert "not UTF-8" in (await use("edit", path="f", oldText="\\", newText="/")).text


def test_attachments_are_kept_read_and_forgotten(daemon, model):
    pillow_heif.from_pillow(PIL.Image.new("RGB", (64, 64), "red")).save(photo := io.BytesIO())
    files = [("file", ("Cafe\u0301 領収書.HEIC", photo.getvalue())), ("file", ("किराया.pdf", pdf("Rent", SCAN)))]
    assert daemon.start().http.post("chat", data={"text": "the quokka papers"}, files=files).is_success
    kept, lease = sorted(daemon.workspace.glob("inbox/*"))
    assert kept.name.startswith("Café_領収書-") and kept.read_bytes() == photo.getvalue()
    assert lease.name.startswith("किराया-") and model.requests[-1].images == 1
    model.on("#read", call("read", path=f"inbox/{lease.name}"), "Done.")
    daemon.say("#read", "other")
    assert "Rent" in str(model.results()) and model.requests[-1].images == 1
    assert daemon.say("/forget quokka", "third").startswith("Forgot")
    assert not list(daemon.workspace.glob("inbox/*"))
