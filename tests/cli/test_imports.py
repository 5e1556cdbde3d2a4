"""A command that only asks the daemon, or prints its help, loads none of the heavy libraries."""

import re
import subprocess
import sys

import click

from symbiote.cli import COMMANDS, symbiote

HEAVY = {"asyncio", "pydantic", "aiohttp", "numpy", "rich", "symbiote.core.events"}
LIGHT = "--help", "status", "chat hi", "sessions list", "tasks list", "usage", "memory search hi", "memory facts"
HEAVY_HELP = {"init", "login", "start", "restart"}


def imported(daemon, words):
    done = daemon.run(*words.split())
    assert done.returncode == 0, done.stderr
    found = set(re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE))
    assert "click" in found
    return found


def test_light_commands_stay_light(daemon):
    daemon.start()
    daemon.env["PYTHONPROFILEIMPORTTIME"] = "1"
    for words in LIGHT:
        assert not (HEAVY | {"filelock", "ssl", "email"}) & imported(daemon, words), words


def test_the_daemon_starts_without_what_few_turns_need():
    code = "import sys, symbiote.daemon.process; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"h11", "symbiote.storage.postgres.storage", "symbiote.memory.imports.whatsapp"} & set(loaded)


def test_a_commands_module_is_light():
    modules = ", ".join(f"symbiote.cli.{name}" for name in COMMANDS if name not in HEAVY_HELP)
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert not HEAVY & set(loaded.split())


def test_the_table_says_what_each_command_says_of_itself():
    context = click.Context(symbiote)
    assert {name: symbiote.get_command(context, name).get_short_help_str(300) for name in COMMANDS} == COMMANDS
