import pytest

from symbiote.config.settings import ToolSettings
from symbiote.core.tools import ToolError
from symbiote.security.address import AddressGuard, is_public
from symbiote.security.hosts import host_of, in_domains, matches

PRIVATE = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.1.1 172.16.0.1 192.0.0.9 192.168.1.1 198.18.0.1 224.0.0.1
255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1
fc00::1 fe80::1 fec0::1 ff0e::1"""


def guard(**settings):
    return AddressGuard(ToolSettings.model_validate(settings))


def test_only_routable_addresses_are_public():
    assert [ip for ip in PRIVATE.split() if is_public(ip)] == []
    assert all(map(is_public, ["8.8.8.8", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"]))


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("HTTPS://Example.ORG.:8443/a b?c=@d", "example.org"),
        ("http://bücher.example", "xn--bcher-kva.example"),
        ("http://[::1]/", "::1"),
        ("http://a.test#@b.test", "a.test"),
    ],
)
def test_host_of(url, host):
    assert host_of(url) == host


@pytest.mark.parametrize(
    "url",
    [
        *"file:///x a.test //a.test http:// http://u:p@a.test http://a.test:x http://[ http://a%2eb http://a..".split(),
        *["http://a.test\\.b.test", " http://a.test", "http://a\t.test", "http://a.test b", "http://@a.test", ""],
    ],
)
def test_a_bad_url_is_refused(url):
    with pytest.raises(ToolError):
        host_of(url)


def test_patterns_and_domains():
    assert matches("a.test", ["*.A.test"]) and matches("b.a.test", ["*.a.test"]) and matches("a.test", ["a.test."])
    assert not matches("b.a.test", ["a.test"]) and not matches("ba.test", ["*.a.test"])
    assert in_domains("www.xn--bcher-kva.test", ["bücher.test"]) and not in_domains("ba.test", ["a.test"])


@pytest.mark.parametrize("host", ["127.0.0.2", "0x7f.2", "2130706434", "0177.0.0.2", "::ffff:127.0.0.2"])
async def test_every_spelling_is_the_same_address(host):
    with pytest.raises(ToolError, match="allowPrivateHosts"):
        await guard().resolve(host, 80)
    assert await guard(allowPrivateHosts=["127.0.0.2/31"]).resolve(host, 80) == ["127.0.0.2"]


def test_domain_lists():
    lists = guard(allowedDomains=["a.test"], blockedDomains=["bad.a.test"])
    assert lists.check_url("https://www.a.test/") == "www.a.test"
    for url, key in ("http://x.BAD.a.test./", "blockedDomains"), ("http://b.test", "allowedDomains"):
        with pytest.raises(ToolError, match=key):
            lists.check_url(url)
