"""`symbiote init --from`: moving in from another agent, whose own files are only read."""

from collections.abc import Iterator
from pathlib import Path

from symbiote.cli.migrate.move import Move
from symbiote.cli.migrate.rivals import Source, find_source
from symbiote.cli.offline import editing_workspace
from symbiote.cli.terminal import argument, show
from symbiote.config.home import Home
from symbiote.core.errors import Invalid
from symbiote.daemon.process import furnish
from symbiote.security.workspace import Workspace

REASONS = {
    "settings and keys; set them with `symbiote init`": (
        *("openclaw.json", "config.json", "config.yaml", ".env", "auth.json", "auth", "credentials"),
    ),
    "chat history": ("sessions", "agents", "state.db", "history.jsonl"),
    "scheduled jobs; ask the agent to set them again": ("cron",),
    "notes on that agent's tools; add what still holds to AGENTS.md": ("TOOLS.md",),
}


def migrate(home: Home, rival: str, folder: Path | None) -> None:
    source = find_source(rival, folder)
    if source.workspace.is_relative_to(home.workspace.resolve()):
        raise Invalid(f"{source.workspace} is in Symbiote's own workspace. Name {rival}'s folder with --from-path.")
    furnish(home)
    move = Move(source, Workspace(home, (), home.settings))
    with editing_workspace(home):
        move.persona()
        move.skills()
    move.memory()
    left = move.left | {path: _reason(path) for path in _rest(source, move.seen)}
    lines = [f"Brought from {source.workspace}:", *(f"  {each}" for each in move.brought or ["nothing"])]
    if move.masked:
        lines += ["Keys were masked in the copies of:", *(f"  {path}" for path in move.masked)]
    if left:
        lines += ["Left:", *(f"  {path}: {reason}" for path, reason in sorted(left.items()))]
    show(argument("\n".join(lines)))


def _rest(source: Source, seen: set[Path]) -> Iterator[Path]:
    """What was not looked at, each by its topmost folder."""
    tops = {source.root, source.workspace}
    entered = tops | {above for path in seen for above in path.parents if any(map(above.is_relative_to, tops))}
    for folder in entered - seen:
        if not seen.intersection(folder.parents):
            yield from (path for path in folder.iterdir() if path not in seen and path not in entered)


def _reason(path: Path) -> str:
    if path.is_symlink():
        return "links are not followed"
    return next((reason for reason, names in REASONS.items() if path.name in names), "no persona file, note or skill")
