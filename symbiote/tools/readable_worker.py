"""The process behind `Reader`."""

import base64
import json
import os
import re
import sys
from contextlib import suppress
from copy import deepcopy
from typing import Any
from urllib.parse import urljoin

from symbiote.core.errors import Invalid
from symbiote.security.worker_loop import serve

MOST_MEMORY = 1 << 30
MOST_CPU_SECONDS = 60
MOST_LINKS = 1000
LONGEST_LINK = 2000
SMALL_PAGE = 2000
_URL = re.compile(r"""https?://(?:\[[0-9a-f:]+\])?(?:[^\s<>"`\\()\[\]]|\([^\s<>"()]{0,200}\))*""", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # lxml refuses to store these.
_XML_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")  # lxml refuses decoded text that names an encoding.
_BLOCKS = "p div br li tr dt dd h1 h2 h3 h4 h5 h6 pre section article header footer nav blockquote".split()


def _page(data: bytes, mime: str, charset: str | None, url: str) -> tuple[str, list[str]]:
    """The text, and the links that the markup names."""
    from w3lib.encoding import html_to_unicode

    _, text = html_to_unicode(f"{mime}; charset={charset}" if charset else None, data, url=url)
    unlabelled = mime == "application/octet-stream"
    if mime in ("text/html", "application/xhtml+xml") or (unlabelled and re.match(r"(?i)\s*<(!doctype )?html", text)):
        return _html(text, url) if text.strip() else ("", [])
    if not mime.startswith("text/") and "\0" in text[:4096]:
        raise Invalid("The address holds a binary file, not a page, document, picture or text.")
    if mime.endswith("json"):
        with suppress(ValueError, RecursionError):  # Undoes escapes, which would hide links and other scripts.
            text = json.dumps(json.loads(text), ensure_ascii=False)
    return text, []


def _html(markup: str, url: str) -> tuple[str, list[str]]:
    import trafilatura

    markup = _XML_DECLARATION.sub("", markup)
    # trafilatura declines fragments that do not call themselves HTML.
    tree = trafilatura.load_html(markup if "<html" in markup.lower() else f"<html><body>{markup}</body></html>")
    if tree is None:
        return markup, []
    with suppress(ValueError):
        url = urljoin(url, tree.xpath("string(//base/@href)"))
    links = []
    for anchor in tree.xpath("//a[@href]"):
        target, link = anchor.attrib.pop("href").strip(), ""
        with suppress(ValueError):
            link = urljoin(url, target).replace(" ", "%20")
            if target[:1] not in ("", "#") and link.startswith(("http://", "https://")):
                anchor.set("href", link)
                links.append(link)
    title = " ".join(tree.xpath("string(//title)").split())
    for hidden in tree.xpath("//script|//style|//template|//title|//svg"):
        hidden.drop_tree()
    text = ""
    # On a small page there is little to leave out, and trafilatura's guess can drop what matters.
    if len(" ".join(tree.text_content().split())) > SMALL_PAGE:
        text = trafilatura.extract(deepcopy(tree), url=url, include_links=True, output_format="markdown") or ""
    text = text or _all_text(tree)
    return (text if title in text[:300] else f"{title}\n\n{text}"), links


def _all_text(tree: Any) -> str:
    for node in tree.iter():
        link = node.get("href") if node.tag == "a" else None
        edge = "\n" if node.tag in _BLOCKS else " " if node.tag in ("td", "th") else ""
        before, after = ("[", f"]({link})") if link else (edge, edge)
        node.text = before + _CONTROL.sub("", node.text or "")
        node.tail = after + _CONTROL.sub("", node.tail or "")
    return "\n".join(" ".join(line.split()) for line in tree.text_content().splitlines() if line.strip())


def _document(data: bytes, name: str, most: int) -> str:
    from symbiote.tools.documents import parts

    text = ""
    for part in parts(data, name):
        text += f"{part}\n\n"
        if len(text) > most:
            return f"{text[:most]}\n[Only the first {most:,} characters can be read.]"
    return text.rstrip()


def _answer(request: dict[str, Any], data: bytes) -> dict[str, Any]:
    if request["job"] == "scans":
        from symbiote.tools.documents import picture

        return {"pictures": [base64.b64encode(picture(data, number)).decode() for number in request["pages"]]}
    if request["job"] == "document":
        text, marked = _document(data, request["name"], request["most"]), list[str]()
    else:
        text, marked = _page(data, request["mime"], request["charset"], request["url"])
        text = text[: request["most"]]
    text = text.encode("utf-8", "replace").decode()
    written = [link.rstrip(".,;:!?'*") for link in _URL.findall(text)]
    links = [link for link in dict.fromkeys(written + marked) if len(link) <= LONGEST_LINK]
    return {"text": text, "links": links[:MOST_LINKS]}


def limit_resources() -> None:
    if sys.platform != "win32":
        import resource

        # macOS refuses the limit on memory.
        for kind, limit in (resource.RLIMIT_CPU, MOST_CPU_SECONDS), (resource.RLIMIT_AS, MOST_MEMORY):
            with suppress(ValueError, OSError):
                resource.setrlimit(kind, (limit, limit))


def main() -> None:
    limit_resources()
    os.environ["RAYON_NUM_THREADS"] = "1"  # anydoc would start a thread for each core, and each reserves memory.
    serve(_answer)


if __name__ == "__main__":
    main()
