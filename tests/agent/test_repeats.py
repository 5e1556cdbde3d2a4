import pytest

from symbiote.agent.session.repeats import unsaid

SIX = "The shop shuts at six."


@pytest.mark.parametrize(
    ("sent", "reply", "rest"),
    [
        ([SIX], "**the shop  shuts\nat six!**", ""),
        (["Hi.", SIX], f"Hi, {SIX}", ""),
        (["Eggs", "Milk"], "1. Eggs\n2. Milk\n\nThat is all.", "That is all."),
        ([SIX], f"Hurry. {SIX}\n\n```\nls\n```", "Hurry.\n\n```\nls\n```"),
        ([f"Hello. {SIX}"], f"{SIX} Bring cash.", "Bring cash."),
        (["六点关门。"], "六点关门。带现金。", "带现金。"),
        (["```\na < b\n```"], "```\na < b\n```\nDone.", "Done."),
    ],
)
def test_what_was_sent_is_left_out(sent, reply, rest):
    assert unsaid(reply, sent) == rest


@pytest.mark.parametrize(
    ("sent", "reply"),
    [
        ("I doubt that the shop shuts at six.", SIX),
        (SIX, "On Sundays, the shop shuts at six."),
        ("It will be 5 degrees.", "It will be -5 degrees."),
        ("The backup ran ✅", "The backup ran ❌"),
        ("Is it open? Yes.", "Is it far? Yes."),
        ("```\nf(a)\nprint(a, b, c)\n```", "```\nf[a]\nprint(a, b, c)\n```"),
        ("| a | b | c | d |\n|-|-|-|-|\n| 1 | 2 | 3 | 4 |", "| a | b | c | d |\n|-|-|-|-|\n| 5 | 6 | 7 | 8 |"),
    ],
)
def test_what_differs_in_meaning_stays(sent, reply):
    assert unsaid(reply, [sent]) == reply
