import re
import runpy
from pathlib import Path

import pytest

from symbiote.tools.registry import builtin_tools

DOCS = Path(__file__).parent.parent / "docs"
GENERATOR = runpy.run_path(str(DOCS / "generate.py"))


@pytest.mark.parametrize("page", GENERATOR["PAGES"])
def test_a_generated_page_is_current(page):
    assert (DOCS / page).read_text(encoding="utf-8") == GENERATOR["render"](page), "run: python docs/generate.py"


def test_each_tool_is_described_once():
    page = GENERATOR["render"]("tools.md")
    assert {page.count(f"### `{tool.name}`\n") for tool in builtin_tools()} == {1}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def links():
    """Each local link, as its page, the file that it names and its anchor."""
    for page in [*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")]:
        text = re.sub(r"`[^`\n]*`", "code", prose(page))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            yield page.name, (page.parent / (path or page.name)).resolve(), anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    targets = {target for _, target, _ in links()}
    assert not [each for each in targets if not each.exists()]
    assert not set(DOCS.resolve().glob("*.md")) - {target for page, target, _ in links() if page != target.name}


def test_every_anchor_names_a_heading():
    broken = [f"{page}: {to.name}#{anchor}" for page, to, anchor in links() if anchor and anchor not in anchors(to)]
    assert not broken, "\n".join(broken)
