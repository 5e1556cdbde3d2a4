"""The files that `symbiote chat` attaches, and those that it is sent."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from symbiote.core.errors import Invalid

MOST = 10
UNFIT = re.compile(r'[\\/:*?"<>|\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]')


def read_attachments(paths: Sequence[Path]) -> list[tuple[str, bytes]]:
    """Each one's name and content. The limits are checked here, since the daemon may hang up on a body too large."""
    if not paths:
        return []
    from symbiote.core.channels import LARGEST_FILE

    files = []
    for path in paths:
        try:
            with path.open("rb") as file:
                data = file.read(LARGEST_FILE + 1)
        except OSError as error:
            raise Invalid(f"{path} cannot be attached: {error.strerror}.") from None
        if len(data) > LARGEST_FILE:
            raise Invalid(f"{path} is larger than {LARGEST_FILE >> 20} MB.")
        files.append((os.fsencode(path.name).decode(errors="replace"), data))
    if len(files) > MOST or sum(len(data) for _, data in files) > 2 * LARGEST_FILE:
        raise Invalid(f"A message takes {MOST} files, of {2 * LARGEST_FILE >> 20} MB in all.")
    return files


def save(folder: Path, name: str, data: bytes) -> Path:
    """Under a name that is new in the folder. It is never a hidden one, which a shell or an editor might obey."""
    plain = Path(os.fsdecode((UNFIT.sub("_", name).strip(". ") or "file").encode()))
    folder.mkdir(parents=True, exist_ok=True)
    path, numbers = folder / plain, count(2)
    while True:
        with suppress(FileExistsError), path.open("xb") as file:
            file.write(data)
            return path
        path = folder / f"{plain.stem} ({next(numbers)}){plain.suffix}"
