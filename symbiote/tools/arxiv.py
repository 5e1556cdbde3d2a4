"""The tool that searches arXiv, through its Atom API."""

import re
from dataclasses import replace

from symbiote.core.tools import Reach, ToolContext, ToolError, ToolResult
from symbiote.tools.define import tool
from symbiote.tools.search import Count, checked, listing
from symbiote.tools.search_engines import Engines, Hit, ask

ATOM = {"": "http://www.w3.org/2005/Atom"}
MOST_AUTHORS = 5
FILLERS = {"a", "an", "and", "are", "for", "in", "is", "not", "of", "on", "or", "the", "to", "with"}
_PAPER_ID = re.compile(r"(?:arxiv:)?(\d{4}\.\d{4,5}(?:v\d+)?|[a-z-]+/\d{7}(?:v\d+)?)", re.IGNORECASE)


@tool(replay=True, effect="none", reach=Reach(public=True))
async def arxiv_search(ctx: ToolContext, query: str, count: Count = 5, newest: bool = False) -> ToolResult:
    """Find research papers on arXiv by keywords, "a phrase", an author's name or a paper's id."""
    engines, query = ctx.use(Engines), checked(query)
    paper = _PAPER_ID.fullmatch(query)
    params = {"id_list": paper[1]} if paper else {"search_query": _expression(query)}
    params |= {"max_results": str(count), "sortBy": "submittedDate" if newest else "relevance"}
    feed = await ask("arXiv", engines.settings.arxiv_url, params)
    result = listing([hit for hit in _papers(feed) if engines.allows(hit.url)][:count], query, 1500)
    return replace(result, links=(*result.links, *(link.replace("/abs/", "/pdf/") for link in result.links)))


def _expression(query: str) -> str:
    """Every word and phrase must match, and none is read as the API's own syntax."""
    terms = [" ".join(re.findall(r"\w+", term)) for term in re.findall(r'"[^"]*"|[^\s"]+', query)]
    if not (kept := [term for term in terms if term and term.lower() not in FILLERS]):
        raise ToolError("The query holds no word to search for.")
    return " AND ".join(f'all:"{term}"' for term in kept)


def _papers(feed: bytes) -> list[Hit]:
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(feed)
    except (ElementTree.ParseError, ValueError, LookupError):
        root = None
    if root is None or root.tag != f"{{{ATOM['']}}}feed":
        raise ToolError("arXiv's answer is not an Atom feed.")
    hits = []
    for entry in root.findall("entry", ATOM):
        url, title, summary, date = (
            entry.findtext(tag, "", ATOM).strip() for tag in ("id", "title", "summary", "published")
        )
        if "/api/errors" in url:
            raise ToolError("arXiv refused the query as malformed.")
        names = [name.text or "" for name in entry.findall("author/name", ATOM)]
        authors = ", ".join(names[:MOST_AUTHORS]) + " et al." * (len(names) > MOST_AUTHORS)
        hits.append(Hit(title, url.replace("http://arxiv.", "https://arxiv."), f"{authors} ({date[:10]}). {summary}"))
    return hits
