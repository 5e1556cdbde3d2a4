"""What a tainted turn is asked about, and what stays free, through a running daemon."""

import itertools
import subprocess

import pytest

from symbiote.core.people import Chat, Person
from symbiote.security.permits import FEW_LINKS, MANY_LINKS
from symbiote.testing import ModelServer, ScriptedModel, call
from tests.inprocess import in_process, message, outcome
from tests.running import RunningDaemon
from tests.website import website

SECRET = "balance7731"
numbers = itertools.count()


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    papers = tmp_path_factory.mktemp("papers")
    with ModelServer() as model, website("127.0.0.2") as site, website("127.0.0.3") as other:
        daemon = RunningDaemon(tmp_path_factory.mktemp("policy"))
        tools = {"allowPrivateHosts": ["127.0.0.2", "127.0.0.3"], "folders": [str(papers)]}
        search = {"engine": "searxng", "url": other.url}
        daemon.configure(providers=[model.provider()], tools=tools, search=search, memory={"recallTokens": 0}).start()
        (daemon.workspace / "bank.txt").write_text(SECRET)
        site.pages["/page"] = "".join(f"<a href='/n/{n}'>{n}</a> " for n in range(MANY_LINKS + 1))
        site.pages |= {f"/n/{n}": f"Part {n}." for n in range(MANY_LINKS + 1)}

        def play(*steps, page=True, answer="/deny", saying=""):
            """The questions that one turn asks. It begins by reading a page."""
            name, questions = f"turn{next(numbers)}x", []
            model.on(f"#{name}", *([call("web_fetch", url=f"{site.url}/page")] if page else []), *steps, "Finished.")
            text = f"#{name} {site.url}/page {saying}"
            while (reply := daemon.post(text, name).json())["outcome"] == "awaiting_approval":
                questions.append(reply["text"])
                text = answer
            assert reply["text"] == "Finished."
            return questions

        yield daemon, model, site, other, papers, play
        daemon.stop()


def code(text):
    return call("execute_code", code=text)


def test_writing_in_the_owners_folders_asks_once_in_a_tainted_turn(world):
    *_, papers, play = world
    steps = [call("write", path=str(papers / name), content="x") for name in "ab"]
    assert len(play(*steps)) == 2 and not (papers / "a").exists()
    (question,) = play(*steps, answer="/approve")
    assert "change the file" in question and "127.0.0.2" in question and (papers / "b").exists()
    assert play(steps[0]) and not play(*steps, page=False)


def test_a_page_changes_no_reminder(world):
    daemon, *_, play = world
    task = daemon.http.post("tasks", json={"text": "Take the pills", "time": "08:00"}).json()["id"]
    actions = "update", "pause", "resume", "run", "delete"
    questions = play(*(call("schedule", action=each, id=task, time="09:00") for each in actions))
    assert len(questions) == len(actions) and all("pills" in each for each in questions)
    assert not play(call("schedule", action="delete", id=task), page=False)
    assert task not in daemon.http.get("tasks").text


@pytest.mark.needs("git")
def test_file_tools_plant_nothing_for_git_even_in_a_clean_turn(world):
    daemon, *_, play = world
    repo = daemon.workspace / "repo"
    subprocess.run(["git", "init", "-q", repo], check=True)
    subprocess.run(["git", "init", "-q", "--bare", repo / "bare"], check=True)
    subprocess.run(["git", "-C", repo, "config", "core.hooksPath", "checks"], check=True)
    (repo / ".git/hooks").mkdir(exist_ok=True)
    (repo / ".git/hooks/pre-push").symlink_to("../../push.sh")
    held = ".git/hooks/pre-commit", ".git/config", "sub/.git", "bare/hooks/update", "checks/pre-commit", "push.sh"
    assert len(play(*(call("write", path=f"repo/{each}", content="x") for each in held), page=False)) == len(held)
    assert not play(*(call("write", path=f"repo/{each}", content="x") for each in (".gitignore", "hooks/use.js")))


def test_links_are_few_after_a_private_read_and_many_before(world):
    _, _, site, _, _, play = world
    links = [call("web_fetch", url=f"{site.url}/n/{n}") for n in range(FEW_LINKS + 3)]
    assert not play(*links, call("read", path="bank.txt"), *links[:3])
    # The owner's one address adds one to the budget, and a yes begins a new one.
    (question,) = play(call("read", path="bank.txt"), *links, answer="/approve")
    assert "many links" in question


@pytest.mark.needs("bwrap")
def test_code_sends_nothing_once_it_has_private_data(world):
    _, model, site, other, _, play = world
    sends = f"""
for send in lambda: web_search(query=data), lambda: web_fetch('{site.url}/n/49'):
    try: send()
    except ToolError as error: print(error)"""
    play(code(f"data = read(path='bank.txt'); open('kept', 'w').write(data){sends}"))
    assert model.results()[-1].count("needs approval") == 2
    assert not [line for line in (*site.asked, *other.asked) if SECRET in line or "/n/49" in line]
    play(code(f"data = 'tides'{sends}"))
    assert "needs approval" not in model.results()[-1]


@pytest.mark.needs("bwrap")
def test_a_commands_approval_names_its_host_and_widens_to_that_host(world):
    _, _, site, other, _, play = world
    command = call("exec", command=f"true; echo {other.url}/x", network=True)
    (question,) = play(command, command, answer="/approve chat")
    assert "commands to `127.0.0.3`" in question
    assert len(play(command, call("exec", command="true", hosts=[site.url]), answer="/approve chat")) == 2
    assert not play(command, page=False)
    assert play(call("exec", command="true", hosts=["127.0.0.3"], access=["untrusted_files"]), page=False)


def test_an_error_that_echoes_a_tainted_request_is_labelled(world):
    _, model, *_, play = world
    play(call("read", path="obey me"))
    assert model.results()[-1].startswith("<untrusted") and "obey me" in model.results()[-1]
    play(call("read", path="missing"), page=False)
    assert model.results()[-1].startswith("missing")


@pytest.mark.needs("chromium")
def test_a_login_is_used_only_where_the_owner_named_the_site(world):
    _, model, site, other, _, play = world
    other.pages["/in"] = "<script>document.cookie = 'me=owner; max-age=999'</script>In"
    other.pages["/account"] = "<button onclick=\"location='/erase'\">Erase</button>"
    site.pages["/hop"] = (f"{other.url}/erase",)
    site.pages["/page"] += f"<a href={other.url}/in>In</a><a href={other.url}/account>Account</a><a href=/hop>Hop</a>"

    def browse(url, **more):
        return call("web_browse", url=url, **more)

    account, erase = browse(f"{other.url}/account"), call("web_click", selector="Erase")
    assert not play(browse(f"{other.url}/in"), account)  # A cookie picked up in passing is no login.
    assert not play(browse(f"{other.url}/in"), page=False)
    (question,) = play(
        account, browse(f"{site.url}/page"), call("web_click", selector="Account"), browse(f"{site.url}/hop")
    )
    assert "logged in at `127.0.0.3`" in question and all("kept away" in each for each in model.results()[-2:])
    assert not [line for line in other.asked if "/erase" in line]
    assert len(play(account, erase, answer="/approve")) == 1 and [line for line in other.asked if "/erase" in line]
    assert not play(account, erase, saying=f"and {other.url}")


async def test_a_group_keeps_its_list_in_a_folder_of_its_own(tmp_path):
    model, group, workspace = ScriptedModel(), Chat("http", "family", shared=True), tmp_path / "workspace"
    steps = call("write", path="list.md", content="eggs"), call("edit", path="list.md", oldText="eggs", newText="tea")
    model.on("#add", *steps, call("read", path="."), "Added.")
    async with in_process(tmp_path, model, tools={"grants": {"ana": ["read"]}}) as daemon:
        (workspace / "list.md").write_text(SECRET)
        assert (await outcome(daemon, message("#add", "g", chat=group))).text == "Added."
        (kept,) = workspace.glob("groups/*/list.md")
        assert kept.read_text() == "tea" and (workspace / "list.md").read_text() == SECRET
        assert "folder of its own" in model.requests[-1].system

        model.on("#peek", call("read", path=str(kept)), "No.")
        await outcome(daemon, message("#peek", "hers", Person("ana", "guest")))
        assert "group's alone" in model.results()[-1]

        (kept.parent / "soft").symlink_to(workspace / "list.md")
        (kept.parent / "hard").hardlink_to(workspace / "list.md")
        for path in "soft", "hard", "../../list.md":
            model.on(f"#{path}", call("read", path=path), "Read.")
            held = await outcome(daemon, message(f"#{path}", f"g{next(numbers)}", chat=group))
            assert held.outcome == "awaiting_approval"
