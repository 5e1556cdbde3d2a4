import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.web.console import PHONE

FACTS = [
    "Lunch with Marta and Jonas in Lisbon went well.",
    "We asked Marta to book the ferry from Porto.",
    "The bike that Jonas lent to Priya is in Berlin.",
    "Last week Priya showed Tomas around Berlin.",
    "The dentist that Marta likes is called Okafor.",
    "The kettle is <img src=x onerror=alert(1)> broken.",
]


@pytest.fixture
def page(console, agent):
    console.expected += ["400", "409"]
    return console.page


def test_import_search_explore_forget_and_export(console, agent, page):
    console.open(agent, "memory")
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    console.fits("memory-empty")
    console.tab_to(page.get_by_role("button", name="Import")).press("Enter")
    lines = "\r\n".join([*(json.dumps({"text": text, "speaker": "Sam"}) for text in FACTS), "{broken"])
    for name, shown in ("notes.pdf", "only files that end in"), ("notes.jsonl", "line 7"):
        file = {"name": name, "mimeType": "text/plain", "buffer": lines.encode("utf-8-sig")}
        page.get_by_label("File").set_input_files(file)
        page.get_by_role("dialog").get_by_role("button", name="Import").click()
        expect(page.get_by_text(shown)).to_be_visible()
    expect(page.get_by_role("dialog")).to_contain_text("Added6")
    console.check("memory-import")
    page.get_by_role("button", name="Done").click()
    expect(page.get_by_text("Ask what it remembers")).to_be_visible()

    console.tab_to(page.get_by_label("Search memory")).type("Marta kettle\n")
    kettle = page.get_by_role("listitem").filter(has_text=FACTS[-1])
    expect(kettle).to_contain_text(re.compile(r"Score \d\.\d\d"))
    console.check("memory-search")
    for answer in "Cancel", "Forget":
        console.tab_to(kettle.get_by_role("button")).press("Enter")
        page.get_by_role("dialog").get_by_role("button", name=answer).click()
        expect(page.locator("dialog")).to_have_count(0)
    expect(kettle).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert [json.loads(line)["text"] for line in download.value.path().read_bytes().splitlines()] == FACTS[:-1]

    page.get_by_role("link", name="Graph").click()
    marta = page.get_by_role("button", name="Marta, 3 mentions")
    expect(marta).to_be_visible()
    console.fits("memory-graph")
    console.tab_to(marta).press("Enter")
    expect(page.get_by_text(FACTS[1])).to_be_visible()
    expect(marta).to_be_focused()
    console.check("memory-graph-chosen")
    visited = set()
    for key in "ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown":
        page.keyboard.press(key)
        visited.add(page.locator(".node:focus").text_content())
    assert len(visited) > 1
    page.get_by_role("button", name="Jonas, 2 mentions").click()
    expect(page.get_by_role("button", name="Priya, 2 mentions")).to_be_visible()


@PHONE
def test_edits_keep_unsaved_text_and_never_overwrite_unseen(console, agent, page):
    file = agent.workspace / "USER.md"
    file.write_bytes("# User\r\nLives in Köln.\r\n".encode("utf-8-sig"))
    console.open(agent, "memory/persona/USER.md")
    editor = page.get_by_role("form", name="Edit USER.md")
    expect(editor.get_by_role("textbox")).to_have_value("# User\nLives in Köln.\n")
    expect(editor.get_by_text("Unsaved")).to_be_hidden()
    editor.get_by_role("textbox").fill("Likes tea.\nAnd cake.")
    file.write_bytes(b"Moved to Bonn.\r\n")
    page.reload()
    expect(editor.get_by_role("textbox")).to_have_value("Likes tea.\nAnd cake.")
    console.tab_to(editor.get_by_role("button", name="Save")).press("Enter")
    expect(editor.get_by_text("Moved to Bonn.")).to_be_visible()
    assert file.read_bytes() == b"Moved to Bonn.\r\n"
    console.check("memory-persona")
    editor.get_by_role("button", name="Replace it with mine").click()
    expect(editor.get_by_text("Unsaved")).to_be_hidden()
    assert file.read_bytes() == b"Likes tea.\r\nAnd cake."

    page.get_by_role("link", name="Core").click()
    editor = page.get_by_role("form", name="Edit human")
    for text, shown in ("x" * 2001, "Shorten it first"), ("Keeps bees.", "Saved human."):
        editor.get_by_role("textbox").fill(text)
        editor.get_by_role("button", name="Save").click()
        expect(page.get_by_text(shown)).to_be_visible()
    page.get_by_role("button", name="New block").click()
    page.keyboard.type("garden")
    console.tab_to(page.get_by_role("dialog").get_by_label("Text")).type("Plant garlic.")
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("form", name="Edit garden")).to_be_visible()
    console.check("memory-core")
    blocks = {block["name"]: block["text"] for block in agent.http.get("blocks").json()["blocks"]}
    assert blocks == {"persona": "", "human": "Keeps bees.", "garden": "Plant garlic."}


def test_persona_routes_refuse_guests_bad_files_and_stale_saves(agent):
    guest = agent.guest("visitor")
    for path in "blocks", "persona", "persona/USER.md":
        assert guest.get(path).status_code == 403
    for path in "blocks/human", "persona/USER.md":
        assert guest.put(path, json={"text": "x"}).status_code == 403
        assert agent.http.put(path, content=rb'{"text": "\ud800"}').status_code == 400
    assert agent.http.put("persona/notes.md", json={"text": "x"}).status_code == 404

    version = agent.http.get("persona/SOUL.md").json()["version"]
    with ThreadPoolExecutor() as pool:
        saves = pool.map(lambda n: agent.http.put("persona/SOUL.md", json={"text": n, "version": version}), "12345")
    assert sorted(each.status_code for each in saves) == [200, 409, 409, 409, 409]

    for data, cause in ("Köln".encode("utf-16"), "not UTF-8"), (b"x" * 1_000_001, "larger than"):
        (agent.workspace / "USER.md").write_bytes(data)
        refusal = agent.http.get("persona/USER.md")
        assert refusal.status_code == 400
        assert cause in refusal.json()["error"]


def test_an_open_chat_drops_forgotten_words_and_what_is_alike_is_offered(console, agent, page):
    agent.say("The safe opens with quokka4471")
    console.open(agent, "chat")
    expect(page.get_by_role("log")).to_contain_text("quokka4471")
    agent.say("/forget quokka4471", "other")
    expect(page.get_by_role("log")).to_contain_text("[forgotten]")
    expect(page.get_by_text("quokka4471")).to_have_count(0)

    agent.http.post("memory", json={"text": "The kettle is Marta's"})
    agent.http.post("tasks", json={"text": "Descale the kettle", "time": "08:00"})
    page.evaluate("location.hash = '#/memory'")
    page.get_by_label("Search memory").type("kettle\n")
    page.get_by_role("button", name="Forget: The kettle").click()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    page.get_by_label("task: Descale the kettle").check()
    page.get_by_role("button", name="Forget chosen").click()
    expect(page.locator("dialog")).to_have_count(0)
    assert not agent.http.get("tasks").json()["tasks"]


def test_an_earlier_import_is_undone(console, agent, page):
    agent.http.post("memory/import?name=Inn.md", content="Quiet rooms.")
    console.open(agent, "memory")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("dialog")).to_contain_text("Quiet rooms.")
    console.fits("memory-imports")
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Forget them").click()
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
