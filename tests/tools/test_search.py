"""Every daemon here is given the stand-in's address, so no search reaches a real service."""

from functools import partial

import pytest

from symbiote.testing import call
from tests.tools.canned import canned, result_of
from tests.website import website

KEY = "brave-key-for-tests-5521"
FEED = '<feed xmlns="http://www.w3.org/2005/Atom">{}</feed>'
PAPER = """<entry><id>http://arxiv.org/abs/2401.00001v2</id><title>Tea &amp;
  time</title><summary> We steep. </summary><published>2024-01-02T00:00:00Z</published>{}</entry>"""


@pytest.fixture
def service():
    with canned() as server:
        yield server


def start(daemon, model, service, tools=None, **search):
    daemon.configure(search={"url": service.url, "arxivUrl": service.url, **search}, tools=tools or {}).start()
    return partial(result_of, daemon, model)


def duck_page(*links):
    results = (
        f'<div class="result__body"><h2><a>Thé {n}</a></h2><a href="{link}">Steep <b>it</b></a></div>'
        for n, link in enumerate(links)
    )
    return f"<html><body>{''.join(results)}</body></html>"


def test_duckduckgo_is_the_default(daemon, model, service):
    use = start(daemon, model, service, {"blockedDomains": ["blocked.test"]})
    service.body = duck_page(
        "https://duckduckgo.com/y.js?ad=1",
        "//duckduckgo.com/l/?uddg=https%3A%2F%2Ftea.test%2Fa&rut=1",
        "https://tea.test/a",
        "https://www.blocked.test/",
        "javascript:void(0)",
        "https://tea.test/b",
        "https://tea.test/c",
    )
    found = use("web_search", query="thé & milk !g", count=2)
    assert service.asked[0][1]["q"] == 'thé & milk "!g"'
    assert "1. Thé 2\nhttps://tea.test/a\nSteep it" in found and "tea.test/b" in found
    assert not any(text in found for text in ("y.js", "blocked", "javascript", "tea.test/c"))
    service.body = duck_page()
    assert "No results" in use("web_search", query="tea")
    service.status = 202
    assert "DuckDuckGo refused" in use("web_search", query="tea")
    assert "empty" in use("web_search", query=" ") and "400 characters" in use("web_search", query="x" * 401)
    assert len(service.asked) == 3


def test_searxng_and_which_links_are_free_to_follow(daemon, model, service):
    use = start(daemon, model, service, {"allowPrivateHosts": ["127.0.0.1"]}, engine="searxng")
    with website("127.0.0.1") as site:
        links = [f"{site.url}/tea", f"{site.url}/?q=green+tea"]
        service.body = {"results": [{"title": "Tea", "url": link, "content": None} for link in links]}
        fetches = (call("web_fetch", url=link) for link in links)
        model.on("#look", call("web_search", query="green tea"), *fetches, "Read.")
        held = daemon.post("#look").json()
        assert held["outcome"] == "awaiting_approval" and "green+tea" in held["text"]
        assert [asked.split()[0] for asked in site.asked] == ["/tea"]
    assert service.asked[0][:2] == ("/search", {"q": "green tea", "format": "json"})
    for service.status, service.body, expected in [
        (403, "", "search.formats"),
        (302, "", "HTTP 302"),
        (200, "<html>", "could not be read"),
        (200, {"results": [], "unresponsive_engines": [["a", "timeout"]]}, "did not answer"),
        (200, b" " * 5_000_001, "more than 5,000,000 bytes"),
    ]:
        assert expected in use("web_search", query="tea")
    assert {path for path, _, _ in service.asked} == {"/search"}


def test_brave(daemon, model, service):
    use = start(daemon, model, service, engine="brave", apiKey=KEY)
    hit = {"title": "Tea &amp; cake", "url": "https://tea.test/", "description": f"<strong>Hot</strong> {KEY}"}
    service.body = {"web": {"results": [hit]}}
    assert "Tea & cake\nhttps://tea.test/\nHot" in use("web_search", query="cake")
    assert service.asked[0][2]["X-Subscription-Token"] == KEY
    assert not model.saw(KEY) and not daemon.files_with(KEY)
    service.body = {"type": "search"}
    assert "No results" in use("web_search", query="cake")
    service.status = 422
    assert "search.apiKey" in use("web_search", query="cake")
    assert "50 words" in use("web_search", query="a " * 51)


def test_arxiv(daemon, model, service):
    use = start(daemon, model, service)
    service.body = FEED.format(PAPER.format("".join(f"<author><name>A{n}</name></author>" for n in range(7))))
    found = use("arxiv_search", query='the "green tea" (heat) AND au:Doe cat:cs.AI', newest=True, count=3)
    assert "Tea & time\nhttps://arxiv.org/abs/2401.00001v2\nA0, A1, A2, A3, A4 et al. (2024-01-02). We steep." in found
    assert service.asked[0][1] == {
        "search_query": 'all:"green tea" AND all:"heat" AND au:"Doe" AND cat:"cs.AI"',
        "max_results": "3",
        "sortBy": "submittedDate",
    }
    service.body = "<html>Busy"
    assert "not an Atom feed" in use("arxiv_search", query="https://arxiv.org/pdf/2401.00001v2.pdf")
    assert service.asked[1][1]["id_list"] == "2401.00001v2"
    assert "no word" in use("arxiv_search", query="the ?")
