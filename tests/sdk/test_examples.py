import re
import subprocess
import sys
from pathlib import Path

import pytest

from symbiote.testing import call

PROJECT = Path(__file__).parents[2]
BLOCKS = re.findall(r"```python\n(.*?)```", (PROJECT / "docs/sdk.md").read_text(encoding="utf-8"), re.DOTALL)
PRINTS = {"embedded.py": "[count_words", "sqlite_state.py": '{"items":["milk"]}'}
SEES = {"todo_state.py": '["milk","bread"]', "user_state.py": '["milk","bread"]'}


def run(daemon, model, program):
    def add(item):
        return lambda seen: call(seen.tools[0], item=item)

    model.on("How many words", call("count_words", text="the tide turns at noon"), "Five.")
    if program.name in (*SEES, "sqlite_state.py"):
        model.on("milk, please", add("milk"), "Added.")
        model.on("Put milk", add("milk"), "Added.")
        model.on("bread", add("bread"), "Added.")
    keys = {"OPENAI_API_KEY": "sk-for-the-stand-in", "OPENAI_BASE_URL": model.provider("openai")["baseUrl"]}
    if "anthropic" in program.name:
        keys = {
            "ANTHROPIC_API_KEY": "sk-for-the-stand-in",
            "ANTHROPIC_BASE_URL": model.provider("anthropic")["baseUrl"],
        }
    model.api_key = "sk-for-the-stand-in"
    options = {"env": daemon.env | keys, "cwd": daemon.folder, "capture_output": True, "encoding": "utf-8"}
    done = subprocess.run([sys.executable, program], timeout=90, **options)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout


@pytest.mark.parametrize("program", sorted(PROJECT.glob("examples/*.py")), ids=lambda path: path.name)
def test_each_example_runs(daemon, model, program):
    printed = run(daemon, model, program)
    assert printed.strip() and PRINTS.get(program.name, "") in printed
    if program.name in SEES:
        assert model.results()[-1] == SEES[program.name]


@pytest.mark.parametrize("number", range(len(BLOCKS)))
def test_each_block_of_the_manual_runs(daemon, model, number):
    (daemon.folder / "block.py").write_text(BLOCKS[number], encoding="utf-8")
    assert bool(run(daemon, model, daemon.folder / "block.py").strip()) == ("print(" in BLOCKS[number])
