"""The text that a person would see in an HTML letter."""

import re

from bs4 import BeautifulSoup, Tag
from bs4.element import PageElement, PreformattedString

LONGEST = 1_000_000
UNSEEN = ("script", "style", "template", "title", "svg", "iframe", "object")
BLOCKS = "p div br hr li tr dt dd h1 h2 h3 h4 h5 h6 pre table section article header footer blockquote".split()
_ZERO = r"0(\.0+)?[a-z%]{0,4}(;|!|$)"
_HIDING = re.compile(rf"(^|;)(display:none|visibility:(hidden|collapse)|(opacity|max-height):{_ZERO})")
_FONT_SIZE = re.compile(rf"(?:^|;)font-size:({_ZERO}|1px)?")


def visible_text(markup: str) -> str:
    page = BeautifulSoup(f"<html>{markup[:LONGEST]}".replace("</html>", ""), "lxml")
    hidden, pieces = _hidden_selectors(page), list[str]()
    # Layouts set a font size of zero on a frame and a real one inside it, so that is inherited and not cut off.
    ahead: list[tuple[PageElement | str, bool, bool]] = [(page, False, False)]
    while ahead:
        node, tiny, verbatim = ahead.pop()
        if not isinstance(node, Tag):
            if not (tiny or isinstance(node, PreformattedString)):
                pieces.append(str(node) if verbatim else re.sub(r"\s+", " ", str(node)))
            continue
        style = "".join(str(node.get("style", "")).lower().split())
        selectors = {f"#{node.get('id')}", *(f".{name}" for name in node.get_attribute_list("class"))}
        if node.name in UNSEEN or node.has_attr("hidden") or _HIDING.search(style) or selectors & hidden:
            continue
        if size := _FONT_SIZE.search(style):
            tiny = bool(size[1])
        edge = "\n" if node.name in BLOCKS else " " if node.name in ("td", "th") else ""
        link = str(node.get("href", "")).strip() if node.name == "a" else ""
        pieces.append(edge)
        ahead.append((f" <{link}> " if link.startswith(("http://", "https://")) else edge, tiny, True))
        ahead += [(child, tiny, verbatim or node.name == "pre") for child in reversed(node.contents)]
    return "\n".join(" ".join(line.split()) for line in "".join(pieces).splitlines() if line.strip())


def _hidden_selectors(page: BeautifulSoup) -> set[str]:
    """Rules inside @media hide a thing only on some screens, so only those at the top level count."""
    found, depth, selector = set[str](), 0, ""
    for sheet in page.find_all("style"):
        rules = re.sub(r"(?s)/\*.*?(\*/|\Z)|<!--|-->", "", sheet.get_text())
        for text, brace in re.findall(r"([^{}]*)([{}]|$)", rules):
            if brace == "{":
                selector, depth = text, depth + 1
            elif brace:
                if depth == 1 and _HIDING.search("".join(text.lower().split())):
                    found.update(each.strip() for each in selector.split(","))
                depth = max(depth - 1, 0)
    return found
