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


def test_every_link_leads_somewhere_and_every_page_is_linked():
    pages, targets = [*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")], set()
    for page in pages:
        text = re.sub(r"```.*?```|`[^`\n]*`(?!\])", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        targets |= {(page.parent / link).resolve() for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text)}
    assert not [each for each in targets if not each.exists()]
    assert not set(DOCS.resolve().glob("*.md")) - targets
