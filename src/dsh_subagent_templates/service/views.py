"""What people and models are shown, read from the store alone. It needs no host, so commands can use it too."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..core.children import lifecycle
from ..core.children.accounts import Account
from ..core.children.child import Child
from ..core.children.lifecycle import ChildState, Status
from ..core.children.marks import Mark
from ..core.children.pools import Quota
from ..core.children.run_ids import PROGRAM_PREFIX
from ..core.children.usage import Spend
from ..core.delivery.log import PERSON_SOURCE
from ..core.delivery.messages import Kind, Message, State
from ..core.delivery.reports import Report
from ..core.errors import StoreError
from ..store import Store
from .history import History, RunSummary, short_id
from .session_logs import SessionLog, SessionLogs

__all__ = ["Overview", "RunSummary", "SessionLog", "Views", "open_views", "short_id"]

_PREVIEW_CHARS = 2000
_WHOLE = 2**31
_WAITS = {
    State.HELD: "it is kept for the call that waits for it",
    State.QUEUED: "it is in the recipient's inbox, for its next step",
    State.CLAIMED: "the recipient is reading it",
    State.CANCELED: "it was taken out of the inbox; if a shutdown did that, it is sent again",
}


@dataclass(frozen=True)
class Overview:
    child: Child
    status: Status
    route: str | None
    """The one really in use."""
    own: Spend
    total: Spend
    """With all below it, over all its tasks."""
    last: Report | None
    """How its latest work ended, with the start of the text."""
    waiting_for: str | None
    """`approval` or `answer`, while it waits for a person."""
    stalled: bool
    activity: str | None
    """Its latest tool call."""
    calling: bool
    """That call is still running."""
    checking: bool
    """Its template's `verify` is."""
    active_at: float | None
    jobs: tuple[str, ...]
    busy_below: int
    has_session: bool
    died: bool
    """The process that ran it died while it was at work."""

    @property
    def standing(self) -> str:
        """The status, made more exact where that matters."""
        if self.status == "working":
            return "stalled" if self.stalled else "working"
        if self.status == "idle" and self.busy_below:
            return "waiting for its subagents"
        if self.status == "idle" and self.jobs:
            return "waiting for its jobs"
        return "stopped" if self.child.state is ChildState.STOPPED else self.status


class Views:
    def __init__(self, store: Store, is_open: Callable[[str], bool] = lambda _: False) -> None:
        self._store = store
        self._is_open = is_open
        self.history = History(store)

    def child(self, id_: str) -> Child | None:
        return self._store.children.get(id_)

    def named(self, parent: str, name: str) -> Child | None:
        return self._store.children.named(parent, name)

    def children(self, parent: str, newest: int = -1) -> list[Child]:
        """Those not deleted, oldest first."""
        return self._store.children.of(parent, newest)

    def started_by(self, key: str) -> Child | None:
        return self._store.children.created_by(key)

    def count(self, parent: str) -> int:
        return self._store.children.count(parent)

    def gone(self, parent: str) -> list[str]:
        """The ids of the children that have ended or were deleted."""
        states = (ChildState.ENDED, ChildState.DELETING, ChildState.DELETED)
        return [id_ for state in states for id_ in self._store.children.ids_in(parent, state)]

    def everyone(self) -> list[Child]:
        """Deleted ones too, oldest first."""
        return self._store.children.all()

    def is_busy(self, child: Child) -> bool:
        """Whether it has work in or below it."""
        children = self._store.children
        now = children.get(child.id)
        return now is not None and (now.state in lifecycle.BUSY or children.any_below(child.id, lifecycle.BUSY))

    def has_work_left(self, parent: str) -> bool:
        """Whether anything below it is at work, or is paused and will go on."""
        store = self._store
        stops = (store.accounts.get(id_).stop for id_ in store.children.ids_in(parent, ChildState.STOPPED))
        return store.children.any_below(parent, lifecycle.BUSY) or any(stop and stop.paused for stop in stops)

    def expected(self, parent: str) -> list[Child]:
        """The children that still have work in or below them, or a message on its way."""
        store = self._store
        ids = store.children.busy_branches(parent) | store.outbox.senders(parent, Kind.RESULT, Kind.QUESTION)
        return [child for child in store.children.of(parent) if child.id in ids]

    def account(self, session: str) -> Account:
        return self._store.accounts.get(session)

    def by_route(self, session: str) -> dict[str, Spend]:
        return self._store.accounts.by_route(session)

    def last_answer(self, child: Child) -> Report | None:
        """Whole, whatever its size."""
        return self._store.answers.last(child.id)

    def latest_text(self, child: Child) -> str:
        """Of the last answer that had any."""
        return self._store.answers.latest_text(child.id)

    def long_text(self, file: str) -> str | None:
        """The whole of a result that was cut for its size, until the file is pruned."""
        return self._store.long_texts.read(file)

    def marks(self, child: Child) -> list[Mark]:
        return self._store.marks.of(child.id)

    async def tasks(self, children: Iterable[Child], most: int | None = None) -> dict[str, list[str]]:
        """What each was told by its parent or a person, in order. A delivered message is only in its log."""
        outbox, logs = self._store.outbox, SessionLogs(self._store.home)
        unread = {
            child.id: [
                str(message.body)
                for message in (*outbox.undelivered(child.id), *outbox.dropped(child.id))
                if message.id == f"{child.id}/prompt"
            ]
            for child in children
        }

        def read() -> dict[str, list[str]]:
            return {id_: list(islice(_told(logs, id_), most)) or first for id_, first in unread.items()}

        return await asyncio.to_thread(read)

    def quota(self, provider: str) -> Quota:
        return self._store.quotas.quota(provider)

    def status(self, child: Child) -> Status:
        return "idle" if self._is_orphan(child) else child.status

    def route(self, child: Child) -> str | None:
        """The one really in use."""
        route = self._store.cursors.fold(child.id).route or child.spec.route
        return str(route) if route else None

    def overview(self, child: Child, *, whole: bool = False) -> Overview:
        """With `whole`, the text of its last answer is not cut."""
        store, chars = self._store, _WHOLE if whole else _PREVIEW_CHARS
        fold, account = store.cursors.fold(child.id), store.accounts.get(child.id)
        last = store.answers.last(child.id, chars)
        orphan = self._is_orphan(child)
        if orphan and child.state is not ChildState.JOBS_LEFT:
            said = fold.turn.said(finished=False) if fold.turn else ""
            last = Report(outcome="interrupted" if account.stop else "restart", text=said[:chars])
        turn = fold.turn if child.state is ChildState.WORKING and not orphan else None
        below = store.children.unfinished_below(child.id)
        called = turn and turn.called_in_step
        return Overview(
            child=child,
            status="idle" if orphan else child.status,
            route=self.route(child),
            own=account.own,
            total=account.total,
            last=last,
            waiting_for=next(iter(turn.waits.values()), None) if turn else None,
            stalled=bool(turn and turn.stalled),
            activity=fold.activity,
            # An outside agent's call is over at once in the log, while its tool goes on.
            calling=bool(turn and called and (called == turn.steps or child.spec.outside)),
            checking=bool(turn and turn.last_check.running),
            active_at=fold.active_at,
            jobs=tuple(fold.jobs.values()) if child.state in lifecycle.RUNNING and not orphan else (),
            busy_below=sum(one.state in lifecycle.ACTIVE and self._has_process(one) for one in below),
            has_session=store.cursors.has(child.id),
            died=orphan and child.state is not ChildState.JOBS_LEFT,
        )

    def _has_process(self, child: Child) -> bool:
        if child.state is ChildState.QUEUED:
            return self._is_open(child.parent) or self._store.leases.lives(child.holder)
        return not self._is_orphan(child)

    def _is_orphan(self, child: Child) -> bool:
        """The record says that it runs, or that a program without an id will start it, but that process is dead."""
        runs = child.state in lifecycle.RUNNING or child.state is ChildState.STOPPING
        runs = runs or (child.state is ChildState.QUEUED and child.parent.startswith(PROGRAM_PREFIX))
        return runs and not self._is_open(child.id) and not self._store.leases.lives(child.holder)

    # Messages

    def unseen(self) -> list[Message]:
        return self._store.outbox.all_unseen()

    def unread(self, child: Child) -> list[Message]:
        """The prompts that have not reached it yet."""
        return self._store.outbox.undelivered_from(child.parent, child.id)

    def unread_from(self, child: Child) -> list[Message]:
        """What it has sent that its parent has not read."""
        return self._store.outbox.undelivered_from(child.id, child.parent)

    def unread_by(self, parent: str) -> list[Message]:
        """The same from all its children, deleted ones too."""
        return self._store.outbox.undelivered(parent)

    def held_up(self, recipient: str) -> list[Message]:
        """Those dropped or delayed. Every message is undelivered for a moment, and that is not worth showing."""
        outbox = self._store.outbox
        return [*outbox.dropped(recipient), *filter(self._is_held_up, outbox.undelivered(recipient))]

    def is_stopped(self, session: str) -> bool:
        return self._store.cursors.fold(session).stopped or self._store.accounts.get(session).stop is not None

    def why_unseen(self, message: Message) -> str:
        """Why a message waits, or why it was dropped."""
        if message.state in (State.QUEUED, State.PENDING) and not message.reason and self.is_stopped(message.recipient):
            return "its recipient was stopped; it is read with the next message"
        if message.state in _WAITS:
            return _WAITS[message.state]
        recipient = self.child(message.recipient)
        if message.state is State.PENDING and recipient and recipient.state is ChildState.QUEUED:
            return "its recipient waits for a free slot"
        if (run := self._store.runs.get(message.recipient)) and run.kind == "program":
            return message.reason or "the program that started the child has not asked for it"
        return message.reason or "its recipient is not open in any DSH process"

    def _is_held_up(self, message: Message) -> bool:
        if message.state is State.QUEUED:
            fold = self._store.cursors.fold(message.recipient)
            return self.is_stopped(message.recipient) or bool(fold.turn and fold.turn.steps)
        if message.state is State.PENDING and not message.reason:
            recipient = self.child(message.recipient)
            if recipient and recipient.state in (ChildState.QUEUED, ChildState.STOPPED):
                return True
            return message.kind is not Kind.PROMPT and not self._is_open(message.recipient)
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
