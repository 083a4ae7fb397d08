"""The progress bars of `map`, on standard error if that is a terminal."""

import sys
from typing import TYPE_CHECKING, Any

from ..core.children.usage import money
from .answers import Answer

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class Bars:
    """Batches that run at once share one display, since two would draw over each other."""

    def __init__(self) -> None:
        self._display: Progress | None = None
        self._open = 0

    def add(self, title: str, total: int | None) -> "tuple[Progress, TaskID]":
        if self._display is None:
            self._display = _new_display()
            self._display.start()
        self._open += 1
        return self._display, self._display.add_task(title, total=total, facts="")

    def release(self) -> None:
        self._open -= 1
        if self._display and not self._open:
            self._display.stop()
            self._display = None


class Bar:
    def __init__(self, bars: Bars, total: int | None, *, wanted: bool) -> None:
        self._bars, self._total = bars, total
        self._wanted = wanted and sys.stderr is not None and sys.stderr.isatty()
        self._shown: tuple[Progress, TaskID] | None = None
        self._failed = 0
        self._cost: float | None = 0

    def open(self, title: str) -> None:
        if self._wanted and not self._shown:
            self._shown = self._bars.add(title, self._total)

    def advance(self, answer: Answer[Any]) -> None:
        self._failed += not answer.ok
        self._cost = None if self._cost is None or answer.cost is None else self._cost + answer.cost
        if self._shown:
            display, task = self._shown
            failed = f", {self._failed:,} not completed" if self._failed else ""
            display.update(task, advance=1, facts=money(self._cost) + failed)

    def close(self) -> None:
        if self._shown:
            self._bars.release()
        self._wanted, self._shown = False, None


def _new_display() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[facts]}", markup=False),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        # What the loop prints goes above the bar with its lines whole, and stays on standard output if that is piped.
        console=Console(stderr=True, soft_wrap=True),
        redirect_stdout=sys.stdout is not None and sys.stdout.isatty(),
        refresh_per_second=4,
    )
