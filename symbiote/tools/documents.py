"""The text of documents, and pictures of scanned pages. Only `readable_worker` imports this, in its own process."""

import io
import re
import time
import zipfile
from collections.abc import Iterator
from contextlib import closing

import anydoc
import pypdfium2

from symbiote.core.errors import Invalid
from symbiote.tools.document_marks import is_pdf, scan_mark

SCAN_PIXELS = 1568
LAYOUT_SECONDS = 3
"""Of CPU time. The copy of a page holds all that it shares with others, so the rest is read in a cheaper way."""
LOCKED = "The document is locked with a password, or by DRM. Ask for a copy that is not."
_SLIDES = "ppt/presentation.xml"
_SLIDE = re.compile(rb"<(?:\w+:)?sldId\s[^>]*/>")


def parts(data: bytes, name: str) -> Iterator[str]:
    """Markdown, a page or a slide at a time. Raises Invalid."""
    try:
        if is_pdf(data):
            yield from _pages(_open_pdf(data))
        elif (kind := anydoc.format_from_bytes(data) or anydoc.format_from_path(name)) == "pptx":
            yield from _slides(data)
        else:
            yield _markdown(data, kind)
    except anydoc.EncryptedError:
        raise Invalid(LOCKED) from None
    except anydoc.UnsupportedError:
        raise Invalid("This binary file is damaged, or is no PDF, Office, OpenDocument or EPUB document.") from None
    except anydoc.ResourceLimitError:
        raise Invalid("The document is too large or too complex to read.") from None
    except (anydoc.ConvertError, pypdfium2.PdfiumError, zipfile.BadZipFile):
        raise Invalid("The document is damaged.") from None


def picture(data: bytes, number: int) -> bytes:
    """A page of a PDF, as JPEG."""
    page = _open_pdf(data)[number - 1]
    page.render(scale=SCAN_PIXELS / max(page.get_size())).to_pil().save(out := io.BytesIO(), "JPEG", quality=95)
    return out.getvalue()


def _markdown(data: bytes, kind: anydoc.Format | None) -> str:
    return anydoc.to_markdown_bytes(data, kind, ocr="reject").strip()  # The other choice uploads the file.


def _open_pdf(data: bytes) -> pypdfium2.PdfDocument:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        raise Invalid(LOCKED if locked else "The PDF is damaged.") from None
    pdf.init_forms()
    return pdf


def _pages(pdf: pypdfium2.PdfDocument) -> Iterator[str]:
    """anydoc marks no pages, and refuses a whole file for one scan, so it is given one page at a time."""
    until = time.process_time() + LAYOUT_SECONDS
    for number, page in enumerate(pdf, 1):
        if pdf.formenv:
            page.flatten()  # What was filled in becomes part of the page.
        text = _laid_out(pdf, number - 1) if time.process_time() < until else _bare(pdf, number - 1)
        if text:
            yield f"[Page {number}]\n{text}"
        elif next(page.get_objects(), None) is None:
            yield f"[Page {number} is blank.]"
        else:  # A scanner may have put the words that it recognised behind the picture.
            yield "\n".join([scan_mark(number), *page.get_textpage().get_text_bounded().splitlines()])
        page.close()


def _laid_out(pdf: pypdfium2.PdfDocument, index: int) -> str:
    with pypdfium2.PdfDocument.new() as single:
        single.import_pages(pdf, [index])
        single.save(out := io.BytesIO())
    try:
        return _markdown(out.getvalue(), "pdf")
    except (anydoc.NeedsOcrError, anydoc.UnsupportedError, anydoc.MalformedError):
        return ""


def _bare(pdf: pypdfium2.PdfDocument, index: int) -> str:
    """Lines without headings or tables. The page is loaded anew, since only that shows a flattened form."""
    with closing(pdf[index]) as page:
        return "\n".join(page.get_textpage().get_text_bounded().strip().splitlines())


def _slides(data: bytes) -> Iterator[str]:
    """anydoc runs slides together, so it is given copies of the deck that each list one slide."""
    if not zipfile.is_zipfile(io.BytesIO(data)):  # Locked or damaged: anydoc says which.
        yield _markdown(data, "pptx")
        return
    with zipfile.ZipFile(io.BytesIO(data)) as deck, zipfile.ZipFile(rest := io.BytesIO(), "w") as copy:
        listing = deck.read(_SLIDES) if _SLIDES in deck.namelist() else b""
        for name in deck.namelist():
            if name != _SLIDES and name.endswith((".xml", ".rels")):
                copy.writestr(name, deck.read(name))
    if not (slides := list(_SLIDE.finditer(listing))):
        yield _markdown(data, "pptx")
    until = time.process_time() + LAYOUT_SECONDS
    for number, slide in enumerate(slides, 1):
        last = number if time.process_time() < until else len(slides)
        listed = listing[slide.start() : slides[last - 1].end()]
        with zipfile.ZipFile(single := io.BytesIO(rest.getvalue()), "a") as copy:
            copy.writestr(_SLIDES, listing[: slides[0].start()] + listed + listing[slides[-1].end() :])
        mark = f"[Slide {number}]" if last == number else f"[Slides {number} to {last}]"
        yield f"{mark}\n{_markdown(single.getvalue(), 'pptx')}"
        if last == len(slides):
            break
