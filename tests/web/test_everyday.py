"""One daemon on UTC with no zone set, and pages in Tokyo."""

import json
import re

import aiohttp
import pytest
from playwright.sync_api import expect

from symbiote.testing import ModelServer
from tests.running import RunningDaemon, eventually
from tests.web.console import Console
from tests.web.keys import press


@pytest.fixture(scope="module")
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def agent(tmp_path_factory, model):
    daemon = RunningDaemon(tmp_path_factory.mktemp("everyday")).configure(
        providers=[model.provider(price={"input": 10, "output": 1000})],
        budget={"dailyUsd": 5},
        guests={"budgetShare": 0.1},
        sessions={"maxReplyTokens": 1000},
    )
    daemon.env["TZ"] = "UTC"
    yield daemon.start()
    daemon.stop()


@pytest.fixture
def console(browser, agent):
    console = Console(browser, theme="light", timezone_id="Asia/Tokyo")
    yield console
    console.close()


def test_facts_are_traced_corrected_removed_and_added(console, agent):
    agent.say("I am allergic to peanuts.", "health")
    note = {"text": "My sister lives in Porto.", "byOwner": True}
    agent.http.post("memory/import?name=заметки.jsonl", content=json.dumps(note))
    eventually(lambda: all(word in agent.http.get("memory/facts").text for word in ("peanuts", "Porto")))
    page = console.open(agent, "memory/about")
    profile = page.get_by_role("region", name="In your profile")
    expect(profile.get_by_role("link", name="Open the chat")).to_have_attribute("href", "#/chat/health")
    console.check("about-me")
    page.get_by_role("link", name="See the import").click()
    expect(page.get_by_role("region", name="What it came from")).to_contain_text("My sister lives in Porto.")
    page.get_by_role("link", name="All facts").click()
    press(console, "Correct: I am allergic")
    page.get_by_role("textbox", name="Fact", exact=True).fill("I am allergic to <b>walnuts</b>.")
    press(console, "Save")
    expect(profile).to_contain_text("<b>walnuts</b>.Corrected by you")
    for _ in range(2):
        press(console, "Add a fact")
        page.keyboard.type("I cycle to work.")
        press(console, "Add")
        expect(profile).to_contain_text("I cycle to work.Added by you")
        press(console, "Remove: I cycle")
        press(console, "Remove")
        expect(profile).not_to_contain_text("I cycle")
    assert not re.search("peanuts|cycle", agent.http.get("memory/facts").text)


def test_search_ignores_accents_and_spans_messages(console, agent):
    agent.say("Let us plan the trip.", "trip")
    agent.say("First Łódź, then the Café Zoë.", "trip")
    agent.say("Ἀθῆναι, Ёлка, שָׁלוֹם, مُحَمَّد, किताब, 東京都, 한국어", "trip")
    for query, found in [
        *((each, True) for each in ("lodz CAFE", "cafe\u0301 αθηναι", "елка plan", "שלום محمد", "किताब 東京 한국")),
        *((each, False) for each in ("cafe peanuts", "कताब", "하")),
    ]:
        assert bool(agent.http.get("sessions", params={"q": query}).json()["sessions"]) == found, query
    assert "Café Zoë" in agent.run("sessions", "search", "zoe", "trip").stdout
    page = console.open(agent, "sessions")
    page.get_by_label("Search chats").fill("zoe елка lodz")
    expect(page.get_by_role("list", name="Chats").get_by_role("listitem")).to_have_text([re.compile("Café Zoë")])
    console.fits("search")


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("../किताब отчёт.txt", "किताब_отчёт"),
        ("نامه\u200cها.txt", "نامه\u200cها"),
        ("a\u200c\u202eb.txt", "a_b"),
        ("%E5%A0%B1%E5%91%8A.txt", "報告"),
        ("𠮷" * 90 + ".txt", "𠮷" * 40),
    ],
)
def test_a_file_keeps_its_name(agent, sent, kept):
    agent.http.post("chat", data={"text": "See", "sessionId": "files"}, files={"file": (sent, b"words")})
    (saved,) = (agent.workspace / "inbox").glob(f"{kept}-*.txt")
    header = agent.http.get("files", params={"path": f"inbox/{saved.name}"}).headers["Content-Disposition"]
    assert aiohttp.content_disposition_filename(aiohttp.parse_content_disposition(header)[1]) == saved.name


def test_a_long_persona_file_is_saved_whole_and_everyone_is_told(console, agent, model):
    page, text = console.open(agent, "memory/persona"), "Be kind. " * 2300 + "END"
    editor = page.get_by_role("form", name="Edit SOUL.md")
    editor.get_by_role("textbox").fill(text)
    expect(editor).to_contain_text("the model gets only the first 20,000")
    editor.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved SOUL.md")).to_be_visible()
    assert (agent.workspace / "SOUL.md").read_text(encoding="utf-8") == text
    assert "SOUL.md has 20,703 characters" in agent.http.get("status").text
    agent.say("hello", "persona")
    assert "The file holds 703 more characters" in model.requests[-1].system
    (agent.workspace / "SOUL.md").write_text(f"Be kind. <!-- {text} -->", encoding="utf-8")
    assert "SOUL.md" not in agent.http.get("status").text


def test_an_invited_guest_who_is_refused_shows_in_usage(console, agent):
    agent.say("Plan my week.", "week")
    page = console.open(agent, "usage/today")
    expect(page.get_by_role("table", name="By person")).to_be_attached()
    expect(page.get_by_text("Blocking")).to_have_count(0)
    console.open(agent, "people")
    press(console, "Invite a guest")
    page.keyboard.type("Ana\n")
    token = page.get_by_role("textbox", name="Sign-in link").input_value().partition("token=")[2]
    press(console, "Done")
    expect(page.get_by_role("region", name="On the web")).to_contain_text("Ana")
    console.fits("invite")
    assert agent.client(token).post("chat", json={"text": "hello"}).status_code == 429
    assert "guests' share" in agent.http.get("status").json()["spend"]["blocked"][0]
    assert "guests' share" in agent.run("usage").stdout
    console.open(agent, "usage/today")
    expect(page.get_by_text("The guests' share blocks")).to_be_visible()
    expect(page.get_by_text("Blocking")).to_be_visible()
    expect(page.get_by_role("table", name="By chat").get_by_role("link", name="Plan my week")).to_be_attached()
    console.check("today")


def test_times_follow_the_browser(console, agent):
    page = console.open(agent, "schedule")
    press(console, "New task")
    page.get_by_label("Words", exact=True).fill("Water the ferns")
    page.get_by_label("When").select_option(label="Daily")
    expect(page.get_by_role("list", name="Next runs").get_by_role("listitem")).to_have_text([re.compile(" 9:00")] * 3)
    press(console, "Save")
    expect(page.locator(".next")).to_contain_text(" 9:00")
    assert "T00:00:00" in agent.http.get("tasks").json()["tasks"][0]["nextRun"]
    console.fits("zone")
    console.open(agent, "schedule/heartbeat")
    expect(page.get_by_role("button", name="Use Asia/Tokyo")).to_be_visible()
    press(console, "Change rhythm")
    press(console, "Save")
    expect(page.get_by_text("The time zone is now Asia/Tokyo")).to_be_visible()
    expect(page.get_by_role("button", name="Use Asia/Tokyo")).to_have_count(0)
    assert agent.http.get("settings").json()["timezone"] == "Asia/Tokyo"
    assert agent.http.get("me").json()["timezone"] == "Asia/Tokyo"
