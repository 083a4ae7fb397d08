"""The reconciler. A start, a reconnect, a hint from the host and a commit all lead to `_reconcile`."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...core.children import lifecycle
from ...core.children.child import ID_PREFIX, Child
from ...core.children.lifecycle import ChildState, Trigger
from ...core.delivery.dispatch import has_work
from ...core.delivery.messages import State
from ...core.errors import CallError, HostError, StoreError, SubagentError
from ...host.rpc import log_failure
from ..parts import Parts
from .feed import Change
from .halting import Halting
from .ledger import Ledger
from .provisioning import Provisioning
from .reader import restored
from .sessions import Round, Sessions
from .unloading import Unloading
from .vigil import Vigil
from .workers import Workers

_PROGRESS_SECONDS = 0.2  # DSH has written by then, so the read forces no flush of its own
_PROGRESS_READS_PER_SECOND = 20
_SHORTEST_SECONDS = 0.001  # a deadline that rounding leaves a hair away must not make us spin
_POLL_SECONDS = 0.25
_ELSEWHERE_SECONDS = 2
_PRUNE_SECONDS = 3600
_OPEN_RETRIES = 2
_RETRIES = 4


@dataclass
class Scheduler:
    _parts: Parts
    _ledger: Ledger
    _sessions: Sessions
    _provisioning: Provisioning
    _halting: Halting
    _vigil: Vigil
    _unloading: Unloading
    _mailboxes: set[str] = field(default_factory=set)
    _starting: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._store = self._parts.store
        self._workers = Workers(self._reconcile_or_fail)
        self._parts.feed.listen(self._on_change)

    async def close(self) -> None:
        await self._workers.close()
        await self._unloading.close()

    def poke(self, session: str) -> None:
        self._workers.poke(session)

    def add_mailbox(self, parent: str) -> None:
        """A parent that is Python code. It fetches its messages itself."""
        self._mailboxes.add(parent)

    def is_mailbox(self, parent: str) -> bool:
        return parent in self._mailboxes

    @contextlib.contextmanager
    def starting(self, child: str) -> Iterator[None]:
        """While a call opens its own child, so that a failure can fail the call."""
        self._starting.add(child)
        try:
            yield
        finally:
            self._starting.discard(child)

    async def attach(self, session: str, *, resumed: bool) -> None:
        """The host holds a resumed session's turns until this returns, so what it missed goes in first."""
        self._sessions.opened(session)
        if not resumed or not self.concerns_us(session):
            return
        await self.take_over(session)
        await self._sessions.exchange(session)

    async def take_over(self, session: str) -> None:
        """See to all that another process left unfinished in and below it."""
        self._workers.poke(session)
        if unfinished := self._store.children.unfinished_below(session):
            for child in unfinished:
                self._workers.poke(child.id)
            await self.review_queues([child.parent for child in unfinished])

    def detach(self, session: str) -> None:
        self._sessions.closed(session)
        self._workers.poke(session)

    def hint(self, session: str, *, urgent: bool) -> None:
        """Nothing waits on mere progress, so it is read at leisure: a child's at a rate that all children share."""
        leisure = _PROGRESS_SECONDS
        if session.startswith(ID_PREFIX):
            leisure = max(1, self._workers.deferred / _PROGRESS_READS_PER_SECOND)
        self._workers.poke(session, 0 if urgent else leisure)

    def concerns_us(self, session: str) -> bool:
        return self._store.runs.has(session) or self._store.children.get(session) is not None

    async def review_queues(self, parents: Sequence[str]) -> None:
        async with self._ledger.write(durable=False):
            for parent in parents:
                self._ledger.review_queue(parent)

    def is_settled(self, session: str) -> bool:
        """Whether nothing below this session will send it anything more, and it has read what did come."""
        store = self._store
        if store.children.any_below(session, {*lifecycle.BUSY, ChildState.DELETING}):
            return False
        messages = store.outbox.undelivered(session)
        owed = any(message.state is State.CLAIMED for message in messages)
        return not (owed or has_work(messages, store.cursors.fold(session))) or bool(store.accounts.get(session).stop)

    async def survey(self, children: Sequence[Child]) -> bool:
        """Bring `ENDED` up to date, at each use, as archiving can happen without us. Returns whether DSH was asked."""
        store = self._store
        asked = [child.id for child in children if not child.deleted and store.cursors.has(child.id)]
        answers = await self._parts.host.ended(asked) if asked else {}
        was = {child.id: child.ended for child in children}
        if news := {id_: ended for id_, ended in answers.items() if ended not in (None, was[id_])}:
            async with self._ledger.write(durable=False):
                for id_, ended in news.items():
                    if ended or ((child := store.children.get(id_)) and child.ended):
                        self._ledger.apply(id_, Trigger.ARCHIVED if ended else restored(store.accounts.get(id_).stop))
        return bool(asked)

    async def watch(self) -> None:
        """For ever: notice what other processes of this home leave for our sessions, and tidy up."""
        store, seen, pruned_at = self._store, None, 0.0
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                if seen != (commits := store.foreign_commits()):
                    self._look_around()
                    seen = commits
                if (now := self._parts.clock.wall()) > pruned_at + _PRUNE_SECONDS:
                    pruned_at = now
                    async with store.write(durable=False):
                        store.outbox.prune(now)
                    store.long_texts.prune(now)
                    store.leases.prune(now)
            except (StoreError, OSError) as error:
                log_failure("watching the database", error)
                await asyncio.sleep(_ELSEWHERE_SECONDS * 5)

    def _look_around(self) -> None:
        store, open_ = self._store, self._sessions.open
        for recipient in store.outbox.recipients():
            self._workers.poke(recipient)
        for session in open_:
            for id_ in store.children.ids_in(session, ChildState.WORKING):
                self._workers.poke(id_, _ELSEWHERE_SECONDS)
        for child in store.children.stopping():
            if child.id in open_ or self._is_ours(child):
                self._workers.poke(child.id)
        self._parts.feed.publish(Change("other"))

    def _on_change(self, change: Change) -> None:
        if change.kind in ("message", "due") and change.session:
            self._workers.poke(change.session)
        elif child := change.child:
            if child.state in (ChildState.WORKING, ChildState.AWAITING_JOBS, ChildState.STOPPING, ChildState.DELETING):
                self._workers.poke(child.id)
            elif not self._store.children.any_busy(child.parent):
                self._workers.poke(child.parent)  # its batch has nothing left to wait for
            if change.was is ChildState.STOPPING:
                self._let_ancestors_finish(child)

    def _let_ancestors_finish(self, child: Child) -> None:
        children = self._store.children
        for ancestor in filter(None, map(children.get, child.ancestors[1:])):
            if ancestor.state is ChildState.STOPPING and not children.any_below(ancestor.id, [ChildState.STOPPING]):
                self._workers.poke(ancestor.id)

    async def _reconcile_or_fail(self, session: str) -> None:
        """An error that repeats must not hold a slot for good. One of the database is nobody's fault, and passes."""
        try:
            await self._reconcile(session)
        except StoreError:
            raise
        except Exception as error:
            child = self._store.children.get(session)
            if self._workers.failures[session] < _RETRIES or not (child and child.state in lifecycle.RUNNING):
                raise
            log_failure(f"session {session} is given up", error)
            await self._halting.fail(session, repeated(error))
        self._unloading.review(session, self._mailboxes)

    async def _reconcile(self, session: str) -> None:
        if session in self._starting or not self.concerns_us(session):
            return
        child = self._store.children.get(session)
        if child is None:
            if (stop := self._store.accounts.get(session).stop) and not stop.done:
                await self._halting.halt_top(session, stop)
        elif child.deleted:
            if child.state is ChildState.DELETING:
                await self._halting.finish_deleting(child)
            return
        elif child.state is ChildState.STOPPING:
            if not await self._halting.halt(child):
                self._workers.poke(session, _ELSEWHERE_SECONDS)  # in case that process dies
            return
        elif child.state in lifecycle.RUNNING and not await self._ensure_open(child):
            return
        done = Round()
        if session in self._sessions.open and session not in self._mailboxes:
            done = await self._sessions.exchange(session)
        for delay in (done.again_in, await self._vigil.keep(session, done.page)):
            if delay is not None:
                self._workers.poke(session, max(delay, _SHORTEST_SECONDS))

    def _is_ours(self, child: Child) -> bool:
        """Only a process that holds an ancestor of the child, or a sender, opens it."""
        concerned = {*child.ancestors, *(message.sender for message in self._store.outbox.undelivered(child.id))}
        return any(session in self._sessions.open or session in self._mailboxes for session in concerned)

    async def _ensure_open(self, child: Child) -> bool:
        """One that cannot be opened is failed."""
        if self._provisioning.has_all(child):
            return True
        if not (child.id in self._sessions.open or self._is_ours(child)):
            return False
        try:
            opened = await self._provisioning.acquire(child)
        except (CallError, HostError) as error:
            # A host that is shutting down also refuses, and that must not cost the child its work.
            if isinstance(error, HostError) and self._workers.failures[child.id] < _OPEN_RETRIES:
                raise
            await self._halting.fail(child.id, f"it could not be started. {error}")
            return False
        if opened == "elsewhere":
            self._workers.poke(child.id, _ELSEWHERE_SECONDS)  # in case that process dies
        elif opened == "missing":
            await self._halting.fail(child.id, "its session is gone", gone=True)
        elif opened == "archived":
            async with self._ledger.write():
                self._ledger.apply(child.id, Trigger.ARCHIVED)
        return opened == "open"


def repeated(error: Exception) -> str:
    """The message of an unforeseen error may quote a prompt, so only its type is given."""
    what = str(error) if isinstance(error, SubagentError) else f"{type(error).__name__}; DSH's log has the place"
    return f"the plugin could not follow its work ({what})"
