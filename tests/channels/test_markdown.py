import random
import re
from xml.etree import ElementTree

import pytest

from symbiote.agent.runtime.questions import question
from symbiote.channels.discord.markup import DiscordRenderer
from symbiote.channels.markdown import HtmlRenderer, Renderer
from symbiote.channels.whatsapp.markup import WhatsAppRenderer
from symbiote.core.events import ApprovalAsked


class WithTables(HtmlRenderer):
    table_width = None


def visible(html):
    """Fails unless each tag and escape is whole."""
    return "".join(ElementTree.fromstring(f"<body>{html}</body>").itertext())


@pytest.mark.parametrize(
    "text",
    [
        "1 < 2 & <b>snake_case_name</b>",
        "**open and `open",
        "one\ntwo\n    indented",
        "2*3*4, 2**8 or 2**9, src/**/*.py, *.md,*.txt, pkg/__init__.py and a/_b_/c",
        "https://example.com/_a_/*b*/c?d=1&copy;e",
        "[a](javascript:alert(1)) [b](notes.md) <file:///etc>",
        "See [1].\n\n[1]: https://example.com\n[2]: unused",
        "42.",
        "#",
    ],
)
def test_what_is_no_markup_stays_text(text):
    assert Renderer().parts(text) == [text]
    assert [visible(part) for part in HtmlRenderer().parts(text)] == [text]


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("# A **b**\n**c** *d* ~~e~~ `**f**` a_b_c", "*A b*\n*c* _d_ ~e~ `**f**` a_b_c"),
        ("[a](https://example.com) <b> <me@example.com>", "a (https://example.com) <b> me@example.com"),
        ("[https://a.example](https://b.example)", "https://a.example (https://b.example)"),
        ("**a\nb**", "*a*\n*b*"),
        ("3. a\n   * b\n4. c", "3. a\n  - b\n4. c"),
        ("1. a\n   ```py\n   if b:\n   \t**c**  \n   ```\n1. d", "1. a\n```\nif b:\n\t**c**  \n```\n2. d"),
        ("> a\n> ```\n> b\n> ```", "> a\n```\nb\n```"),
        ("|a|b|\n|-|-|\n|日本|2|3|", "```\na     b\n----  ---\n日本  2|3\n```"),
        (f"|a|b|c|\n|-|-|-|\n|1|{'x' * 30}|\n|2|*y*|", f"*a*: 1\n*b*: {'x' * 30}\n\n*a*: 2\n*b*: _y_\n\n*c*"),
        ("|a|\n|-|\n|[b](https://example.com)|", "*a*: b (https://example.com)"),
    ],
)
def test_whatsapp(markdown, shown):
    assert WhatsAppRenderer().parts(markdown) == [shown]


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("## A\n__b__ _c_ ~~d~~\n#### E", "## A\n**b** *c* ~~d~~\n**E**"),
        ("<@1> <:a__b:2> <t:3:R> ||secret|| a_b 2 * 3 https://example.com/a__b C:\\Users", None),
        ("a__b__c 2*3*4 x || y \\*z\\*\n\\# a", "a\\_\\_b\\_\\_c 2\\*3\\*4 x \\|\\| y \\*z\\*\n\\# a"),
        ("[a](https://example.com/(b)) [c](discord://d)", "[a](https://example.com/%28b%29) [c]\\(discord://d)"),
        ("[a](mailto:me@example.com)", "a (mailto:me@example.com)"),
        ("`` a`b ``", None),
        ("````md\n```\n````", "```md\n`\u200b`\u200b`\n```"),
    ],
)
def test_discord(markdown, shown):
    assert DiscordRenderer().parts(markdown) == [shown or markdown]


def test_a_spoiler_that_is_cut_stays_hidden():
    parts = DiscordRenderer(100).parts("||" + "secret " * 40 + "end||")
    assert len(parts) > 1 and all(re.fullmatch(r"\|\|[^|]{1,96}\|\|", part) for part in parts)
    assert DiscordRenderer().draft("It was ||the butl") == "It was ||the butl\n…||"


def test_long_code_is_cut_at_line_ends_and_kept_exactly():
    code = "\n".join(" " * (n % 9) + f"a[{n}] < b & 😀 " * (n % 4) for n in range(1, 200))
    parts = DiscordRenderer(200).parts(f"```python\n{code}\n```")
    assert "\n".join(re.fullmatch(r"```python\n(.*)\n```", part, re.DOTALL)[1] for part in parts) == code


def test_code_that_fits_in_a_message_is_not_cut():
    block = "```\n" + "line\n" * 15 + "```"
    assert DiscordRenderer(100).parts(f"{'word ' * 10}\n{block}")[1:] == [block]


def generated(chance):
    def words():
        wrap = chance.choice(["{}", "**{}**", "*a **{}** b*", "~~{}~~", "`{}`", "[{}](https://e.example/?a&b)"])
        each = (f"w{chance.randrange(999)}w" + chance.choice(["", "", " <", " &", " 😀"]) for _ in range(99))
        return wrap.format(" ".join(next(each) for _ in range(chance.choice([1, 3, 60]))))

    shapes = ["{}\n{} {}", "# {}", "> {}\n> > {}", "- {}\n  1. {}\n- {}", "```py\n{}\n  {}\n```", "---", "😀" * 300]
    shapes += ["|a|b|\n|-|-|\n|{}|{}|{}|"]
    return "\n\n".join(chance.choice(shapes).format(words(), words(), words()) for _ in range(5))


@pytest.mark.parametrize("kind", [Renderer, HtmlRenderer, WithTables, DiscordRenderer, WhatsAppRenderer])
def test_no_word_is_lost_and_each_part_is_whole_and_within_the_limit(kind):
    for seed in range(25):
        chance = random.Random(seed)
        text, renderer = generated(chance), kind(chance.randrange(200, 600))
        parts = renderer.parts(text)
        assert all(0 < renderer.length(part) <= renderer.limit and part.count("```") % 2 == 0 for part in parts)
        shown = " ".join(map(visible, parts) if isinstance(renderer, HtmlRenderer) else parts)
        assert re.findall(r"w\d+w|😀", shown) == re.findall(r"w\d+w|😀", text), seed


@pytest.mark.parametrize(
    "text",
    [
        "[a] " * 5000 + "\n\n[a]: https://example.com/" + "x" * 10_000,
        "[" + "a " * 5000 + "](https://example.com/" + "x" * 10_000 + ")",
        "|" + "h" * 10_000 + "|\n|-|\n" + f"|{'a' * 9}|\n" * 1000,
        "> - " * 2000 + "a\nb" * 1000,
        "*" * 3000 + "a" + "*" * 3000,
        "![" * 300 + "a" + "](https://example.com)" * 300,
    ],
    ids=["references", "address", "header", "blocks", "marks", "images"],
)
def test_the_output_is_bounded(text):
    shown = "".join(HtmlRenderer().parts(text))
    assert "a" in visible(shown) and len(shown) < 10 * len(text)


def test_a_draft_is_the_first_part_with_its_fence_closed():
    assert HtmlRenderer().draft("```\na <") == "<pre><code>a &lt;</code></pre>"
    assert Renderer(20).draft("word " * 1_000_000) == "word " * 4
    assert Renderer().draft(" ") == ""


@pytest.mark.parametrize("held", ["~/__a__/*b*/[c](https://d.example)", "a\\_b&amp;<c>~~d~~"])
def test_a_question_shows_what_is_held_exactly(held):
    asked = ApprovalAsked("c1", "exec", held, f"{held} is outside", (f"path:{held}",), (), 0, f"run rm {held}")
    text = question(asked, [held], "")
    assert visible(*HtmlRenderer().parts(text)).count(held) == 5
    for kind in Renderer, DiscordRenderer, WhatsAppRenderer:
        assert kind().parts(text)[0].count(held) == 5


@pytest.mark.parametrize("text", ["- **a**\n" * 20_000, "![" * 30_000, "**a** " + "word " * 60_000], ids=len)
def test_a_reply_with_too_many_marks_is_sent_as_it_was_written(text):
    assert "".join("".join(HtmlRenderer().parts(text)).split()) == "".join(text.split())
