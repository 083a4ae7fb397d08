"""Answers questions about children and their messages."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, closing, suppress
from itertools import islice
from pathlib import Path

from ...core.children.child import Child
from ...core.children.pools import Quota
from ...core.errors import StoreError
from ...core.life import states
from ...core.life.accounts import Tally
from ...core.life.reports import Report
from ...core.life.states import SessionState, Status
from ...core.life.step import Life
from ...core.life.timeline import Mark, Span, spans
from ...core.life.waiting import Wait
from ...core.log.events import PERSON_SOURCE
from ...core.messages.message import Kind, Message, Reason, ReasonCode, State
from ...store import Store
from ..processes import Processes
from .child import ChildView
from .history import History
from .session_logs import SessionLogs

_PREVIEW_CHARS = 2000
_WHOLE = 2**31
_WAITS: dict[State, ReasonCode] = {
    State.HELD: "held",
    State.QUEUED: "step",
    State.CLAIMED: "reading",
    State.CANCELED: "canceled",
}


class Views:
    def __init__(self, store: Store, processes: Processes | None = None) -> None:
        self._store, self._processes = store, processes or Processes(store.leases)
        self.history = History(store, self._processes)

    def child(self, id_: str) -> Child | None:
        return self._store.children.get(id_)

    def current(self, child: Child) -> Child:
        """The attempt that has the child's work now. A child that cannot escalate is returned as it is."""
        return (child.spec.escalation and self._store.children.current(child.id)) or child

    def named(self, parent: str, name: str) -> Child | None:
        return self._store.children.named(parent, name)

    def children(self, parent: str, newest: int = -1) -> list[Child]:
        """Those not deleted, oldest first."""
        return self._store.children.of(parent, newest)

    def started_by(self, key: str) -> Child | None:
        return self._store.children.created_by(key)

    def count(self, parent: str) -> int:
        return self._store.children.count(parent)

    def everyone(self) -> list[Child]:
        """Deleted ones too, oldest first."""
        return self._store.children.all()

    def isolated(self) -> list[Child]:
        """Those that have or had a checkout, oldest first."""
        return self._store.children.isolated()

    def is_busy(self, child: Child) -> bool:
        """Whether it has work in or below it."""
        children = self._store.children
        now = children.current(child.id)
        return now is not None and (now.state in states.BUSY or children.any_below(now.id, states.BUSY))

    def has_work_left(self, parent: str) -> bool:
        """Whether anything below it is at work, or is paused and will go on."""
        children = self._store.children
        return children.any_below(parent, states.BUSY) or bool(children.count(parent, SessionState.PAUSED))

    def expected(self, parent: str) -> list[Child]:
        """The children that still have work in or below them, or a message on its way."""
        store = self._store
        ids = store.children.busy_branches(parent) | store.outbox.senders(parent, Kind.RESULT, Kind.QUESTION)
        return [child for child in store.children.of(parent) if child.id in ids]

    def life(self, session: str) -> Life:
        return self._store.lives.get(session)

    def used(self, session: str) -> Tally:
        """Over all its tasks."""
        return self._store.accounts.get(session).tally(self._processes.steady)

    def used_in_task(self, session: str) -> Tally:
        """Since its parent or a person last spoke to it."""
        return self.used(session) - self._store.tasks.latest(session).given

    def wait_of(self, session: str) -> Wait | None:
        """The wait for a provider that holds up the session's open turn."""
        turn = self._store.cursors.fold(session).turn
        return self._store.tasks.current(session).wait_in(turn.number) if turn else None

    def task_count(self, session: str) -> int:
        return self._store.tasks.latest(session).number

    def last_answer(self, child: Child) -> Report | None:
        """Whole, whatever its size."""
        return self._store.tasks.last_report(self.current(child).id)

    def latest_text(self, child: Child) -> str:
        """Of the last answer that had any."""
        return self._store.tasks.latest_text(child.id)

    def long_text(self, file: str) -> str | None:
        """The whole of a result that was cut for its size, until the file is pruned."""
        return self._store.long_texts.read(file)

    def marks(self, child: Child) -> list[Mark]:
        return self._store.marks.of(child.id)

    def timeline(self, child: Child) -> list[Span]:
        """The phases of its time. The last one ends when the process died that had its work."""
        marks, epoch = self.marks(child), self._store.accounts.get(child.id).watch.epoch
        epoch = child.holder if self._processes.has_lost(child) else epoch
        if epoch and marks and (died_at := self._processes.died_at(epoch)) is not None:
            marks.append(Mark("paused", max(died_at, *(mark.at for mark in marks)), "down"))
        return spans(marks)

    async def prompts(self, children: Iterable[Child], most: int | None = None) -> dict[str, list[str]]:
        """What each was told by its parent or a person, in order. A person's words are only in the child's log."""
        logs = SessionLogs(self._store.home)
        stored = {child.id: [*filter(None, [self._store.tasks.first_prompt(child.id)])] for child in children}

        def read() -> dict[str, list[str]]:
            return {id_: list(islice(_told(logs, id_), most)) or first for id_, first in stored.items()}

        return await asyncio.to_thread(read)

    def quota(self, provider: str) -> Quota:
        return self._store.quotas.quota(provider)

    def status(self, child: Child) -> Status:
        return "idle" if self._processes.has_lost(child) else child.status

    def overview(self, child: Child, *, whole: bool = False) -> ChildView:
        """With `whole`, the text of its last answer is not cut."""
        return ChildView.read(self._store, self._processes, child, _WHOLE if whole else _PREVIEW_CHARS)

    def route(self, child: Child) -> str | None:
        """The one really in use."""
        route = self._store.cursors.fold(child.id).route or child.spec.route
        return str(route) if route else None

    # Messages

    def unseen(self) -> list[Message]:
        return self._store.outbox.all_unseen()

    def unread(self, child: Child) -> list[Message]:
        """The prompts that have not reached it yet."""
        return self._store.outbox.undelivered_from(child.parent, self.current(child).id)

    def unread_from(self, child: Child) -> list[Message]:
        """What it has sent that its parent has not read."""
        return self._store.outbox.undelivered_from(self.current(child).id, child.parent)

    def unread_by(self, parent: str) -> list[Message]:
        """The same from all its children, deleted ones too."""
        return self._store.outbox.undelivered(parent)

    def held_up(self, recipient: str) -> list[Message]:
        """Those dropped or delayed. Every message is undelivered for a moment, and that is not worth showing."""
        outbox = self._store.outbox
        return [*outbox.dropped(recipient), *filter(self._is_held_up, outbox.undelivered(recipient))]

    def is_stopped(self, session: str) -> bool:
        life = self.life(session)
        return self._store.cursors.fold(session).stopped or life.stop is not None or life.muted

    def why_unseen(self, message: Message) -> Reason:
        """Why a message waits, or why it was dropped."""
        if message.state in (State.QUEUED, State.PENDING) and self.is_stopped(message.recipient):
            return Reason("stopped")
        if message.state in _WAITS:
            return Reason(_WAITS[message.state])
        if message.state is State.PENDING and self.life(message.recipient).state is SessionState.QUEUED:
            return Reason("slot")
        run = self._store.runs.get(message.recipient)
        return message.reason or Reason("unasked" if run and run.kind == "program" else "closed")

    def _is_held_up(self, message: Message) -> bool:
        if message.state is State.QUEUED:
            fold = self._store.cursors.fold(message.recipient)
            return self.is_stopped(message.recipient) or bool(fold.turn and fold.turn.steps)
        if message.state is State.PENDING and not message.reason:
            recipient = self.child(message.recipient)
            if recipient and recipient.state in (SessionState.QUEUED, *states.HALTED):
                return True
            return message.kind is not Kind.PROMPT and (
                message.recipient not in self._processes.open or self.life(message.recipient).muted
            )
        return message.state not in (State.HELD, State.CLAIMED)


def _told(logs: SessionLogs, session: str) -> Iterator[str]:
    with suppress(StoreError, OSError):  # one bad log must not hide a whole tree
        log = logs.find(session)
        for event in log.read() if log else ():
            source = event["data"]["source"] if event["type"] == "user/message" else {}
            if source.get("kind") == PERSON_SOURCE or source.get("recipientName"):
                yield "".join(block.get("text", "") for block in event["data"]["content"])


@asynccontextmanager
async def open_views(home: Path) -> AsyncIterator[Views | None]:
    """One instant of a home's records, though DSH goes on writing. None if it has none; `StoreError` if unusable."""
    if not Store.path(home).exists():
        yield None
        return
    with closing(await Store.open(home)) as store:
        store.sql.all("BEGIN")
        yield Views(store)
