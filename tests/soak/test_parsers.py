"""Mutated input for each parser of ours. Set FUZZ_EXAMPLES for a long run with fresh seeds."""

import asyncio
import io
import os
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from zoneinfo import ZoneInfo

from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from symbiote.agent.session.silence import MARKERS, safe_to_stream, spoken
from symbiote.agent.session.state import State
from symbiote.channels.discord.markup import DiscordRenderer
from symbiote.channels.markdown import utf16_length
from symbiote.channels.whatsapp.markup import WhatsAppRenderer
from symbiote.config.settings import MemorySettings
from symbiote.core import events as ev
from symbiote.core.errors import Invalid, StorageError
from symbiote.core.memory import Record
from symbiote.core.messages import AssistantMessage, ToolCall
from symbiote.core.models import Usage
from symbiote.core.redact import Redactor
from symbiote.core.tools import ToolError
from symbiote.memory.imports import import_file
from symbiote.memory.store import MemoryStore
from symbiote.storage.files.log import FileLog
from symbiote.storage.files.storage import FileStorage
from symbiote.tools.skills import format as skill
from tests.inprocess import message

LONG = int(os.environ.get("FUZZ_EXAMPLES", 0))
fuzz = settings(max_examples=LONG or 50, derandomize=not LONG, phases=[Phase.generate])  # Shrinking takes minutes.
ODD = [b"", b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b'"', b"{", b"[" * 3000, b"null", b"NaN", b"1e999", b"-"]
ODD += [b"9" * 25, b"\\ud83d", b"\\u0000", b"\xff" * 4, "٣²\u2028".encode()]
edits = st.lists(
    st.tuples(st.integers(0, 5000), st.sampled_from([0, 0, 1, 2, 4, 40]), st.sampled_from(ODD) | st.binary(max_size=3)),
    max_size=4,
)


def mutated(data, changes):
    for at, dropped, put in changes:
        at %= len(data) + 1
        data = data[:at] + put + data[at + dropped :]
    return data


def texts(*pieces):
    runs = st.tuples(st.sampled_from(pieces), st.sampled_from([1, 1, 1, 1, 1, 2, 30, 700])).map(
        lambda it: it[0] * it[1]
    )
    return st.lists(runs | st.text(max_size=3), max_size=14).map("".join)


markdown = texts("word", " ", "\n", "```", "```py\n", "````\n", "😀", *"*_~`[]()>#|!\\\t", "**", "- ", "1. ", "|-|\n")


@fuzz
@given(edits)
@example([(0, 1, b"[" * 3000)])
def test_a_damaged_journal_opens_the_same_twice_and_takes_more(changes):
    with tempfile.TemporaryDirectory() as folder:
        journal, said = FileLog(Path(folder), "j", Redactor()), message("hello", id="m")
        journal.append(
            ev.Accepted(said),
            ev.TurnStarted("m"),
            ev.ContextAttached(("m",), "note"),
            ev.ModelReplied(AssistantMessage("", (ToolCall("read", "{}", "c"),)), "model", Usage(1, 1)),
            ev.ToolFinished("c", "read", "text"),
            ev.ReplyQueued("hi", said.chat, ("m",)),
        )
        journal.path.write_bytes(mutated(journal.path.read_bytes(), changes))
        try:
            events = journal.load()
        except StorageError as error:
            assert "newer" in str(error)
            return
        events, state = [*events, *journal.append(ev.Cleared())], State()
        for event in events:
            state.apply(event)
        assert events == journal.load() == list(journal.forwards()) == list(journal.backwards())[::-1]


def test_a_message_or_call_whose_id_is_lost_counts_as_damaged(tmp_path):
    journal = FileLog(tmp_path, "j", Redactor())
    journal.append(ev.Accepted(message("pay the rent", id="m")))
    journal.append(ev.ModelReplied(AssistantMessage("", (ToolCall("pay", "{}", "m"),)), "model", Usage(1, 1)))
    journal.path.write_bytes(journal.path.read_bytes().replace(b'"id":"m"', b'"iX":"m"'))
    assert journal.load() == [] and b"rent" in journal.path.with_suffix(".damaged").read_bytes()


def with_store(folder, work):
    async def run():
        store = MemoryStore(FileStorage(Path(folder), Redactor()), MemorySettings())
        try:
            return await work(store)
        finally:
            await store.close()

    return asyncio.run(run())


@settings(fuzz, max_examples=LONG // 10 or 8)
@given(edits)
@example([(0, 1, b"[" * 3000)])
def test_a_damaged_memory_log_opens_and_takes_more(changes):
    def record(name):
        return Record(id=name, text=f"about {name}", audience="owner", source="chat", at=1700000000.5, seq=7)

    async def more(store):
        await store.add([record("limes")])
        await store.check()
        return await store.search("limes tea", ["owner"], 5)

    with tempfile.TemporaryDirectory() as folder:
        with_store(folder, lambda store: store.add([record("tea"), record("milk")]))
        path = Path(folder, "memory/records.jsonl")
        path.write_bytes(mutated(path.read_bytes(), changes))
        try:
            assert "limes" in [hit.record.id for hit in with_store(folder, more)]
        except StorageError as error:
            assert "newer" in str(error)


CHAT = b"13/02/2024, 9:15 PM - Sam: hello\nagain\n[14.02.24, 09:15:01] Ann: <Media omitted>\n"
LINES = b'{"id": 1, "speaker": "Sam", "at": "2023-05-08T13:56:00Z", "text": "hi"}\n{"text": "b", "at": 1700000000}\n'


def zipped(method):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("é_chat.txt"), CHAT, method)
    return data.getvalue()


FILES = [("a.jsonl", LINES), ("a.txt", CHAT), ("a.md", b"# 2024-02-13\n\ntext\n```\n# code\n```\n## More\n")]
FILES += [("a.zip", zipped(method)) for method in (zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)]


class Shelved(dict):
    """Stands in for the store, whose commits would take most of the time."""

    async def get(self, ids):
        return []

    async def add(self, records):
        self.update({each.id.encode(): each.text.encode() for each in records})
        return len(records)

    async def commit(self):
        pass


@fuzz
@given(st.sampled_from(FILES), edits)
@example(FILES[3], [(50, 40, b"")])
@example(FILES[4], [(50, 4, b"\xff" * 4)])
@example(FILES[5], [(50, 4, b"\xff" * 4)])
def test_a_damaged_import_is_read_or_refused_by_name(file, changes):
    name, data, held = file[0], io.BytesIO(mutated(file[1], changes)), Shelved()
    try:
        report = asyncio.run(import_file(held, name, data, audience="owner", zone=ZoneInfo("Europe/Berlin")))
    except Invalid as error:
        assert str(error).startswith(name)
    else:
        assert report.added == len(held) and all(held.values())


@fuzz
@given(markdown, st.integers(100, 400))
def test_any_text_splits_within_the_limit(text, limit):
    parts = DiscordRenderer(limit).parts(text)
    assert all(part.strip() and utf16_length(part) <= limit for part in parts)
    assert "".join(parts).count("😀") >= text.count("😀")


@fuzz
@given(markdown)
@example("*" * 700 + "word" + "*" * 700)
def test_any_markdown_renders_for_whatsapp(text):
    assert WhatsAppRenderer().parts(f"first\n\n{text}")[0].startswith("first")


def test_deep_nesting_loses_no_text_on_whatsapp():
    parts = WhatsAppRenderer().parts
    assert all("word" in parts(mark * depth + "word")[0] for mark in ("> ", "- ", "> 1. ") for depth in range(30))


@fuzz
@given(st.lists(st.sampled_from([*MARKERS, *"*`\n .", "<b>", "</b>"]), max_size=4), st.sampled_from(MARKERS))
@example(["\n", "NO_REPLY"], "HEARTBEAT_OK")
def test_markers_alone_are_never_said_or_streamed(wrapping, marker):
    text = "".join([*wrapping[::2], marker, *wrapping[1::2]])
    assert not spoken(text)
    assert not any(safe_to_stream(text[:end]) for end in range(len(text) + 1))


@fuzz
@given(texts(*MARKERS, "word", " ", "\n", "*", "<b>", "```", "."))
def test_looking_for_markers_only_ever_trims(text):
    assert spoken(text) in text and safe_to_stream(text) in text


@fuzz
@given(st.sampled_from(['"Brews\\n tea"', "'it''s'", ">-\n  Brews\n  tea", "Use when: tea", '"\\U0001F600"']), edits)
@example('"\\U99999999"', [])
def test_a_damaged_skill_is_read_or_refused(description, changes):
    with suppress(ToolError):
        assert skill.parse(mutated(f"---\ndescription: {description}\n---\nBoil.\n".encode(), changes)).description


@fuzz
@given(st.text(max_size=40).filter(lambda text: skill._BLANKS.sub("", text)))
@example("tea\x91")
def test_a_saved_skill_reads_back(description):
    assert skill.parse(skill.render("tea", description, "Boil.")).instructions == "Boil."
