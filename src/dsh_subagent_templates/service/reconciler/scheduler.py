"""The reconciler. A start, a reconnect, a hint from the host and a commit all lead to `_reconcile`."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...core.children.child import ID_PREFIX, Child
from ...core.errors import CallError, HostError, StoreError
from ...core.life import states
from ...core.life.causes import Cause
from ...core.life.states import SessionState, Trigger
from ...core.life.step import Stop
from ...core.messages.dispatch import has_work
from ...core.messages.message import State
from ...host.client import Host
from ...host.rpc import log_failure
from ...store import Store
from ..ledger import Ledger
from ..ledger.feed import Update
from ..processes import Processes
from .provisioning import Provisioning
from .sessions import Round, Sessions
from .stops import Stops
from .timers import Timers
from .unloading import Unloading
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
    _host: Host
    _store: Store
    _ledger: Ledger
    _processes: Processes
    _sessions: Sessions
    _provisioning: Provisioning
    _stops: Stops
    _timers: Timers
    _unloading: Unloading
    _starting: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._workers = Workers(self._reconcile_or_fail)
        self._ledger.feed.listen(self._on_update)

    async def close(self) -> None:
        await self._workers.close()
        await self._unloading.close()

    def poke(self, session: str) -> None:
        self._workers.poke(session)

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
            await self._review_queues([child.parent for child in unfinished])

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

    async def apply_settings(self) -> None:
        """The number of slots and `stallSeconds` may have changed."""
        if waiting := [session for session in self._sessions.open if self._store.children.any_busy(session)]:
            await self._review_queues(waiting)
            for child in (child for parent in waiting for child in self._store.children.unfinished_below(parent)):
                self.poke(child.id)

    async def _review_queues(self, parents: Sequence[str]) -> None:
        async with self._ledger.write(durable=False) as writing:
            for parent in parents:
                writing.review_queue(parent)

    def is_settled(self, session: str) -> bool:
        """Whether nothing below this session will send it anything more, and it has read what did come."""
        store = self._store
        if store.children.any_below(session, {*states.BUSY, SessionState.DELETING}):
            return False
        messages, life = store.outbox.undelivered(session), store.lives.get(session)
        owed = any(message.state is State.CLAIMED for message in messages)
        return not (owed or has_work(messages, store.cursors.fold(session), life)) or bool(life.stop)

    async def survey(self, children: Sequence[Child]) -> bool:
        """Bring `ENDED` up to date, at each use, as archiving can happen without us. Returns whether DSH was asked."""
        store = self._store
        asked = [child.id for child in children if not child.deleted and store.cursors.has(child.id)]
        answers = await self._host.ended(asked) if asked else {}
        was = {child.id: child.ended for child in children}
        if news := {id_: ended for id_, ended in answers.items() if ended not in (None, was[id_])}:
            async with self._ledger.write(durable=False) as writing:
                for id_, ended in news.items():
                    writing.apply(id_, Trigger.ARCHIVED if ended else Trigger.RESTORED)
        return bool(asked)

    async def watch(self) -> None:
        """For ever: notice what other processes of this home leave for our sessions, and tidy up."""
        store, seen, pruned_at = self._store, None, 0.0
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                if store.children.any_active():
                    self._processes.beat()
                if seen != (commits := store.foreign_commits()):
                    self._look_around()
                    seen = commits
                if (now := self._processes.clock.wall()) > pruned_at + _PRUNE_SECONDS:
                    pruned_at = now
                    async with self._ledger.write(durable=False):
                        store.outbox.prune(now)
                    store.long_texts.prune(now)
                    store.leases.prune(now, {child.holder for child in store.children.active()})
            except Exception as error:  # no other task would notice the work of other processes
                log_failure("watching the database", error)
                await asyncio.sleep(_ELSEWHERE_SECONDS * 5)

    def _look_around(self) -> None:
        store, open_ = self._store, self._sessions.open
        for recipient in store.outbox.recipients():
            self._workers.poke(recipient)
        for session in open_:
            for id_ in store.children.ids_in(session, SessionState.WORKING):
                self._workers.poke(id_, _ELSEWHERE_SECONDS)
        for child in store.children.stopping():
            if child.id in open_ or self._is_ours(child):
                self._workers.poke(child.id)
        self._ledger.feed.publish(Update("other"))

    def _on_update(self, update: Update) -> None:
        if update.kind in ("message", "due") and update.session:
            self._workers.poke(update.session)
        elif child := update.child:
            if child.state in (
                SessionState.WORKING,
                SessionState.AWAITING_JOBS,
                SessionState.STOPPING,
                SessionState.DELETING,
            ):
                self._workers.poke(child.id)
            elif not self._store.children.any_busy(child.parent):
                self._workers.poke(child.parent)  # its batch has nothing left to wait for
            if update.was is SessionState.STOPPING:
                self._let_ancestors_finish(child)

    def _let_ancestors_finish(self, child: Child) -> None:
        children = self._store.children
        for ancestor in filter(None, map(children.get, child.ancestors[1:])):
            if ancestor.state is SessionState.STOPPING and not children.any_below(ancestor.id, [SessionState.STOPPING]):
                self._workers.poke(ancestor.id)

    async def _reconcile_or_fail(self, session: str) -> None:
        """An error that repeats must not hold a slot for good. One of the database is nobody's fault, and passes."""
        try:
            await self._reconcile(session)
        except StoreError:
            raise
        except Exception as error:
            child = self._store.children.get(session)
            if self._workers.failures[session] < _RETRIES or not (child and child.state in states.RUNNING):
                raise
            await self._stops.give_up(session, error)
        self._unloading.review(
            session,
        )

    async def _reconcile(self, session: str) -> None:
        if session in self._starting or not self.concerns_us(session):
            return
        child, life = self._store.children.get(session), self._store.lives.get(session)
        if life.state is SessionState.STOPPING:
            if not await self._stops.carry_out(session, life.stop or Stop()):
                self._workers.poke(session, _ELSEWHERE_SECONDS)  # in case that process dies
            return
        if child and child.state is SessionState.DELETING:
            await self._stops.finish_deleting(child)
        if child and (child.deleted or (child.state in states.RUNNING and not await self._ensure_open(child))):
            return
        done = Round()
        if session in self._sessions.open and session not in self._sessions.mailboxes:
            done = await self._sessions.exchange(session)
        for delay in (done.again_in, await self._timers.act(session, done.page)):
            if delay is not None:
                self._workers.poke(session, max(delay, _SHORTEST_SECONDS))

    def _is_ours(self, child: Child) -> bool:
        """Only a process that holds an ancestor of the child, or a sender, opens it."""
        concerned = {*child.ancestors, *(message.sender for message in self._store.outbox.undelivered(child.id))}
        return any(session in self._sessions.open or session in self._sessions.mailboxes for session in concerned)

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
            await self._stops.fail(child.id, Cause("start", {"error": str(error)}))
            return False
        if opened == "elsewhere":
            self._workers.poke(child.id, _ELSEWHERE_SECONDS)  # in case that process dies
        elif opened == "missing":
            await self._stops.fail(child.id, Cause("gone"))
        elif opened == "archived":
            async with self._ledger.write() as writing:
                writing.apply(child.id, Trigger.ARCHIVED)
        return opened == "open"
