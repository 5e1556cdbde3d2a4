"""Mutated input for the parsers of chat services, mail, calendars, settings, replies and the proxy."""

import asyncio
import json
from contextlib import suppress
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from symbiote.channels.markdown import utf16_length
from symbiote.channels.matrix import events as matrix_events
from symbiote.channels.matrix import incoming as matrix
from symbiote.channels.matrix.markup import MatrixHtml
from symbiote.channels.slack import incoming as slack
from symbiote.channels.slack.markup import SlackRenderer
from symbiote.channels.telegram import content as telegram
from symbiote.channels.telegram.markup import TelegramHtml
from symbiote.config.home import Home
from symbiote.config.keys import locate, merged, with_value
from symbiote.config.load import build_config
from symbiote.config.mcp import McpServerSettings
from symbiote.config.section import validate
from symbiote.config.storage import StorageSettings, database_secrets
from symbiote.core.errors import Invalid
from symbiote.core.messages import UserMessage
from symbiote.core.models import ModelRequest, ToolSpec
from symbiote.core.schedule import When
from symbiote.core.tools import ToolError
from symbiote.mail import letter
from symbiote.mcp.entry import resolve
from symbiote.providers.repair.formats import OPENERS
from symbiote.providers.repair.scanner import Scanner
from symbiote.schedule.when import checked, in_words, next_run
from symbiote.security.proxy import http, socks
from symbiote.tools.calendar.reading import occurrences
from tests.memory.test_import_exports import CHATGPT, CLAUDE, load
from tests.soak.test_parsers import edits, fuzz, markdown, mutated, texts

ODD_VALUES = [None, True, 0, -1, 10**30, 1e308, "", "a", "\0", "٣²", "~nobody/x", "sh '", "http://[", [], [[]], {}, [1]]
swaps = st.lists(st.tuples(st.integers(0, 500), st.sampled_from([*ODD_VALUES, {"a": 1}])), min_size=1, max_size=3)


def swapped(whole, changes):
    """A copy of the JSON in which some values, at any depth, are others."""

    def places(holder):
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            yield holder, key
            if isinstance(value, dict | list):
                yield from places(value)

    whole = json.loads(json.dumps(whole))
    for at, value in changes:
        found = list(places(whole))
        holder, key = found[at % len(found)]
        holder[key] = json.loads(json.dumps(value))
    return whole


@fuzz
@given(markdown, st.sampled_from([TelegramHtml, SlackRenderer, MatrixHtml]))
def test_any_markdown_fits_each_service(text, kind):
    renderer = kind()
    parts = renderer.parts(f"first\n\n{text}")
    assert "first" in parts[0] and all(renderer.length(part) <= renderer.limit for part in parts)


@fuzz
@given(texts("😀", "word ", "@bot", "/new@bot"), st.data())
def test_telegram_entities_anywhere_leave_whole_characters(text, data):
    place = st.integers(0, utf16_length(text) + 2)
    kinds = st.sampled_from(["text_link", "mention", "bot_command", "bold"])
    entity = st.fixed_dictionaries({"type": kinds, "offset": place, "length": place, "url": st.just("https://a.io")})
    entities = data.draw(st.lists(entity, max_size=4))
    words, _ = telegram.read({"text": text, "entities": entities}, {"username": "bot", "id": 1})
    assert words.encode().count(b"(") >= text.count("(") + sum(each["type"] == "text_link" for each in entities)


@fuzz
@given(texts(*"<>|@#!", "<@U1>", "<@ME>", "<#C1|", "&lt;", "http://a.io", "!new ", "word"))
def test_any_slack_markup_is_read(text):
    directory = SimpleNamespace(name=AsyncMock(return_value="Sam"), titles={})
    translator, message = slack.Translator(Mock(me="ME"), directory), {"user": "U1", "ts": "1", "text": f"Hi {text}"}
    assert asyncio.run(translator.translate(slack.Place("D1"), message, opens_thread=False)).text.startswith("Hi")


PILL = '<a href="https://matrix.to/#/'
MATRIX = {
    "msgtype": "m.file",
    "body": "> <@ann:a.io> Before\n\nBot: !new",
    "formatted_body": f'{PILL}@bot:a.io">Bot</a>',
    "filename": "a.txt",
    "info": {"mimetype": "text/plain", "size": 1},
    "m.mentions": {"user_ids": ["@bot:a.io"]},
    "m.relates_to": {"rel_type": "m.thread", "event_id": "$a", "m.in_reply_to": {"event_id": "$b"}},
}


@fuzz
@given(swaps)
@example([(2, PILL + "a" * 600_000)])
def test_any_matrix_event_is_read_or_passed_over(changes):
    given = {"type": "m.room.message", "event_id": "$c", "sender": "@sam:a.io", "content": swapped(MATRIX, changes)}
    room = SimpleNamespace(name="Room", user_name=lambda _: "Bot")
    client = SimpleNamespace(user="@bot:a.io", rooms={"!r": room}, event=AsyncMock(return_value=given), api=None)
    if event := matrix_events.parse(given):
        said = asyncio.run(matrix.translate(client, event, matrix.Place("!r"), "Sam"))
        assert not said or said.user_ids == ("@sam:a.io",)


LETTER = (
    b"From: =?utf-8?b?U2Ft?= <sam@a.io>\nSubject: =?latin1?q?caf=E9?=\nReferences: <a@b>\n"
    b"Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html; charset=utf-8\n"
    b"Content-Transfer-Encoding: quoted-printable\n\n<p>caf=C3=A9</p>\n--b\nContent-Transfer-Encoding: base64\n"
    b"Content-Disposition: attachment; filename*=utf-8''%C3%A9.txt\n\naGk=\n"
    b"--b\nContent-Type: message/rfc822\n\nFrom: ann@a.io\n\nHello\n--b--\n"
)


@fuzz
@given(edits)
def test_a_damaged_letter_is_read_as_text_that_can_be_stored(changes):
    read = letter.parse(mutated(LETTER, changes))
    assert b"\n" not in f"{read.sender}{read.subject}".encode() and read.text.encode().decode() == read.text


EVENT = (
    b"BEGIN:VEVENT\nUID:a\nSUMMARY:Tea\nDTSTART;TZID=Europe/Berlin:20240301T090000\nDURATION:PT1H\n"
    b"RRULE:FREQ=WEEKLY;COUNT=9;BYDAY=FR\nEXDATE:20240308T080000Z\nATTENDEE;CN=Sam:mailto:sam@a.io\nEND:VEVENT\n"
)
SOUND = "BEGIN:VEVENT\nUID:b\nSUMMARY:Sound\nDTSTART:20240302T090000Z\nEND:VEVENT\n"


@fuzz
@given(edits)
def test_a_damaged_event_spoils_no_other(changes):
    text = f"BEGIN:VCALENDAR\n{SOUND}{mutated(EVENT, changes).decode(errors='replace')}\nEND:VCALENDAR\n"
    start, end = datetime(2024, 3, 1, tzinfo=UTC), datetime(2024, 4, 1, tzinfo=UTC)
    assert "Sound" in json.dumps(list(occurrences(text, start, end, UTC, [])))


SETTINGS = {
    "providers": [{"type": "openai", "model": "a", "baseUrl": "https://a.io/v1", "apiKey": "${KEY}"}],
    "budget": {"dailyUsd": 1},
    "timezone": "Europe/Berlin",
    "publicUrl": "https://a.io",
    "tools": {"secrets": {}},
    "calendars": {"work": {"url": "https://a.io/a.ics"}},
    "mcpServers": {"a.b": {"command": "a", "env": {"A": "b"}}},
}
SERVERS = [
    {"command": "sh -c a", "cwd": ".", "env": {"A": "${env:KEY}"}, "timeout": 5, "enabled": True, "tools": ["a"]},
    {"command": ["a", "b"], "envFile": "", "type": "local"},
    {"transport": {"type": "sse", "url": "https://a.io/?key=b"}, "headers": {"A": "b"}, "auth": {"scope": "a b"}},
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("home"))
    return lambda written: build_config(home, home.settings, written, {"KEY": "a"}, {})


@fuzz
@given(texts(*".[]\"'01", "providers", "budget.", "mcpServers.", "a.b", "env"), st.sampled_from(ODD_VALUES))
def test_any_dotted_key_is_set_or_refused(built, key, value):
    with suppress(Invalid):
        place = locate(key, SETTINGS, lambda _: None)
        assert built(with_value(SETTINGS, place.key, place.read(json.dumps(value)))).settings


@fuzz
@given(swaps)
def test_any_merge_patch_is_applied_or_refused(built, changes):
    patch = swapped(SETTINGS, changes)
    once = merged(SETTINGS, patch)
    assert merged(once, patch) == once
    with suppress(Invalid):
        built(once)


@fuzz
@given(st.sampled_from(SERVERS), swaps)
@example(SERVERS[0], [(0, "sh '")])
@example(SERVERS[0], [(1, "~nobody-at-all/x")])
def test_any_mcp_entry_is_usable_or_says_why_not(built, server, changes):
    entry = McpServerSettings.read(swapped(server, changes))
    with suppress(Invalid):
        ready = resolve("a", entry, built({}))
        assert ready.disabled or ready.command or ready.url


@fuzz
@given(st.sampled_from([b"postgresql://sam:p%40ss@host/db?sslpassword=x", b"host=a password='p \\' s' user=b"]), edits)
def test_any_database_url_is_taken_or_refused_without_being_shown(url, changes):
    text = mutated(url, changes).decode(errors="replace")
    assert all(database_secrets(text))
    try:
        validate(StorageSettings, {"url": text})
    except Invalid as error:
        assert "p%40ss" not in str(error)


TIMES = [("at", b"on 29 february at 9:30 pm"), ("at", b"every weekday at 7"), ("at", b"in 999999 weeks")]
TIMES += [("at", b"9999-12-31T23:59:00+01:00"), ("time", b"09:30"), ("cron", b"*/5 9-17 1,15 * mon")]


@fuzz
@given(st.sampled_from(TIMES), edits)
def test_any_time_is_in_the_future_or_refused(time, changes):
    now, zone = 1.7e9, ZoneInfo("Europe/Berlin")
    with suppress(Invalid):
        when = checked(When(**{time[0]: mutated(time[1], changes[:1]).decode(errors="replace")}), now, zone)
        assert next_run(when, now, zone) > now and in_words(when)


SENT = {"id": 1, "type": "message", "date_unixtime": "1700000000", "from": "Sam", "text": ["a", {"text": "b"}]}


@fuzz
@given(
    st.sampled_from([[CHATGPT], [CLAUDE], {"name": "Sam", "type": "personal_chat", "id": 1, "messages": [SENT]}]), swaps
)
def test_an_odd_export_is_read_or_refused(export, changes):
    with suppress(Invalid):
        assert all(text for text, *_ in load(swapped(export, changes))[0])


CALL = [
    '{"name": "read", "arguments": ',
    '{"path": "a"}',
    "</tool_call>",
    "<function=read>",
    "<parameter=path>",
    "read(",
]


@fuzz
@given(texts(*OPENERS, *CALL, "<think>", "</think>", "word. ", *'\n`{}[]")'), st.integers(1, 50))
def test_any_reply_is_split_into_words_and_calls(text, step):
    tool = ToolSpec("read", "", {"type": "object", "properties": {"path": {"type": "string"}}})
    scanner = Scanner(ModelRequest(system="", messages=[UserMessage("Go.")], tools=[tool], max_tokens=9))
    for at in range(0, len(text), step):
        scanner.feed(text[at : at + step])
    assert len(scanner.finish(cut=False)) <= len(text) and all(call.name for call in scanner.calls.found)


ASKED = [b"\x05\x01\x00\x05\x01\x00\x03\x04a.io\x01\xbb", b"CONNECT a.io:443 HTTP/1.1\r\nHost: a.io\r\n\r\n"]
ASKED += [b"GET http://[::1]:80/a?b HTTP/1.1\r\nHost: a\r\nContent-Length: 0\r\n\r\n"]


@fuzz
@given(st.sampled_from(ASKED), edits)
def test_no_request_gets_past_a_proxy_that_refuses_all(request, changes):
    async def answer(data):
        reader, writer, gate = asyncio.StreamReader(), Mock(drain=AsyncMock()), Mock()
        gate.open = AsyncMock(side_effect=ToolError("No."))
        reader.feed_data(data[1:])
        reader.feed_eof()
        if data.startswith(socks.VERSION):
            with suppress(ValueError, EOFError):  # The server hangs up on these.
                await socks.serve(gate, (reader, writer))
        else:
            await http.serve(gate, (reader, writer), data[:1])
        return b"".join(each.args[0] for each in writer.write.call_args_list)

    said = asyncio.run(answer(mutated(request, changes)))
    assert not said.startswith((b"HTTP/1.1 2", b"\x05\x00\x05\x00"))
