"""Holds the manual's examples to the product. CONTRIBUTING.md says what each kind of fence promises."""

import ast
import json
import os
import pkgutil
import re
import shlex
import subprocess
import sys
import textwrap
from collections import namedtuple
from pathlib import Path

import click
import pytest

from symbiote.api.server import ALL_ROUTES
from symbiote.channels.table import channel_types
from symbiote.cli import symbiote
from symbiote.config.home import Home
from symbiote.config.load import REFERENCE, build_config
from symbiote.config.section import validate
from symbiote.providers.table import find_row
from symbiote.testing import ModelServer
from tests.running import RunningDaemon

PROJECT = Path(__file__).parent.parent
FENCE = re.compile(r"^( *)(`{3,})([^\n]*)\n(.*?)^\1\2$", re.DOTALL | re.MULTILINE)
ADDRESS = re.compile(r"http://(?:127\.0\.0\.1|localhost):3000")
ROUTE = re.compile(r"(?:/api/v1|/v1|/hooks)/[^?]*")
Block = namedtuple("Block", "page line fence text")


def read_blocks(page):
    text = page.read_text(encoding="utf-8")
    for found in FENCE.finditer(text):
        yield Block(page.name, text.count("\n", 0, found.start()) + 1, found[3].strip(), textwrap.dedent(found[4]))


BLOCKS = [block for page in sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")]) for block in read_blocks(page)]
RUNNABLE = [block for block in BLOCKS if block.fence.endswith(" run")]


def each_block(*fences, holding=""):
    chosen = [block for block in BLOCKS if block.fence in fences and holding in block.text]
    return pytest.mark.parametrize("block", chosen, ids=lambda block: f"{block.page}:{block.line}")


def calls_of(program, script):
    """The arguments of each call of a program, also in a pipe, in $(…) and after `uv run`."""
    script = re.sub(r"<<-? ?'?(\w+)'?([^\n]*)\n.*?\n\1$", r"\2", script, flags=re.DOTALL | re.MULTILINE)
    for line in script.replace("\\\n", " ").splitlines(keepends=True):
        if program not in line:
            continue
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        commands = [[]]
        for word in lexer:
            if word and not word.strip(lexer.punctuation_chars):
                commands.append([])
            elif commands[-1] or not re.match(r"\w+=|(uv|run|sudo)$", word):
                commands[-1].append(word)
        yield from (words[1:] for words in commands if words[:1] == [program])


def value_for(variable):
    if variable == "DATABASE_URL":
        return "postgresql://symbiote@db.example.org/symbiote"
    return "https://example.org/x" if variable.endswith(("URL", "WEBHOOK")) else "0123456789abcdef" * 2


def test_every_fence_is_of_a_known_kind():
    checked = {"json", "json request", "json response", "jsonl", "sh", "sh run", "python", "python run"}
    unchecked = {"", "text", "ini", "js", "markdown", "powershell", "sql", "toml", "yaml"}
    assert not [block[:3] for block in BLOCKS if block.fence not in checked | unchecked]


@each_block("json")
def test_settings_are_valid(block, tmp_path):
    home, written = Home(tmp_path), json.loads(block.text)
    names = [*REFERENCE.findall(block.text), *written.get("tools", {}).get("secrets", ())]
    variables = {name: value_for(name) for name in names}
    settings = build_config(home, home.settings, written, variables, {}).settings
    for name, section in settings.channels.items():
        validate(channel_types()[name].settings, section, "channels", name)
    for provider in settings.providers:
        find_row(provider.type)


@each_block("json request", "json response", "jsonl")
def test_other_json_is_well_formed(block):
    for document in block.text.splitlines() if block.fence == "jsonl" else [block.text]:
        json.loads(document)


@each_block("sh", "sh run", holding="symbiote ")
def test_commands_and_their_options_exist(block, monkeypatch):
    monkeypatch.setattr(click.Command, "invoke", lambda self, ctx: None)
    monkeypatch.setattr(click.Path, "convert", lambda self, value, param, ctx: value)  # The reader's files.
    for words in calls_of("symbiote", block.text):
        try:
            symbiote.main(words, "symbiote", standalone_mode=False)
        except click.BadParameter as error:
            if not re.match(r"'[A-Z_]+' is not", error.message):  # A placeholder, where a number belongs.
                raise


@each_block("sh", "sh run", holding="curl ")
def test_routes_exist(block):
    for words in calls_of("curl", block.text):
        method = "POST" if {"-d", "-F", "--json", "--data", "--data-binary"} & set(words) else "GET"
        method = words[words.index("-X") + 1] if "-X" in words else method
        known = [re.sub(r"\{.+?\}", "[^/]+", route.path) for route in ALL_ROUTES if route.method == method]
        for word in words:
            if word.startswith(("http", "$")) and (path := ROUTE.search(word)):
                assert re.fullmatch("|".join(known), path[0]), f"no route {method} {path[0]}"


@each_block("python", "python run")
def test_python_compiles_and_imports_real_names(block):
    compile(block.text, block.page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    for node in ast.walk(ast.parse(block.text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in (prefix + each.name for each in node.names):
                if name.partition(".")[0] == "symbiote":
                    pkgutil.resolve_name(name)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """A daemon as a reader has it, with `symbiote` on the path, and a curl that fails on an HTTP error."""
    folder = tmp_path_factory.mktemp("manual")
    with ModelServer() as model:
        daemon = RunningDaemon(folder).configure(providers=[model.provider()])
        (folder / ".curlrc").write_text("fail\nsilent\nshow-error\nnoproxy = 127.0.0.1\n", encoding="utf-8")
        path = os.pathsep.join([str(Path(sys.executable).parent), daemon.env["PATH"]])
        daemon.env |= {"PATH": path, "HOME": str(folder), "CURL_HOME": str(folder)}
        try:
            yield daemon.start()
        finally:
            daemon.stop()
    assert not model.faults


@pytest.mark.needs("bash")
@pytest.mark.needs("curl")
@pytest.mark.parametrize("page", sorted({block.page for block in RUNNABLE}))
def test_the_examples_marked_run_succeed(reader, page):
    options = {"env": reader.env, "cwd": reader.folder, "capture_output": True, "encoding": "utf-8"}
    try:
        for block in (block for block in RUNNABLE if block.page == page):
            program = ["bash", "-eo", "pipefail"] if block.fence == "sh run" else [sys.executable]
            done = subprocess.run(
                [*program, "-c", ADDRESS.sub(reader.url, block.text)], input="", timeout=60, **options
            )
            assert done.returncode == 0, f"{page}:{block.line}\n{done.stdout}\n{done.stderr}"
    finally:  # The next page begins with the first settings.
        changed = json.loads((reader.home / "symbiote.json").read_text(encoding="utf-8"))
        undo = dict.fromkeys(changed) | reader.settings
        reader.http.patch("settings", json=undo).raise_for_status()
