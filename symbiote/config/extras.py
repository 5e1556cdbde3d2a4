"""The optional parts: whether each is installed, and the command that adds it."""

import json
import shlex
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

EXTRAS: dict[str, tuple[str, ...]] = {
    "browser": ("playwright",),
    "calendar": ("icalendar", "recurring_ical_events"),
    "heic": ("pillow_heif",),
    "mail": ("aiosmtplib", "bs4", "imapclient"),
    "postgres": ("psycopg",),
    "semantic": ("numpy", "onnxruntime", "tokenizers"),
    "voice": ("av", "edge_tts", "faster_whisper"),
}
"""The modules of each. A channel declares its own."""


def missing(extra: str, modules: Sequence[str] = ()) -> str | None:
    """The command that installs this extra, or None if it is there. Imports none of it."""
    if all(map(find_spec, modules or EXTRAS[extra])):
        return None
    # An environment that uv made has no pip.
    pip = [sys.executable, "-m", "pip", "install"]
    words = [*(pip if find_spec("pip") else ["uv", "pip", "install", "--python", sys.executable]), *_source(extra)]
    if (tested := Path(sys.prefix, "constraints.txt")).exists():  # The installers leave it there.
        words += ["-c", tested.as_uri()]  # uv would split a path at its spaces.
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _source(extra: str) -> list[str]:
    """Where this copy came from. The bare name would fetch whatever a registry holds under it."""
    from importlib.metadata import distributions
    from urllib.request import url2pathname

    record = next(filter(None, (found.read_text("direct_url.json") for found in distributions(name="symbiote"))), None)
    if not record:
        return [f"PATH_TO_SYMBIOTE[{extra}]"]
    origin = json.loads(record)
    url = origin["url"]
    if origin.get("dir_info", {}).get("editable"):
        return ["-e", f"{url2pathname(urlsplit(url).path)}[{extra}]"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return [f"symbiote[{extra}] @ {url}"]
