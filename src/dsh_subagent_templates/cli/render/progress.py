"""Shows what children do: a line for each thing said and, on a terminal, a live table of those at work."""

import asyncio
import collections
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from ...api.answers import Answer
from ...api.events import Event
from ...api.totals import Totals
from ...core.children.usage import about, money
from ...core.errors import ConfigError
from ...core.life.waiting import Wait
from ...core.wording.causes import wait_text
from ...core.wording.escalation_wording import how_it_ended
from ...profile.layout import Profile
from ...profile.patches import key_variable
from ...service.views import ChildView
from .output import one_line, plain, say_json
from .run_result import event_json, spending

_ROWS = 12
_LINE_CHARS = 200
_TOOL_CHARS = 50
_PULSE_SECONDS = 60
_SHORT_WAIT_SECONDS = 5
_GROUPS = {
    "working": "working",
    "provider": "waiting",
    "stalled": "stalled",
    "queued": "queued",
    "idle": "done",
    "stopped": "stopped",
}
"""The counts under the table. Other standings are counted by the child's status."""
_ENDINGS = {
    "completed": "finished",
    "max-tokens": "was cut off",
    "failed": "failed",
    "budget": "ran out of budget",
    "restart": "was stopped by a restart",
    "interrupted": "was interrupted",
}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would discard standard output and exit, with agents at work and no result printed."""
        self.quiet = True


class Progress:
    """With `direct`, the top child is the task itself, so its prompt and a missing key are not shown twice."""

    def __init__(self, profile: Profile, *, direct: bool = False, stream: bool = False) -> None:
        self._profile = profile
        self._direct = direct
        self._stream = stream
        self._console = _Console(stderr=True, highlight=False)
        self._views: dict[str, ChildView] = {}
        self._tools: dict[str, str] = {}
        """The call that each child is in. A child has an entry from its first event on."""
        self._seen_at: dict[str, float] = {}
        self._waits_until = 0.0
        self._spinner = Spinner("dots", style="cyan")
        self._began = time.monotonic()
        self._totals: Callable[[], Totals] = Totals
        self._following = False
        self._live: Live | None = None
        self._held: list[Text] | None = None
        """The lines that wait while a person is asked."""

    async def follow(self, events: AsyncIterator[Event], totals: Callable[[], Totals]) -> None:
        """With `stream`, each event also goes to standard output as JSON."""
        self._totals, self._following = totals, True
        self._start_table()
        pulse = asyncio.create_task(self._pulse())
        try:
            async for event in events:
                self._show(event)
                if self._stream:
                    say_json(event_json(event, totals()), on_one_line=True)
        finally:
            pulse.cancel()
            self._following = False
            self._stop_table()

    def see(self, view: ChildView) -> None:
        self._views[view.child.id] = view
        self._seen_at[view.child.id] = time.monotonic()

    def say_wait(self, wait: Wait) -> None:
        """Once for all that wait together, and not for a moment's delay."""
        if wait.until > max(time.time(), self._waits_until) + _SHORT_WAIT_SECONDS:
            self._waits_until = wait.until
            self._say(Text(f"The run {one_line(wait_text(wait))}.", "yellow"))

    async def _pulse(self) -> None:
        """Off a terminal there is no live table, so a line now and then shows that the run lives."""
        while not self._console.is_interactive:
            await asyncio.sleep(_PULSE_SECONDS)
            at_work = [_name(self._path(view)) for view in self._views.values() if view.status == "working"]
            self._say(Text(f"{self._totals_line()}{': ' * bool(at_work)}{', '.join(at_work[:_ROWS])}"))

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._stop_table()
        held = self._held = []
        try:
            yield
        finally:
            self._held = None
            for line in held:
                self._print(line)
            self._start_table()

    def missing_key(self, answer: Answer[Any]) -> str | None:
        """A short remedy in place of DSH's long one, if that is why the task failed."""
        if answer.cause_code != "no-key" or not answer.route:
            return None
        provider = answer.route.partition("/")[0]
        try:
            variable = key_variable(self._profile, provider)
        except ConfigError:  # the patch was edited during the run
            return None
        return variable and f"{provider} has no API key: set {variable}"

    def summary(self) -> list[dict[str, Any]]:
        """Every child, with its latest result."""
        return [
            {
                "name": view.child.name,
                "path": self._path(view),
                "template": view.child.spec.template.id,
                "sessionId": id_,
                "outcome": view.last.outcome
                if view.last and view.status not in ("queued", "working")
                else "interrupted",
                "route": view.last and view.last.route,
                "tokens": view.total.tokens.total,
                "cost": view.total.cost,
                "seconds": round(view.seconds, 1),
            }
            for id_, view in self._views.items()
            if not view.child.handed_to
        ]

    def _path(self, view: ChildView) -> list[str]:
        return [self._views[id_].child.name for id_ in (*view.child.ancestors[1:], view.child.id)]

    def _start_table(self) -> None:
        # Lines of JSON on the same screen would tear it.
        if self._following and self._console.is_interactive and not (self._stream and sys.stdout.isatty()):
            self._live = Live(console=self._console, get_renderable=self._table, transient=True, redirect_stdout=False)
            self._live.start()

    def _stop_table(self) -> None:
        live, self._live = self._live, None
        if live:
            live.stop()

    def _show(self, event: Event) -> None:
        id_, is_task = event.session_id, self._direct and len(event.path) == 1
        is_new, tool = id_ not in self._tools, self._tools.setdefault(id_, "")
        if event.kind == "prompt":
            if is_new and (view := self._views.get(id_)) and len(view.attempts) > 1:
                failed = view.attempts[-2]
                self._line(event, f"goes to {event.template}", "yellow", f"{failed.template} {how_it_ended(failed)}")
            elif not is_task:
                self._line(event, f"started as {event.template}" if is_new else "was told", "cyan")
        elif event.kind == "question":
            self._line(event, "asks", "yellow")
        elif event.kind == "stalled":
            self._line(event, "has stalled", "yellow", tool or "its model does not answer")
        elif event.kind == "tool":
            subject = next((value for value in (event.arguments or {}).values() if isinstance(value, str)), "")
            self._tools[id_] = one_line(f"{event.text} {subject[:_LINE_CHARS]}", _TOOL_CHARS)
        elif answer := event.answer:
            no_key = self.missing_key(answer)
            if is_task and no_key:
                return
            cost = money(answer.cost) if answer.cost else None
            spent = [f"{about(answer.estimated)}{answer.usage.total:,} tokens", cost, f"{answer.seconds:g} s"]
            facts = ", ".join(filter(None, [answer.route, *spent]))
            colour = "green" if answer.ok else "red"
            self._line(event, _ENDINGS[answer.outcome], colour, no_key or answer.cause, f" ({facts})")
        else:
            self._tools[id_] = ""

    def _line(self, event: Event, verb: str, colour: str, text: str | None = None, note: str = "") -> None:
        said = one_line(text or event.text, _LINE_CHARS)
        line = Text.assemble((_name(event.path), "bold"), " ", (verb, colour), f": {said}", (plain(note), "dim"))
        self._say(line)

    def _say(self, line: Text) -> None:
        if self._held is None:
            self._print(line)
        else:
            self._held.append(line)

    def _print(self, line: Text) -> None:
        self._console.print(line, soft_wrap=not self._console.is_terminal)

    def _table(self) -> RenderableType:
        now, views = time.monotonic(), list(self._views.values())
        working = sorted((view for view in views if view.status == "working"), key=lambda view: not view.stalled)
        table = Table.grid(padding=(0, 2))
        for view in working[:_ROWS]:
            seconds = view.seconds + now - self._seen_at.get(view.child.id, now)
            cells = (
                view.child.spec.template.id,
                f"{seconds:.0f} s",
                wait_text(view.wait) if view.wait else self._tools.get(view.child.id, ""),
            )
            mark = Text("stalled", "yellow") if view.stalled else self._spinner
            table.add_row(mark, Text(_name(self._path(view)), "bold"), *(Text(cell, "dim") for cell in cells))
        page = Table.grid()
        page.add_row(table)
        page.add_row(Text(self._totals_line(), "dim"))
        return page

    def _totals_line(self) -> str:
        views = [view for view in self._views.values() if not view.child.handed_to]
        counts = collections.Counter(_GROUPS.get(view.standing) or _GROUPS.get(view.status, "done") for view in views)
        standings = ", ".join(f"{counts[group]} {group}" for group in _GROUPS.values() if counts[group])
        return f"{standings or 'Thinking'}; {spending(self._totals())}; {time.monotonic() - self._began:.0f} s"


def ending(answer: Answer[Any]) -> str:
    return _ENDINGS[answer.outcome]


def _name(path: Sequence[str]) -> str:
    return one_line(" > ".join(path), 60)
