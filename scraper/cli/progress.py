"""A refresh's progress on stderr: a bar on a terminal, plain lines elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, Task, TextColumn, TimeElapsedColumn
from rich.text import Text

from scraper.cli.output import tell
from scraper.refresh.forecast import describe_wait
from scraper.refresh.report import Observer

_STEPS = 10
_SMALLEST_STEP = 50


class _Lines(Observer):
    def announce(self, message: str) -> None:
        tell(message)

    def advance(self, done: int, total: int) -> None:
        if done == total or done % max(total // _STEPS, _SMALLEST_STEP) == 0:
            tell(f"Read {done:,} of {total:,}.")


class _TimeLeft(ProgressColumn):
    """rich's own column goes by the recent pace, which says nothing of the quota's pauses."""

    def render(self, task: Task) -> Text:
        seconds = task.fields["seconds_left"]() if "seconds_left" in task.fields else None
        return Text(f"about {describe_wait(seconds)} left" if seconds else "")


class _Bar(_Lines):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("Reading models", total=None)

    def expect(self, seconds_left: Callable[[], float | None]) -> None:
        self._progress.update(self._task, seconds_left=seconds_left)

    def advance(self, done: int, total: int) -> None:
        description = "Reading copies" if done == total else "Reading models"
        self._progress.update(self._task, completed=done, total=total, description=description)


@contextmanager
def show_progress() -> Iterator[Observer]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, _TimeLeft(), console=Console(stderr=True), transient=True) as progress:
        yield _Bar(progress)
