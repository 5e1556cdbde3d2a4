"""`symbiote skills`. It works on the workspace, so the daemon need not run."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from symbiote.cli.offline import editing_workspace
from symbiote.cli.options import json_option
from symbiote.cli.terminal import attended, show
from symbiote.config.home import Home
from symbiote.core.errors import Invalid, NotFound
from symbiote.core.text import shorten

if TYPE_CHECKING:
    from symbiote.security.workspace import Workspace
    from symbiote.tools.skills.collection import Package
    from symbiote.tools.skills.installed import Installed, Origin

MOST_SHOWN = 30
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@click.group(invoke_without_command=True)
@click.pass_context
def skills(context: click.Context) -> None:
    """List, install, update and remove skills."""
    context.with_resource(editing_workspace(Home.default(), writes=context.invoked_subcommand not in (None, "list")))
    if not context.invoked_subcommand:
        context.invoke(list_)


@skills.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the skills, and where each came from."""
    from symbiote.security.workspace import Workspace

    home = Home.default()
    workspace = Workspace(home, (), home.settings)
    found = [_entry(workspace, name, folder) for name, folder in _installed().folders().items()]
    show(json.dumps({"skills": found}, indent=2) if as_json else "\n".join(map(_line, found)) or "There are no skills.")


@skills.command()
@click.argument("source", metavar="URL")
@click.option("--only", multiple=True, metavar="NAME", help="Just this skill of a collection. May be repeated.")
@yes_option
def install(source: str, only: tuple[str, ...], yes: bool) -> None:
    """Install the skills of a git repository or a folder."""
    from symbiote.tools.skills.collection import address_of, fetched
    from symbiote.tools.skills.installed import origin_of

    installed, address = _installed(), address_of(source)
    present = {name.lower(): folder for name, folder in installed.folders().items()}
    with fetched(source) as packages:
        if not packages:
            raise NotFound(f"{address} holds no skill: no folder in it has a SKILL.md.")
        if absent := set(only) - {each.name for each in packages}:
            raise NotFound(f"{address} has no skill {min(absent)}. It has {_some([each.name for each in packages])}.")
        coming, had = [], False
        for package in (each for each in packages if not only or each.name in only):
            folder = present.get(package.name, installed.root / package.name)
            if package.problem:
                show(f"{package.name} is skipped. {package.problem}")
            elif (origin := origin_of(folder)) and origin.source == address:
                had = True
                show(f"{package.name} is installed already. `symbiote skills update` fetches its changes.")
            elif package.name in present or folder.exists():
                show(f"{package.name} is skipped. You have another skill or category of that name.")
            else:
                coming.append(package)
                _describe(package, "Files", list(package.files))
        if not coming:
            if had:
                return
            raise Invalid("Nothing was installed.")
        if not yes:
            click.confirm("The agent follows a skill as it does your own words. Install?", abort=True)
        Home.default().create()
        for package in coming:
            installed.put(package, address, installed.root / package.name)
            show(f"Installed {package.name}.")


@skills.command()
@click.argument("names", nargs=-1)
@click.option("--force", is_flag=True, help="Also replace skills that you edited. Your version is kept aside.")
@yes_option
def update(names: tuple[str, ...], force: bool, yes: bool) -> None:
    """Fetch the changes to installed skills: those named, or all."""
    from symbiote.tools.skills.collection import fetched
    from symbiote.tools.skills.installed import Origin, origin_of

    installed, complete = _installed(), True
    sources: dict[str, dict[Path, Origin]] = {}
    for folder in _chosen(installed, names) or installed.folders().values():
        if origin := origin_of(folder):
            sources.setdefault(origin.source, {})[folder] = origin
        elif names:
            raise Invalid(f"{folder.name} was not installed by this command, so it has no source.")
    if not sources:
        show("No skill was installed from a source.")
    for source, origins in sources.items():
        try:
            with fetched(source) as packages:
                for folder, origin in origins.items():
                    complete &= _update(installed, folder, origin, packages, force=force, ask=attended() and not yes)
        except Invalid as error:
            complete = False
            show(f"Not updated: {_some([folder.name for folder in origins])}. {error}")
    if not complete:
        raise SystemExit(1)


@skills.command()
@click.argument("names", nargs=-1, required=True)
def remove(names: tuple[str, ...]) -> None:
    """Remove skills. One that you wrote or edited is kept aside."""
    installed = _installed()
    for folder in _chosen(installed, names):
        _report(f"Removed {folder.name}.", installed.remove(folder))
        installed.drop_empty_categories(folder)


def _update(
    installed: "Installed", folder: Path, origin: "Origin", packages: "list[Package]", *, force: bool, ask: bool
) -> bool:
    """False if something kept the skill from being updated."""
    from symbiote.tools.skills.installed import edits, news

    matches = [each for each in packages if each.path == origin.path]
    matches += [each for each in packages if each.name == folder.name]  # It may have moved to another category.
    if not matches or matches[0].problem:
        show(f"{folder.name} stays as it is. {matches[0].problem if matches else 'Its source no longer has it.'}")
        return False
    package, edited = matches[0], edits(folder, origin)
    changed = news(package, origin)
    if not changed and not (edited and force):
        show(f"{folder.name} is up to date.")
        return True
    if edited and not force:
        show(f"{folder.name} is not updated, since you edited {_some(edited)}. --force sets your version aside.")
        return False
    _describe(package, "Changes", sorted({*changed, *edited}))
    if not ask or click.confirm("Update?"):
        _report(f"Updated {folder.name}.", installed.put(package, origin.source, folder))
    return True


def _installed() -> "Installed":
    from symbiote.tools.skills.installed import Installed

    return Installed(Home.default().workspace / "skills")


def _chosen(installed: "Installed", names: tuple[str, ...]) -> list[Path]:
    folders = installed.folders()
    if absent := set(names) - folders.keys():
        raise NotFound(f"There is no skill {min(absent)}. `symbiote skills list` names them.")
    return [folders[name] for name in dict.fromkeys(names)]


def _entry(workspace: "Workspace", name: str, folder: Path) -> dict[str, Any]:
    from symbiote.core.tools import ToolError
    from symbiote.tools.skills.installed import edits, origin_of
    from symbiote.tools.skills.library import read_skill

    description = problem = ""
    try:
        description = read_skill(workspace, folder.relative_to(_installed().root).as_posix()).description
    except ToolError as error:
        problem = str(error)
    origin = origin_of(folder)
    return {
        "name": name,
        "description": description,
        "problem": problem,
        "source": origin.source if origin else None,
        "edited": bool(origin and edits(folder, origin)),
    }


def _line(entry: dict[str, Any]) -> str:
    words = f"Skipped. {entry['problem']}" if entry["problem"] else shorten(entry["description"], 80)
    source = f"  (from {entry['source']}{', edited' if entry['edited'] else ''})" if entry["source"] else ""
    return f"{entry['name']}  {words}{source}"


def _describe(package: "Package", label: str, files: list[str]) -> None:
    show(f"{package.name} ({package.size:,} bytes): {shorten(package.description, 300)}\n  {label}: {_some(files)}")
    if package.left_out:
        show(f"  Left out: {_some(package.left_out)}")


def _report(done: str, kept: Path | None) -> None:
    show(f"{done} Your version is kept in {kept}." if kept else done)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_SHOWN} more" if len(names) > MOST_SHOWN else ""
    return ", ".join(shorten(name, 200) for name in names[:MOST_SHOWN]) + more
