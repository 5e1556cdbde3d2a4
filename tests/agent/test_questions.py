import pytest

from symbiote.agent.runtime.questions import as_text, question, yes_or_no
from symbiote.core.events import ApprovalAsked
from symbiote.core.people import Chat, Person
from symbiote.testing import ScriptedModel, call
from tests.inprocess import in_process, message, outcome


@pytest.mark.parametrize(
    ("meaning", "texts"),
    [
        ("approve", ["Yes", " y ", "YES!", "yes, please", "Ok, go ahead.", "👍🏽"]),
        ("deny", ["No", "n", "no thanks", "Don’t.", "No, don't do it"]),
        ("", ["", "yes, but use the other file", "ok?", "yesterday", "yes no", "no problem", "thanks"]),
    ],
)
def test_only_a_bare_yes_or_no_is_an_answer(meaning, texts):
    assert {yes_or_no(text) for text in texts} == {meaning}


def test_a_question_names_the_source_and_holds_no_live_link_or_markup():
    asked = ApprovalAsked("c1", "web_fetch", "{}", "it could leak", (), (), 0, "fetch https://a.example/?x, as @all")
    text = question(asked, ["b.example", "a sub-agent's report", "x`**y**.txt"], "")
    assert text.split("\n")[0] == (
        "May I fetch `https://a.example/?x`, as `@all`? I ask because it could leak. "
        "I had read untrusted text from `b.example`, a sub-agent's report, `x\\u0060**y**.txt`."
    )


def test_ordinary_punctuation_gets_no_code_marks():
    prose = """(a yes holds for this turn). "Really?" “Yes!” — the owners' (own), wait..."""
    assert as_text(prose) == prose
    assert as_text("(see a.example), (@all) f(x). [a](b) !ban") == "(see `a.example`), (`@all`) `f(x)`. `[a](b)` `!ban`"


async def test_yes_and_no_answer_only_the_call_last_shown_to_the_owner_in_private(tmp_path):
    model, group, written = ScriptedModel(), Chat("http", "g", shared=True), tmp_path / "workspace/a.txt"
    model.on("#go", call("write", path="a.txt", content="one"), "Finished.")
    async with in_process(tmp_path, model, tools={"ask": ["write"]}, memory={"recallTokens": 0}) as daemon:

        async def say(text, *where, **fields):
            return (await outcome(daemon, message(text, *where, **fields))).text

        assert await say("yes") == "Noted."
        await say("#go")
        assert await say("No thanks") == "Finished." and "denied" in model.results()[-1]
        await say("#go")
        await say("yes", quoted="Shall we have lunch?")
        assert "new message" in model.results()[-1]

        await say("#go", "g", chat=group)
        assert await say("yes", "h", Person("ana", "guest")) == "Noted."
        await say("Did you sleep well?", source="notice")
        assert await say("yes") == await say("yes", "elsewhere") == "Noted." and not written.exists()

        await say("#go")
        await say("/status")
    async with in_process(tmp_path, model, tools={"ask": ["write"]}, memory={"recallTokens": 0}) as daemon:
        assert await say("Yes!") == "Finished." and written.exists()
        assert daemon.agent.session("g").state.turn.held
