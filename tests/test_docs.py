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
