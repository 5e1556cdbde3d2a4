"""The files that `symbiote memory` reads and writes."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from rich.console import Console
from rich.progress import Progress

from symbiote.cli.memory.reach import reach
from symbiote.cli.terminal import CONTROLS, argument, show
from symbiote.config import files
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.memory import DateOrder
from symbiote.memory.imports import SUFFIXES
from symbiote.memory.imports.formats import is_importable
from symbiote.memory.imports.history import new_import_id


def import_paths(paths: Sequence[Path], order: DateOrder | None) -> None:
    """All the files are one import, which Ctrl-C takes back."""
    import_id = new_import_id()
    try:
        _import_all(paths, order, import_id)
    except KeyboardInterrupt:
        show(f"Taking it back. If this is interrupted too, run `symbiote memory undo-import {import_id}`.")
        with reach() as store:
            store.undo_import(import_id)
        raise SymbioteError("The import was cancelled, and nothing of it was kept.") from None


def _import_all(paths: Sequence[Path], order: DateOrder | None, import_id: str) -> None:
    """One file that fails does not keep the others out."""
    files = [(file, name, file.stat().st_size) for path in paths for file, name in _files(path)]
    console = Console(stderr=True)
    added = skipped = bad = failed = done = 0

    def warn(text: str) -> None:
        console.out(CONTROLS.sub("", text), highlight=False)

    with reach() as store, Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Importing", total=sum(size for _, _, size in files))
        for path, name, size in files:

            def advance(share: float, start: int = done, size: int = size) -> None:
                bar.update(task, completed=start + share * size)

            done += size
            try:
                with path.open("rb") as file:
                    report = store.import_file(name, file, order, advance, import_id)
            except (Invalid, PermissionError) as error:
                warn(str(error))
                failed += 1
                continue
            for problem in report.problems:
                warn(f"{name}, {problem}")
            if more := report.bad - len(report.problems):
                warn(f"{name}: and {more:,} more bad lines")
            added, skipped, bad = added + report.added, skipped + report.skipped, bad + report.bad
            failed += bool(report.bad and not report.added + report.skipped)
    show(f"Added {added:,}, skipped {skipped:,} already known" + (f", left out {bad:,} bad." if bad else "."))
    if added:
        show(f"`symbiote memory undo-import {import_id}` takes it back.")
    if failed:
        raise Invalid(
            f"{failed} of {len(files)} files could not be imported." if files[1:] else "Nothing was imported."
        )


def _files(path: Path) -> list[tuple[Path, str]]:
    """Each file with its name. In a folder, hidden files and other formats are passed over."""
    if not path.is_dir():
        if not path.is_file():
            raise Invalid(f"{path} is not a regular file. Save what it gives to a file, and import that.")
        return [(path, argument(path.name))]
    names = sorted(file.relative_to(path) for file in path.rglob("*") if is_importable(file.name))
    found = [
        (path / name, argument(name.as_posix()))
        for name in names
        if (path / name).is_file() and not any(part.startswith(".") for part in name.parts)
    ]
    if not found:
        raise Invalid(
            f"{path} holds no export, and no file that ends in {', '.join(sorted(set(SUFFIXES) - {'.json'}))}."
        )
    return found


def replacing(path: Path) -> AbstractContextManager[BinaryIO]:
    """A private file that takes the place of `path` only once it is whole."""
    if path.exists() and not path.is_file():
        raise Invalid(f"{path} is not a regular file. Leave it out to write to standard output.")
    path = path.resolve()
    if not path.parent.is_dir():
        raise Invalid(f"There is no folder {path.parent}.")
    return files.replacing(path)
