"""Progress on stderr: a bar for work that is counted, and a spinner for work that is not."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_BAR_WIDTH = 20  # characters; leaves room for the caption in 80 columns


class Display:
    """What a job tells of its progress. Where nothing is shown, every call does nothing."""

    def __init__(self, line: "Progress | None" = None) -> None:
        self._line = line

    @property
    def is_shown(self) -> bool:
        return self._line is not None

    def update(self, caption: str | None = None, *, done: int | None = None, total: int | None = None) -> None:
        """Change what is given, and leave the rest."""
        if self._line is not None:
            self._line.update(self._line.task_ids[0], description=caption, completed=done, total=total)

    def advance(self) -> None:
        """Count one more item as done. Any thread may call it."""
        if self._line is not None:
            self._line.advance(self._line.task_ids[0])


@contextmanager
def progress(
    caption: str = "",
    *,
    counting: str | None = None,
    total: int | None = None,
    shown: bool | None = None,
    keep: bool = False,
) -> Iterator[Display]:
    """Show a bar over the things that `counting` names, or else a spinner. Captions are text, never markup.

    With `shown` None, only a terminal shows it. `keep` leaves the finished line on the screen.
    """
    if shown is None:
        shown = sys.stderr is not None and sys.stderr.isatty()
    if not shown:
        yield Display()
        return
    from rich import progress as parts
    from rich.console import Console

    gauge: list[parts.ProgressColumn] = [parts.SpinnerColumn()]
    if counting is not None:
        gauge = [parts.TextColumn(counting), parts.BarColumn(_BAR_WIDTH), parts.MofNCompleteColumn()]
    columns = *gauge, parts.TimeElapsedColumn(), parts.TextColumn("{task.description}", markup=False)
    with parts.Progress(*columns, console=Console(file=sys.stderr), transient=not keep, redirect_stdout=False) as line:
        task = line.add_task(caption, total=total)
        yield Display(line)
        line.update(task, total=line.tasks[0].completed)  # work that stops early is finished all the same
