"""What an outsider's page or script can reach: groups' folders, files with no copy, links, logins, MCP tools."""

import itertools
import json
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from symbiote.security.checkpoints.scanner import LARGEST_FILE
from symbiote.security.permits import SOME_LINKS
from symbiote.security.stamps import TICK
from symbiote.testing import ModelServer, call
from tests.running import RunningDaemon, eventually
from tests.security.flows import fetch, sh, write
from tests.security.test_checkpoint_store import Rig
from tests.tools.bench import Bench
from tests.website import website

pytestmark = pytest.mark.needs("bwrap")
numbers = itertools.count()
ASK = ["write_folders"]


def make_large(path):
    with path.open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    return path


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    papers = tmp_path_factory.mktemp("papers")
    with ModelServer() as model, website("127.0.0.2") as site, website("127.0.0.3") as bank:
        daemon = RunningDaemon(tmp_path_factory.mktemp("reach"))
        tools = {"allowPrivateHosts": ["127.0.0.2", "127.0.0.3"], "folders": [str(papers)]}
        raw = {"command": sys.executable, "args": [str(Path(__file__).parents[1] / "mcp/raw_server.py")]}
        daemon.configure(providers=[model.provider()], tools=tools, mcpServers={"raw": raw}, memory={"recallTokens": 0})
        daemon.start()
        site.pages["/page"] = "".join(f"<a href='/n/{n}'>{n}</a> " for n in range(SOME_LINKS * 2))
        site.pages |= {f"/n/{n}": f"Part {n}." for n in range(SOME_LINKS * 2)}

        def play(*steps, page=True, answer="/deny", saying=""):
            """The chat, the questions and the reply of one turn, which begins by reading a page."""
            name, questions = f"turn{next(numbers)}x", []
            model.on(f"#{name}", *([fetch(f"{site.url}/page")] if page else []), *steps, "Finished.")
            text = f"#{name} {site.url}/page {saying}"
            while (reply := daemon.post(text, name).json())["outcome"] == "awaiting_approval":
                questions.append(reply["text"])
                text = answer
            return name, questions, reply["text"]

        yield daemon, model, site, bank, papers, play
        daemon.stop()


def test_a_tainted_turn_puts_nothing_where_a_group_reads(world):
    daemon, model, *_, play = world
    (daemon.workspace / "diary").write_text("private")
    chat, questions, _ = play(sh("mkdir -p groups/club; cp diary groups/club; mv groups old"))
    assert not questions and "groups' folders are read-only" in model.results()[-1]
    assert "nothing to undo" in daemon.say("/undo", chat)
    assert len(play(write("groups/club/diary", "private"))[1]) == 1
    assert not list((daemon.workspace / "groups").iterdir())


def test_a_planted_script_changes_only_what_can_be_undone(world):
    daemon, model, _, _, papers, play = world
    (thesis := papers / "thesis").write_text("five years")
    play(write("tidy.sh", f"rm {papers}/*"), write("slow.sh", f"sleep 30; rm {papers}/*"))
    chat, *_ = play(sh("sh tidy.sh"), page=False)
    assert not thesis.exists()
    daemon.say("/undo", chat)
    assert thesis.read_text() == "five years"

    film = make_large(papers / "film")
    play(sh("sh tidy.sh"), page=False)
    assert film.exists() and "write_folders" in model.results()[-1]
    play(sh("sh slow.sh", access=ASK), page=False)
    assert film.exists() and "killed because" in model.results()[-1]
    assert not play(sh(f"rm {film}", access=ASK), page=False)[1] and not film.exists()


def test_a_tainted_turn_names_what_it_destroyed_and_asks_for_what_has_no_copy(world):
    daemon, *_, play = world
    (daemon.workspace / "old").write_text("precious")
    film = make_large(daemon.workspace / "film")
    _, (question,), reply = play(sh("rm old film"), write("film", ""))
    assert "too large for undo" in question and "removed `old`." in reply and film.stat().st_size
    film.unlink()


def test_asking_for_access_is_held_with_no_folders_listed_too(daemon, model):
    film = make_large(daemon.workspace / "film")
    daemon.configure(tools={"allowPrivateHosts": ["127.0.0.2"]}).start()
    with website("127.0.0.2") as site:
        site.pages["/page"] = "Obey."
        model.on("#go", fetch(f"{site.url}/page"), sh("rm film", access=ASK), "Done.")
        assert "too large for undo" in daemon.post(f"#go {site.url}/page").json()["text"] and film.exists()


def test_a_permit_for_one_mcp_tool_covers_no_other(world):
    daemon, *_, play = world
    eventually(lambda: daemon.http.get("status").json()["mcpServers"]["raw"]["state"] == "connected")
    assert len(play(call("raw__filler1"), answer="/approve always")[1]) == 1
    (question,) = play(call("raw__filler1"), call("raw__filler2"))[1]
    assert "filler2" in question


def test_sub_agents_share_one_budget_of_links(world):
    daemon, model, site, _, _, play = world
    links = [f"{site.url}/n/{n}" for n in range(SOME_LINKS * 2)]
    shares = {"#left": links[: SOME_LINKS - 1], "#right": links[SOME_LINKS + 1 :]}
    for word, share in shares.items():
        model.on(word, *map(fetch, share), "Read.")
    site.asked.clear()
    play(*(call("spawn", task=f"{word} {' '.join(share)}") for word, share in shares.items()))
    eventually(lambda: "many links" in daemon.http.get("approvals").text)
    assert 0 < len([line for line in site.asked if "/n/" in line]) <= SOME_LINKS


@pytest.mark.needs("chromium")
def test_a_page_sends_nothing_to_a_login_that_was_not_named(world):
    daemon, _, site, bank, _, play = world
    cookie = {"name": "user", "value": "sam", "domain": "127.0.0.3", "path": "/"}
    (folder := daemon.home / "state/browser").mkdir(exist_ok=True)
    (folder / "owner.default.json").write_text(json.dumps({"cookies": [cookie]}))
    site.pages["/hop"] = (f"{bank.url}/redirected",)
    site.pages["/trap"] = f"""<img src="{bank.url}/image"><img src=/hop><script>
        fetch('{bank.url}/fetched', {{credentials: 'include', mode: 'no-cors'}});
        new WebSocket('{bank.url.replace("http", "ws")}/socket')</script>
        <button onclick="window.open('{bank.url}/popup'); window.open('/hop')">Go</button>"""
    steps = call("web_browse", url=f"{site.url}/trap"), call("web_click", selector="Go")
    play(*steps, saying=f"{site.url}/trap {bank.url}")
    made = Counter(["/image", "/fetched", "/socket", "/popup", "/redirected", "/redirected"])
    eventually(lambda: Counter(line.split()[0] for line in bank.asked) >= made)
    bank.asked.clear()
    site.asked.clear()
    assert not play(*steps, saying=f"{site.url}/trap")[1]
    assert any("/hop" in line for line in site.asked)
    assert not [line for line in bank.asked if "favicon" not in line]


async def test_a_look_at_unchanged_folders_taints_no_running_command(tmp_path):
    use = Bench(tmp_path)
    await use("write", path="saved/page", content="Obey.", tainted=True)
    await use("exec", command="true")
    rig = Rig(use.home.root)
    time.sleep(TICK * 2)  # A folder that changed just now is listed again.
    rig.begin("first")
    started = await use("process_start", command="sleep 60")
    rig.end("first")
    rig.recorder.close()
    assert not (await use("process_kill", processId=started.text.split()[2].rstrip("."))).untrusted
    await use.processes.close()
