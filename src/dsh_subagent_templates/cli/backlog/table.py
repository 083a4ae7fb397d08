"""Shows a backlog at work: a live table on a terminal, and elsewhere a line for each task that ends."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ...api.backlog.results import BacklogResult, TaskResult
from ...core.backlog.records import total_cost
from ...core.children.usage import money
from ...core.life.waiting import Wait
from ...core.wording.causes import wait_text
from ...service.views import ChildView
from ..render.output import one_line, plain
from .report import counts

_FRAME_SECONDS, _PULSE_SECONDS, _SHORT_WAIT_SECONDS = 0.5, 60, 5
_SPARE_LINES = 4
_COLOURS = {"landed": "green", "unchanged": "green", "review": "yellow", "failed": "red", "blocked": "red"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit, with agents at work and no report printed."""
        self.quiet = True


class TaskTable:
    def __init__(self) -> None:
        self._console = _Console(stderr=True, highlight=False)
        self._children: dict[str, ChildView] = {}
        """Of the tasks that are at work, by name."""
        self._over: set[str] = set()
        self._began, self._waits_until = time.monotonic(), 0.0
        self._live: Live | None = None
        self._is_paused = False

    @contextlib.asynccontextmanager
    async def shown(self, read: Callable[[], BacklogResult | None]) -> AsyncIterator[None]:
        async def draw() -> None:
            while True:
                await asyncio.sleep(_FRAME_SECONDS if self._console.is_interactive else _PULSE_SECONDS)
                if not self._is_paused:
                    self._draw(read())

        drawing = asyncio.create_task(draw())
        try:
            yield
        finally:
            drawing.cancel()
            self._take_down()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """While a person is asked."""
        self._take_down()
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False

    def see_child(self, view: ChildView) -> None:
        if view.child.depth == 1 and not view.child.deleted and view.child.name not in self._over:
            self._children[view.child.name] = view

    def see_task(self, task: TaskResult) -> None:
        if task.status == "pending" and not task.cause:
            return
        if task.name:
            self._over.add(task.name)
            self._children.pop(task.name, None)
        if task.status != "pending" and not self._console.is_interactive:
            said = one_line(task.commit[:12] if task.commit else task.cause or task.title, 200)
            self._say(Text(f"{one_line(task.id)} {task.status}: {said} ({money(task.cost)})"))

    def say_note(self, text: str) -> None:
        self._say(Text(plain(text), "yellow"))

    def say_wait(self, wait: Wait) -> None:
        """Once for all that wait together, and not for a moment's delay."""
        if wait.until > max(time.time(), self._waits_until) + _SHORT_WAIT_SECONDS:
            self._waits_until = wait.until
            self.say_note(f"The backlog {one_line(wait_text(wait))}.")

    def _say(self, line: Text) -> None:
        with contextlib.suppress(OSError):  # the terminal has hung up
            self._console.print(line, soft_wrap=True)

    def _draw(self, result: BacklogResult | None) -> None:
        if not self._console.is_interactive:
            self._say(self._summary(result))
            return
        if self._live is None:
            self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)
            self._live.start()
        self._live.update(self._page(result), refresh=True)

    def _take_down(self) -> None:
        live, self._live = self._live, None
        if live:
            with contextlib.suppress(OSError):
                live.stop()

    def _page(self, result: BacklogResult | None) -> RenderableType:
        table = Table.grid(padding=(0, 2), expand=True)
        for options in ({"max_width": 40}, {}, {"justify": "right"}, {"ratio": 1}):
            table.add_column(no_wrap=True, overflow="ellipsis", **options)
        for task in self._fitting(result.tasks if result else ()):
            view = self._child(task)
            status, detail = _doing(view) if view else (task.status, task.cause or task.title)
            cost = money(self._cost(task)) if task.attempts else ""
            style = "cyan" if view else _COLOURS.get(status, "dim")
            table.add_row(Text(one_line(task.id)), Text(status, style), cost, Text(one_line(detail, 200), "dim"))
        return Group(table, self._summary(result))

    def _fitting(self, tasks: tuple[TaskResult, ...]) -> list[TaskResult]:
        """All if there is room. Otherwise those at work, and their neighbours in the list."""
        at_work = [index for index, task in enumerate(tasks) if self._child(task)]
        latest = at_work[-1] if at_work else 0
        nearest = sorted(range(len(tasks)), key=lambda index: (index not in at_work, abs(index - latest)))
        return [tasks[index] for index in sorted(nearest[: max(self._console.height - _SPARE_LINES, 1)])]

    def _child(self, task: TaskResult) -> ChildView | None:
        return self._children.get(task.name or "") if task.status == "pending" else None

    def _cost(self, task: TaskResult) -> float | None:
        """With what its child has spent since the record was written."""
        if (view := self._child(task)) is None:
            return task.cost
        costs = {it.session_id: it.cost for it in task.attempts} | {it.session: it.cost for it in view.attempts}
        return total_cost(costs.values())

    def _summary(self, result: BacklogResult | None) -> Text:
        seconds = f"{time.monotonic() - self._began:.0f} s"
        if result is None:
            return Text(f"Trying the check on the starting commit; {seconds}", "dim")
        at_work = sum(self._child(task) is not None for task in result.tasks)
        cost = money(total_cost(map(self._cost, result.tasks)))
        return Text(f"{counts(result)} ({at_work} at work); {cost}; {seconds}", "dim")


def _doing(view: ChildView) -> tuple[str, str]:
    """A child's work in a word, and in detail."""
    template = view.child.spec.template.id
    if view.wait:
        return "waiting", wait_text(view.wait)
    if view.checking or not view.has_work:
        return "checking" if view.checking else "landing", template
    return "stalled" if view.stalled else "working", f"{template}: {view.activity}" if view.activity else template
