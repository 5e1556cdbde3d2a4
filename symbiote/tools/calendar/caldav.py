"""The few requests of CalDAV (RFC 4791) that are needed, and its discovery (RFC 6764)."""

import asyncio
from dataclasses import dataclass
from datetime import date
from xml.etree import ElementTree

from yarl import URL

from symbiote.core.text import shorten
from symbiote.core.tools import ToolError
from symbiote.tools.calendar.connection import Answer, Connection

NAMES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav"}
XMLNS = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMES.items())
XML = {"Content-Type": "application/xml; charset=utf-8"}
ICS = {"Content-Type": "text/calendar; charset=utf-8"}
PROPERTIES = f"""<d:propfind {XMLNS}><d:prop><d:resourcetype/><d:displayname/><d:current-user-principal/>
<c:calendar-home-set/><c:supported-calendar-component-set/></d:prop></d:propfind>"""
QUERY = f"""<c:calendar-query {XMLNS}><d:prop><d:getetag/><c:calendar-data/></d:prop><c:filter>
<c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT">
<c:time-range start="{{:%Y%m%d}}T000000Z" end="{{:%Y%m%d}}T000000Z"/>
</c:comp-filter></c:comp-filter></c:filter></c:calendar-query>"""


@dataclass(frozen=True)
class Resource:
    """One event, or one series with its changed occurrences."""

    url: URL
    etag: str
    text: str


async def discover(server: Connection) -> dict[URL, str]:
    """The calendars at the configured address, with their names. Empty if it does not speak CalDAV."""
    at_root = server.url.path == "/"
    found = await _properties(server, server.url, depth=0)
    if at_root and not any(each.find(".//d:current-user-principal/d:href", NAMES) is not None for _, each in found):
        found = await _properties(server, server.url.with_path("/.well-known/caldav"), depth=0)
    if not found:
        return {}
    url, properties = found[0]
    if _is(properties, "c:calendar"):
        return _calendars(found)
    if not (at_root or _is(properties, "d:collection") or _is(properties, "d:principal")):
        return {}  # A file on a WebDAV server.
    home = properties.findtext(".//c:calendar-home-set/d:href", "", NAMES)
    if not home and (principal := properties.findtext(".//d:current-user-principal/d:href", "", NAMES)):
        for url, properties in await _properties(server, _joined(found[0][0], principal), depth=0):  # noqa: B007
            home = properties.findtext(".//c:calendar-home-set/d:href", "", NAMES)
    return _calendars(await _properties(server, _joined(url, home), depth=1))


async def query(server: Connection, calendar: URL, start: date, end: date) -> list[Resource]:
    answer = await server.request("REPORT", calendar, XML | {"Depth": "1"}, QUERY.format(start, end))
    answer.require(207)
    return [
        Resource(url, each.findtext(".//d:getetag", "", NAMES).strip(), text)
        for url, each in await asyncio.to_thread(_responses, answer)
        if (text := each.findtext(".//c:calendar-data", "", NAMES))
    ]


async def create(server: Connection, calendar: URL, uid: str, text: str) -> None:
    """If it exists, this same call made it before a crash."""
    answer = await server.request("PUT", calendar / f"{uid}.ics", ICS | {"If-None-Match": "*"}, text)
    answer.require(200, 201, 204, 412)


async def replace(server: Connection, resource: Resource, text: str | None) -> None:
    """None deletes it. Either happens only if it is still as it was read."""
    if not resource.etag:
        raise ToolError("The server gives the event no ETag, so a change could overwrite somebody else's.")
    method, headers = ("DELETE", {}) if text is None else ("PUT", ICS)
    answer = await server.request(method, resource.url, headers | {"If-Match": resource.etag}, text)
    answer.require(200, 201, 204)


async def _properties(server: Connection, url: URL, depth: int) -> list[tuple[URL, ElementTree.Element]]:
    answer = await server.request("PROPFIND", url, XML | {"Depth": str(depth)}, PROPERTIES)
    if answer.status == 401:
        answer.require(207)
    return await asyncio.to_thread(_responses, answer) if answer.status == 207 else []


def _responses(answer: Answer) -> list[tuple[URL, ElementTree.Element]]:
    try:
        responses = ElementTree.fromstring(answer.body).findall("d:response", NAMES)
    except ElementTree.ParseError:
        raise ToolError("The server's answer is not valid XML.") from None
    return [(_joined(answer.url, each.findtext("d:href", "", NAMES)), each) for each in responses]


def _joined(base: URL, href: str) -> URL:
    try:
        return base.join(URL(href.strip(), encoded=href.isascii() and " " not in href.strip()))
    except ValueError:
        raise ToolError("The server's answer holds a malformed address.") from None


def _is(properties: ElementTree.Element, kind: str) -> bool:
    return properties.find(f".//d:resourcetype/{kind}", NAMES) is not None


def _calendars(found: list[tuple[URL, ElementTree.Element]]) -> dict[URL, str]:
    """Lists of tasks are left out."""
    calendars = {}
    for url, each in found:
        holds = [comp.get("name") for comp in each.findall(".//c:supported-calendar-component-set/c:comp", NAMES)]
        if _is(each, "c:calendar") and (not holds or "VEVENT" in holds):
            name = each.findtext(".//d:displayname", "", NAMES) or url.path
            calendars[url] = shorten(name.rstrip("/").rpartition("/")[2], 60)
    return calendars
