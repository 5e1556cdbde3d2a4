import json
from dataclasses import asdict
from typing import Annotated

import pytest

from symbiote.config.settings import ToolSettings
from symbiote.core.errors import Invalid
from symbiote.core.messages import ToolCall
from symbiote.core.people import OWNER, Person
from symbiote.core.tools import ToolError
from symbiote.tools.define import tool
from symbiote.tools.registry import Toolbox, builtin_tools
from tests.tools.bench import Bench


def toolbox(**settings):
    return Toolbox(ToolSettings(**settings), builtin_tools())


async def test_a_function_is_a_tool(tmp_path):
    @tool()
    def label(title: Annotated[str, "Its name"], copy: int = 2, note: str | None = None):
        """Print a label."""
        return [title, copy, note]

    assert label.spec.parameters == {
        "type": "object",
        "required": ["title"],
        "properties": {
            "title": {"type": "string", "description": "Its name"},
            "copy": {"type": "integer", "default": 2},
            "note": {"type": "string"},
        },
    }
    assert (await Bench(tmp_path, extra=[label])("label", title="é", copy=None)).text == '["é",2,null]'


def test_the_core_is_small_and_the_rest_is_named():
    box = toolbox()
    assert box.offered(OWNER) is box.offered(OWNER)
    assert len(json.dumps([asdict(spec) for spec in box.offered(OWNER)])) < 5500
    assert "process_poll" in box.index(OWNER)
    assert toolbox(offer="all").index(OWNER) == ""
    assert [spec.name for spec in toolbox(enabled=["process_list"]).offered(OWNER)] == ["process_list"]


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("raed", "{}", "Nearest: read"),
        ("read", '{"path"', "not valid JSON"),
        ("read", "[]", "JSON object"),
        ("read", '{"path": "a", "lines": 1}', "lines: Extra"),
        ("write", '{"path": "a"}', "content: Field required.*properties"),
        ("tool_call", "{}", "name: Field required"),
        ("exec", '{"command": "true"}', 'no tool "exec"'),
        ("tool_call", '{"name": "exec"}', 'no tool "exec"'),
    ],
)
def test_a_bad_call_names_its_cause(name, arguments, cause):
    with pytest.raises(ToolError, match=cause):
        toolbox(disabled=["exec"]).bind(ToolCall(name, arguments), OWNER)


@pytest.mark.parametrize("inner", [{"path": "a"}, '{"path": "a"}'])
def test_tool_call_is_unwrapped(inner):
    bound = toolbox().bind(ToolCall("tool_call", json.dumps({"name": "read", "arguments": inner})), OWNER)
    assert (bound.tool.name, bound.arguments) == ("read", {"path": "a"})


def test_a_guest_has_no_tool_but_reminders():
    box, guest = toolbox(), Person("sam", "guest")
    assert [each.name for each in box.offered(guest)] == ["schedule"] and not box.index(guest)
    with pytest.raises(ToolError, match="no tool"):
        box.bind(ToolCall("read", '{"path": "a"}'), guest)


def test_a_misspelt_setting_names_the_nearest_tool():
    with pytest.raises(Invalid, match=r"tools\.disabled.*Nearest: exec"):
        toolbox(disabled=["notes__add", "exce"])


@pytest.mark.parametrize(("query", "best"), [("stop background processes", "process_kill"), ("edit", "edit")])
async def test_search_ranks_tools(use, query, best):
    assert json.loads((await use("tool_search", query=query)).text.splitlines()[0])["name"] == best
    assert "No tool matches" in (await use("tool_search", query="")).text
