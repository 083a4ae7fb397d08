"""News of children, as a stream for each reader."""

import asyncio
import queue
import time
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Self

from pydantic_core import from_json

from ..core import tool_names
from ..core.children.child import Child
from ..core.life import states
from ..core.life.reports import Report
from ..core.life.states import SessionState
from ..core.messages.message import Kind
from ..core.text import well_formed
from ..core.wording.causes import wait_text
from ..service.facade import Update
from ..service.views import Views
from .answers import Answer, from_report

EventKind = Literal[
    "queued", "working", "idle", "ended", "prompt", "tool", "tool-result", "question", "stalled", "waiting", "result"
]
_KINDS: dict[Kind, EventKind] = {Kind.PROMPT: "prompt", Kind.QUESTION: "question", Kind.STALL: "stalled"}


@dataclass(frozen=True)
class Event:
    """Something that happened to a child, whoever started it."""

    kind: EventKind
    path: tuple[str, ...]
    """The child's name, after those of the children above it."""
    template: str
    session_id: str
    text: str = ""
    """The prompt, the tool's name, the question, what it waits for, or the result."""
    answer: Answer[Any] | None = None
    _: KW_ONLY
    time: float = field(default_factory=time.time, compare=False)
    """In seconds since the epoch."""
    arguments: Mapping[str, Any] | None = field(default=None, hash=False)
    """Of the tool call."""
    result: str | None = None
    """The text that the tool gave the model."""

    @property
    def name(self) -> str:
        return self.path[-1]


Inbox = asyncio.Queue[Event | None] | queue.Queue[Event | None]


class EventStream:
    """Holds every event from its creation on, and ends when DSH is stopped."""

    def __init__(self, events: "Events") -> None:
        self._queue: asyncio.Queue[Event | None] = asyncio.Queue()
        events.subscribe(self._queue)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        if event := await self._queue.get():
            return event
        self._queue.put_nowait(None)
        raise StopAsyncIteration


class Events:
    def __init__(self, views: Views) -> None:
        self._views = views
        # Weak, so that a reader who leaves the loop does not go on collecting.
        self._inboxes: weakref.WeakSet[Inbox] = weakref.WeakSet()
        self._closed = False
        self._calls: dict[tuple[str, str], tuple[str, Mapping[str, Any]]] = {}
        """The tool and arguments of each call that has no result yet, by session and id."""

    def subscribe(self, inbox: Inbox) -> None:
        """None marks the end."""
        self._inboxes.add(inbox)
        if self._closed:
            inbox.put_nowait(None)

    def close(self) -> None:
        self._closed = True
        for inbox in self._inboxes:
            inbox.put_nowait(None)

    def on_update(self, update: Update) -> None:
        if child := update.child:
            # A stop is news once it has been carried out.
            was = None if update.was is None or update.was is SessionState.STOPPING else states.status(update.was)
            if child.state is not SessionState.STOPPING and child.status != was:
                self._publish(child.status, child)
        elif update.kind == "wait" and update.session and (wait := self._views.wait_of(update.session)):
            self._publish("waiting", self._views.child(update.session), wait_text(wait))
        elif (message := update.message) and self._inboxes:
            child = self._views.child(message.recipient if message.kind is Kind.PROMPT else message.sender)
            if isinstance(message.body, Report):
                answer = from_report(message.body)
                self._publish("result", child, answer.text, answer=answer)
            else:
                self._publish(_KINDS[message.kind], child, message.body)

    def on_logged(self, session: str, event: Mapping[str, Any]) -> None:
        """An event of any session's log, as DSH writes it."""
        if self._closed or not self._inboxes:
            return
        kind, data = event["type"], event["data"]
        if kind == "tool/call":
            tool, arguments = data["name"], _parsed(data["arguments"])
            if tool == tool_names.OUTSIDE_ACTIVITY:  # it stands for an outside agent's call, whose result we never see
                tool = str(arguments.pop("tool", tool))
            else:
                self._calls[session, data["callId"]] = tool, arguments
            self._publish("tool", self._views.child(session), tool, arguments=arguments)
        elif kind == "tool/result" and (call := self._calls.pop((session, data["message"]["toolCallId"]), None)):
            text = "".join(block.get("text", "") for block in data["message"]["content"])
            self._publish("tool-result", self._views.child(session), call[0], arguments=call[1], result=text)

    def _publish(self, kind: EventKind, child: Child | None, text: str = "", **more: Any) -> None:
        if child is None or not self._inboxes:
            return
        event = Event(kind, self._path(child), child.spec.template.id, child.id, text, **more)
        for inbox in self._inboxes:
            inbox.put_nowait(event)

    def _path(self, child: Child) -> tuple[str, ...]:
        parent = self._views.child(child.parent)
        return (*self._path(parent), child.name) if parent else (child.name,)


def _parsed(arguments: str) -> dict[str, Any]:
    """Empty if the model wrote no JSON object. The call's result then says so."""
    with suppress(ValueError):
        if isinstance(value := from_json(well_formed(arguments), allow_inf_nan=False), dict):
            return value
    return {}
