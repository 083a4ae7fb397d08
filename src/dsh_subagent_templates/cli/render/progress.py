"""Shows what children do: a line for each thing said and, on a terminal, a live table of those at work."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from ...api.answers import Answer
from ...api.events import Event
from ...core.errors import ConfigError
from ...profile.layout import Profile
from ...profile.patches import key_variable
from .output import one_line, plain

_ROWS = 12
_LINE_CHARS = 200
_NO_KEY_CODE = "MISSING_CREDENTIAL"
_ENDINGS = {
    "completed": "finished",
    "max-tokens": "was cut off",
    "failed": "failed",
    "budget": "ran out of budget",
    "restart": "was stopped by a restart",
    "interrupted": "was interrupted",
}


@dataclass
class _Child:
    first: Event
    status: str = "queued"
    tool: str = ""
    since: float = 0
    answer: Answer[Any] | None = None
    tokens: int = 0


class Progress:
    """With `direct`, the top child is the task itself, so its prompt and a missing key are not shown twice."""

    def __init__(self, profile: Profile, *, direct: bool) -> None:
        self._profile = profile
        self._direct = direct
        self._console = Console(stderr=True, highlight=False)
        self._children: dict[str, _Child] = {}
        self._spinner = Spinner("dots", style="cyan")
        self._began = time.monotonic()

    async def follow(self, events: AsyncIterator[Event]) -> None:
        live = Live(console=self._console, get_renderable=self._table, transient=True, redirect_stdout=False)
        if self._console.is_interactive:
            live.start()
        try:
            async for event in events:
                self._show(event)
        finally:
            live.stop()

    def summary(self) -> list[dict[str, Any]]:
        """Every child, with its latest result."""
        return [
            {
                "name": child.first.name,
                "path": child.first.path,
                "template": child.first.template,
                "sessionId": child.first.session_id,
                "outcome": child.answer.outcome if child.answer else "interrupted",
                "route": child.answer and child.answer.route,
                "tokens": child.tokens,
            }
            for child in self._children.values()
        ]

    def _show(self, event: Event) -> None:
        is_new = event.session_id not in self._children
        child = self._children.setdefault(event.session_id, _Child(event))
        is_task = self._direct and len(event.path) == 1
        if event.kind == "prompt":
            child.answer = None
            if not is_task:
                self._line(event, f"started as {event.template}" if is_new else "was told", "cyan")
        elif event.kind == "question":
            self._line(event, "asks", "yellow")
        elif event.kind == "tool":
            child.tool = event.text
        elif answer := event.answer:
            child.answer, child.tokens = answer, child.tokens + answer.usage.total
            no_key = missing_key(answer, self._profile)
            if is_task and no_key:
                return
            facts = ", ".join(filter(None, [answer.route, f"{answer.usage.total:,} tokens", f"{answer.seconds:g} s"]))
            colour = "green" if answer.ok else "red"
            self._line(event, _ENDINGS[answer.outcome], colour, no_key or answer.cause, f" ({facts})")
        else:
            child.status, child.tool, child.since = event.kind, "", time.monotonic()

    def _line(self, event: Event, verb: str, colour: str, text: str | None = None, note: str = "") -> None:
        said = one_line(text or event.text, _LINE_CHARS)
        line = Text.assemble((_name(event), "bold"), " ", (verb, colour), f": {said}", (plain(note), "dim"))
        self._console.print(line, soft_wrap=not self._console.is_terminal)

    def _table(self) -> RenderableType:
        now, children = time.monotonic(), list(self._children.values())
        working = [child for child in children if child.status == "working"]
        queued = sum(child.status == "queued" for child in children)
        table = Table.grid(padding=(0, 2))
        for child in working[:_ROWS]:
            cells = (child.first.template, f"{now - child.since:.0f} s", one_line(child.tool, 40))
            table.add_row(self._spinner, Text(_name(child.first), "bold"), *(Text(cell, "dim") for cell in cells))
        counts = f"{len(working)} working, {queued} queued, {len(children) - len(working) - queued} done"
        page = Table.grid()
        page.add_row(table)
        page.add_row(Text(f"{counts}; {now - self._began:.0f} s" if children else "Thinking…", "dim"))
        return page


def ending(answer: Answer[Any]) -> str:
    return _ENDINGS[answer.outcome]


def missing_key(answer: Answer[Any], profile: Profile) -> str | None:
    """A short remedy in place of DSH's long one, if that is why the task failed. A cause starts with DSH's code."""
    if (answer.cause or "").partition(":")[0] != _NO_KEY_CODE or not answer.route:
        return None
    provider = answer.route.partition("/")[0]
    try:
        variable = key_variable(profile, provider)
    except ConfigError:  # the patch was edited during the run
        return None
    return variable and f"{provider} has no API key: set {variable}"


def _name(event: Event) -> str:
    return one_line(" > ".join(event.path), 60)
