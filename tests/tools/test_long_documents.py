from symbiote.tools import documents
from tests.documents import SCAN, pdf, pptx


def test_past_the_time_for_layout_no_words_are_lost(monkeypatch):
    monkeypatch.setattr(documents, "LAYOUT_SECONDS", 0)
    first, scan, blank = documents.parts(pdf("High tide", SCAN, ""), "a.pdf")
    assert (first, scan, blank) == ("[Page 1]\nHigh tide", documents.scan_mark(2), "[Page 3 is blank.]")
    [slides] = documents.parts(pptx("Ebb", "Flow"), "a.pptx")
    assert slides.startswith("[Slides 1 to 2]") and "Ebb" in slides and "Flow" in slides
