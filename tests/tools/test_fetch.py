import asyncio
import gzip
import io
import json
import socket

import PIL.Image
import pytest
from aiohttp import web

from symbiote.config.proxy import Proxies
from symbiote.config.settings import ToolSettings
from symbiote.core.redact import Redactor
from symbiote.core.tools import ToolContext, ToolError
from symbiote.security.address import AddressGuard
from symbiote.security.dialer import Dialer
from symbiote.storage.files.storage import FileStorage
from symbiote.storage.pictures import Pictures
from symbiote.testing import call
from symbiote.tools.fetch import Fetcher, web_fetch
from symbiote.tools.readable import Reader

PDF = b"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 28>>stream
BT /F 9 Tf (Plum jam) Tj ET
endstream
endobj
trailer<</Root 1 0 R>>
startxref
0
%%EOF"""


class Site:
    def __init__(self):
        self.pages, self.hits = {}, []

    def page(self, body=b"", mime="text/html", status=200, path="/a/page", **headers):
        self.pages[path] = {"body": body, "status": status, "headers": {"Content-Type": mime, **headers}}
        return self.url + path

    async def handle(self, request):
        self.hits.append(request.path)
        if request.path not in self.pages:
            await asyncio.Event().wait()
        return web.Response(**self.pages[request.path])


@pytest.fixture
async def sites():
    runners, pair = [], (Site(), Site())
    for site, host in zip(pair, ("127.0.0.2", "127.0.0.3"), strict=True):
        runners.append(runner := web.ServerRunner(web.Server(site.handle, handler_cancellation=True)))
        await runner.setup()
        await web.TCPSite(runner, host, 0).start()
        site.port = runner.addresses[0][1]
        site.url = f"http://{host}:{site.port}"
    yield pair
    for runner in runners:
        await runner.cleanup()


def fetcher(seconds=30, **settings):
    guard = AddressGuard(ToolSettings.model_validate({"allowPrivateHosts": ["127.0.0.2"], **settings}))
    return Fetcher(Dialer(guard, Proxies({})), seconds)


@pytest.fixture
async def fetch(tmp_path):
    services = {Fetcher: fetcher(), Reader: Reader(), Pictures: Pictures(FileStorage(tmp_path, Redactor()))}
    context = ToolContext(session_id="s", call_id="c", sender=None, chat=None, services=services)
    yield lambda url, **more: web_fetch.bind({"url": url, **more})(context)
    await services[Reader].close()


async def test_an_article_keeps_its_links_and_loses_its_menu(sites, fetch):
    prose = "".join(f"<p>Step {n}: stir the plums slowly, so that the sugar does not burn.</p>" for n in range(50))
    body = f'<nav><a href="/">Menu</a></nav><article><p>Use <a href="jars">clean jars</a> always.</p>{prose}</article>'
    result = await fetch(sites[0].page(body.encode()))
    assert f"[clean jars]({sites[0].url}/a/jars)" in result.text and "Menu" not in result.text
    assert set(result.links) == {f"{sites[0].url}/a/jars", f"{sites[0].url}/"}


@pytest.mark.parametrize(
    ("body", "mime", "text"),
    [
        (b"Hi<script>x()</script><p><a href='http://a.test/'>A</a>", "text/html", "Hi\n[A](http://a.test/)"),
        ("<p>café</p>".encode("latin-1"), "text/html; charset=iso-8859-1", "café"),
        (b'\xef\xbb\xbf{"a":"\\u00e9"}', "application/json", '{"a": "é"}'),
        (PDF, "application/pdf", "[Page 1]\n## Plum jam"),
        ("<p>阿喆值班</p>".encode("gbk"), "text/html; charset=gb2312", "阿喆值班"),
        (b"<p>\x93\x805\x94</p>", "text/html; charset=iso-8859-1", "“€5”"),
        ("<meta charset=koi8-r><p>привет</p>".encode("koi8-r"), "text/html; charset=unheard-of", "привет"),
        ('<?xml version="1.0" encoding="utf-8"?><html><p>é</p></html>'.encode(), "application/xhtml+xml", "é"),
    ],
    ids=["small", "latin", "json", "pdf", "gb2312", "windows", "meta", "xhtml"],
)
async def test_formats(sites, fetch, body, mime, text):
    assert (await fetch(sites[0].page(body, mime))).text == text


async def test_a_picture(sites, fetch):
    PIL.Image.new("RGB", (4, 4)).save(out := io.BytesIO(), "PNG")
    assert (await fetch(sites[0].page(out.getvalue(), "image/png"))).images[0].mime == "image/png"


async def test_a_cut_is_announced_and_echoes_are_no_links(sites, fetch):
    url = sites[0].page(b"See http://a.test/x_(y). You sent http://b.test/?n=1", "text/plain")
    result = await fetch(f"{url}?q=http%3A%2F%2Fb.test%2F%3Fn%3D1", maxChars=3)
    assert result.text.startswith("See\n") and "larger maxChars" in result.text
    assert result.links == ("http://a.test/x_(y)",)


@pytest.mark.parametrize(
    ("page", "error"),
    [
        ({"status": 404}, "HTTP 404"),
        ({"status": 302, "Location": "/a/page"}, "redirects more"),
        ({"status": 302, "Location": "file:///x"}, "must start with"),
        ({"body": gzip.compress(bytes(21_000_000)), "Content-Encoding": "gzip"}, "larger than"),
        ({"body": b"plain", "Content-Encoding": "gzip"}, "broken"),
        ({"body": b"PK\0\0", "mime": "application/zip"}, "binary"),
        ({"body": b"%PDF-1.4 and no more"}, "damaged"),
    ],
)
async def test_failures_name_their_cause(sites, fetch, page, error):
    with pytest.raises(ToolError, match=error):
        await fetch(sites[0].page(**page))


async def test_time_limits(sites):
    with pytest.raises(ToolError, match="within"):
        await fetcher(0.05).get(f"{sites[0].url}/silent")
    with pytest.raises(ToolError, match="within"):
        await Reader(0.001).read(b"<p>x", "text/html", None, sites[0].url)


async def test_one_worker_serves_pages_until_it_is_worn_closed_or_idle(monkeypatch):
    started, start = [], asyncio.create_subprocess_exec

    async def noted(*words, **options):
        started.append(await start(*words, **options))
        return started[-1]

    async def read(reader, body):
        return (await reader.read(body, "text/plain", None, "http://a.test/")).text

    def alive():
        return sum(process.returncode is None for process in started)

    monkeypatch.setattr(asyncio, "create_subprocess_exec", noted)
    reader = Reader()
    assert await asyncio.gather(read(reader, b"one"), read(reader, b"two")) == ["one", "two"]
    assert await read(reader, b"three") == "three" and (len(started), alive()) == (2, 1)
    await read(reader, b"word " * 1_100_000)
    assert not alive()
    await read(reader, b"four")
    await reader.close()
    assert not alive()
    await read(Reader(idle_seconds=0.05), b"five")
    await started[-1].wait()


async def test_a_name_is_vetted_by_the_look_up_that_connects(sites, monkeypatch):
    answers = iter(["127.0.0.2", "127.0.0.3"])
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(2, 1, 6, "", (next(answers), 0))])
    monkeypatch.setenv("http_proxy", sites[1].url)
    sites[0].page(status=302, Location=f"http://shifty.test:{sites[1].port}/")
    with pytest.raises(ToolError, match="private address"):
        await fetcher().get(f"http://shifty.test:{sites[0].port}/a/page")
    assert sites[0].hits == ["/a/page"] and not sites[1].hits


async def test_through_the_daemon(sites, daemon, model):
    inside = sites[1].page(b"hidden")
    urls = [sites[0].page(b"<p>Plum jam</p>"), inside, sites[0].page(status=302, path="/hop", Location=inside)]
    model.on("#get", *(call("web_fetch", url=url) for url in urls), "Done.")
    daemon.configure(tools={"allowPrivateHosts": ["127.0.0.2"]}).start()
    assert await asyncio.to_thread(daemon.say, f"#get {' '.join(urls)}") == "Done."
    assert "Plum jam" in json.dumps(model.results())
    assert sites[0].hits == ["/a/page", "/hop"] and not sites[1].hits
