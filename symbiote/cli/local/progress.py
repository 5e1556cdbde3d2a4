"""Shows how a long job of Ollama's is going."""

from collections.abc import Iterable

from ollama import ProgressResponse
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn


def follow(steps: Iterable[ProgressResponse]) -> None:
    """A line for each step, and at a terminal a bar for each download."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn(), TimeRemainingColumn()
    status, task = None, None
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        for step in steps:
            if step.status != status:
                status = step.status
                progress.console.print(f"  {status}", markup=False, highlight=False)
            if step.total:
                task = progress.add_task("") if task is None else task
                progress.update(task, description=status, total=step.total, completed=step.completed or 0)
