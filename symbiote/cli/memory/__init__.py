"""`symbiote memory`."""

import json
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from symbiote.cli.memory.facts import facts
from symbiote.cli.memory.reach import reach
from symbiote.cli.options import json_option
from symbiote.cli.terminal import argument, show
from symbiote.core.errors import NotFound, SymbioteError
from symbiote.core.memory import DateOrder, Mode, Source
from symbiote.core.text import shorten

if TYPE_CHECKING:
    from symbiote.core.erasure import ForgetAnswer


@click.group()
def memory() -> None:
    """Search, import, export and forget memories, whether or not the agent runs."""


memory.add_command(facts)


@memory.command()
@click.argument("words", nargs=-1, required=True)
@click.option("-k", "--limit", type=click.IntRange(1, 1000), default=10, show_default=True, help="The most results.")
@click.option("--mode", type=click.Choice(get_args(Mode)), help="How to rank. By default, picked from the words.")
@click.option("--source", type=click.Choice(get_args(Source)), help="Only records from this source.")
@click.option("--groups", is_flag=True, help="Also search what was said in groups.")
@json_option
def search(
    words: tuple[str, ...], limit: int, mode: Mode | None, source: Source | None, groups: bool, as_json: bool
) -> None:
    """Find memories, best first."""
    with reach(writes=False) as store:
        found = store.search(argument(" ".join(words)), limit, groups, mode, source)
    if as_json:
        show(json.dumps({"results": found}, indent=2, ensure_ascii=False))
    else:
        show("\n".join(map(_row, found)) or "Nothing found.")


@memory.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--date-order", type=click.Choice(get_args(DateOrder)), help="How a WhatsApp export writes its dates.")
def import_(paths: tuple[Path, ...], date_order: DateOrder | None) -> None:
    """Add files or folders: JSONL, notes, or an export of ChatGPT, Claude, Telegram or WhatsApp. Ctrl-C cancels."""
    from symbiote.cli.memory.files import import_paths

    import_paths(paths, date_order)


@memory.command()
@json_option
def imports(as_json: bool) -> None:
    """List the imports that can be undone, the newest first."""
    with reach(writes=False) as store:
        found = store.imports()
    rows = (
        f"{each['id']}  {datetime.fromtimestamp(each['at']):%Y-%m-%d %H:%M}  {each['records']:>9,}  {each['first']}"
        for each in found
    )
    show(json.dumps({"imports": found}, indent=2) if as_json else "\n".join(rows) or "There is no import to undo.")


@memory.command("undo-import")
@click.argument("import_id", metavar="ID")
def undo_import(import_id: str) -> None:
    """Forget all that one import added, with the facts drawn from it."""
    with reach() as store:
        removed = store.undo_import(argument(import_id))
    if not removed:
        raise NotFound(f"Nothing is left of an import {argument(import_id)}. `symbiote memory imports` lists them.")
    show(f"Removed the {removed:,} that it had added.")


@memory.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--all", "everybody", is_flag=True, help="Also the memories of guests and groups.")
def export(file: Path | None, everybody: bool) -> None:
    """Write your memories as JSONL, to FILE or to standard output."""
    from symbiote.cli.memory.files import replacing

    with reach(writes=False) as store:
        if file is None or str(file) == "-":
            sys.stdout.buffer.writelines(store.export(everybody))
            return
        with replacing(file) as output:
            output.writelines(store.export(everybody))
    show(f"Exported to {argument(str(file))}.")


@memory.command()
@click.argument("words", nargs=-1, required=True, metavar="IDS_OR_WORDS...")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option("--all", "everything", is_flag=True, help="Every message, line and task with the words.")
def forget(words: tuple[str, ...], yes: bool, everything: bool) -> None:
    """Erase memories for good: those with these ids, or else those that hold all these words."""
    from symbiote.core.erasure import Words

    wanted = [argument(word) for word in words]
    if everything:
        if not (yes or _ask("Forget all that holds these words, for good? (--yes does not ask)")):
            raise SymbioteError("Nothing was forgotten.")
        with reach() as store:
            _report(store.forget_all(" ".join(wanted)))
        return
    with reach(writes=False) as store:
        found = store.lookup(wanted)
        if found and (unknown := set(wanted) - {record["id"] for record in found}):
            raise NotFound(f"There is no memory {min(unknown)}. Nothing was forgotten.")
        by_id, phrase = bool(found), " ".join(wanted)
        if not by_id:
            # A search also brings neighbours and partial matches, which nobody asked to lose.
            found = [hit for hit in store.search(phrase, 1000, groups=True) if Words(phrase).are_in(hit["text"])]
    if not found:
        raise NotFound(
            f'No memory has the id or holds all the words "{phrase}". Try `symbiote memory search`, or --all.'
        )
    show("\n".join(map(_row, found)))
    if not (by_id or yes or _ask(f"Forget these {len(found)} for good? (--yes does not ask)")):
        raise SymbioteError("Nothing was forgotten.")
    with reach() as store:
        answer = store.forget([record["id"] for record in found])
    _report(answer)
    _offer_alike(answer, ask=not yes and (not by_id or sys.stdin.isatty()))


@memory.command()
@json_option
def stats(as_json: bool) -> None:
    """Count the memories, by source and tier."""
    with reach(writes=False) as store:
        counts = store.stats()
    rows = (f"{name:<14}{count:>12,}" for name, count in counts.items())
    show(json.dumps(counts, indent=2) if as_json else "\n".join(rows))


@memory.command()
@json_option
def check(as_json: bool) -> None:
    """Check the records and their index. The exit status is 1 if something is wrong."""
    with reach(writes=False) as store:
        problems = store.check()
    show(json.dumps({"problems": problems}, indent=2) if as_json else "\n".join(problems) or "Memory is in order.")
    if problems:
        sys.exit(1)


def _ask(question: str) -> bool:
    with suppress(click.Abort):
        return click.confirm(question, err=True)
    return False


def _report(answer: "ForgetAnswer") -> None:
    from symbiote.core.erasure import Forgotten

    show(f"{Forgotten(answer['forgotten'], answer['also']).summary} {answer['stays']}")


def _offer_alike(answer: "ForgetAnswer", ask: bool) -> None:
    if not answer["alike"]:
        return
    show("These hold some of the same words, and stay:")
    chosen = []
    for item in answer["alike"]:
        show(f"{item['id']}  {item['kind']}  {item['text']}")
        if ask and _ask("Forget this too?"):
            chosen.append(item["id"])
    if answer["more"]:
        show(f"And {answer['more']} more.")
    if chosen:
        with reach() as store:
            _report(store.forget(chosen))
    else:
        show("`symbiote memory forget --all WORDS` takes everything that holds the words.")


def _row(record: dict[str, Any]) -> str:
    day = datetime.fromisoformat(record["at"]).astimezone().date()
    speaker = f"{record['speaker']}: " if record["speaker"] else ""
    return f"{record['id']}  {day}  {record['source']}  {shorten(speaker + record['text'], 300)}"
