"""The reconciler. A start, a reconnect, a hint from the host and a commit all lead to `_reconcile`."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from ...core.children.child import ID_PREFIX, Child, ChildState
from ...core.delivery.dispatch import has_work
from ...core.delivery.messages import Kind, Message, State
from ...core.delivery.reconcile import result_message
from ...core.delivery.reports import Report
from ...core.errors import CallError, HostError, StoreError
from ...host.client import Host, Opened
from ...host.rpc import log_failure
from ...store import Store
from ...store.cursors import Cursor
from .. import commit_points
from ..routing.routes import Routing
from .feed import Change, Feed
from .ledger import Ledger
from .sessions import Exchange
from .workers import Workers

_PROGRESS_SECONDS = 0.25  # DSH has written by then, so the read forces no flush of its own
_PROGRESS_READS_PER_SECOND = 20
_POLL_SECONDS = 0.25
_ELSEWHERE_SECONDS = 2
_PRUNE_SECONDS = 3600
_OPEN_RETRIES = 2


class Delivery:
    def __init__(
        self, host: Host, store: Store, ledger: Ledger, feed: Feed, exchange: Exchange, routing: Routing
    ) -> None:
        self.mailboxes: dict[str, Callable[[Message], None]] = {}
        """Parents that are Python code. Their messages go to the callback instead of to a session."""
        self.starting: set[str] = set()
        """Children that their call is opening, so that a failure can fail the call."""
        self.workers = Workers(self._reconcile)
        self._host = host
        self._store = store
        self._ledger = ledger
        self._feed = feed
        self._exchange = exchange
        self._routing = routing
        feed.listen(self._on_change)

    async def attach(self, session: str, *, resumed: bool) -> None:
        """The host holds a resumed session's turns until this returns, so what it missed goes in first."""
        self._exchange.live.add(session)
        children = self._store.children
        if not resumed or not (children.get(session) or children.is_parent(session)):
            return
        self.workers.poke(session)
        if unfinished := children.unfinished_below(session):
            for child in unfinished:
                self.workers.poke(child.id)
            await self.review_queues([child.parent for child in unfinished])
        await self._exchange.run(session)

    def detach(self, session: str) -> None:
        self._exchange.live.discard(session)
        self.workers.poke(session)

    def hint(self, session: str, *, urgent: bool) -> None:
        """Nothing waits on mere progress, so it is read at leisure: a child's at a rate that all children share."""
        leisure = _PROGRESS_SECONDS
        if session.startswith(ID_PREFIX):
            leisure = max(1, self.workers.deferred / _PROGRESS_READS_PER_SECOND)
        self.workers.poke(session, 0 if urgent else leisure)

    async def review_queues(self, parents: Sequence[str]) -> None:
        async with self._ledger.write(durable=False):
            for parent in parents:
                self._ledger.review_queue(parent)

    def is_settled(self, session: str) -> bool:
        """Whether nothing below this session will send it anything more."""
        if self._store.children.any_busy(session):
            return False
        messages = self._store.outbox.undelivered(session)
        owed = any(message.state in (State.HELD, State.CLAIMED) for message in messages)
        owed = owed or has_work(messages, self._store.cursors.fold(session))
        return not owed and not self._store.children.unfinished_below(session)

    async def open(self, child: Child) -> Opened:
        """Create or resume the child's session in this process."""
        if child.id in self._exchange.live:
            return "open"
        if self._store.cursors.has(child.id):
            opened = await self._host.open(child.id, self._store.cursors.fold(child.id).route or child.spec.route)
        else:
            if (route := child.spec.route) is None:
                route = await self._routing.draw(child.spec)
                async with self._ledger.write(durable=False):
                    self._store.children.set_spec(child.id, child.spec.model_copy(update={"route": route}))
            opened = await self._host.create(child, route)
            commit_points.reached("session-created", child.id)
        if opened == "open":
            self._exchange.live.add(child.id)
        return opened

    async def survey(self, children: Sequence[Child]) -> None:
        """Bring `ENDED` up to date. It is asked at each use, as archiving can happen without us."""
        store = self._store
        asked = [child.id for child in children if not child.deleted and store.cursors.has(child.id)]
        answers = await self._host.ended(asked) if asked else {}
        was = {child.id: child.ended for child in children}
        if news := {id_: ended for id_, ended in answers.items() if ended not in (None, was[id_])}:
            async with self._ledger.write(durable=False):
                for id_, ended in news.items():
                    if (child := store.children.get(id_)) and not child.deleted and child.ended != ended:
                        self._exchange.settle(child, ChildState.ENDED if ended else ChildState.IDLE)

    async def watch(self) -> None:
        """For ever: notice what other processes of this home leave for our sessions, and tidy up."""
        seen, pruned_at = None, 0.0
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                if seen != (commits := self._store.foreign_commits()):
                    for recipient in self._store.outbox.recipients():
                        self.workers.poke(recipient)
                    for session in self._exchange.live:
                        for child in self._store.children.ids_in(session, ChildState.WORKING):
                            self.workers.poke(child, _ELSEWHERE_SECONDS)
                    self._feed.publish(Change("other"))
                    seen = commits
                if (now := time.time()) > pruned_at + _PRUNE_SECONDS:
                    pruned_at = now
                    async with self._store.write(durable=False):
                        self._store.outbox.prune(now)
                    self._store.long_texts.prune(now)
            except (StoreError, OSError) as error:
                log_failure("watching the database", error)
                await asyncio.sleep(_ELSEWHERE_SECONDS * 5)

    def _on_change(self, change: Change) -> None:
        if change.message:
            self.workers.poke(change.message.recipient)
        elif child := change.child:
            if child.state in (ChildState.WORKING, ChildState.DELETING):
                self.workers.poke(child.id)
            elif not self._store.children.any_busy(child.parent):
                self.workers.poke(child.parent)  # its batch has nothing left to wait for

    async def _reconcile(self, session: str) -> None:
        store, live = self._store, self._exchange.live
        if session in self.mailboxes:
            return await self._hand_over(session)
        child = store.children.get(session)
        if session in self.starting or not (child or store.children.is_parent(session)):
            return None
        if child and child.deleted:
            return await self._finish_deleting(child)
        wants_opening = child and child.state is ChildState.WORKING and session not in live
        if child and wants_opening and not (self._is_ours(child) and await self._open_or_report(child)):
            return None
        if session in live and (again_at := await self._exchange.run(session)):
            self.workers.poke(session, again_at - time.time())
        return None

    def _is_ours(self, child: Child) -> bool:
        """Only a process that holds an ancestor of the child, or a sender, opens it."""
        concerned = {message.sender for message in self._store.outbox.undelivered(child.id)}
        ancestor: Child | None = child
        for _ in range(child.depth):
            if ancestor:
                concerned.add(ancestor.parent)
                ancestor = self._store.children.get(ancestor.parent)
        return any(session in self._exchange.live or session in self.mailboxes for session in concerned)

    async def _open_or_report(self, child: Child) -> bool:
        try:
            opened = await self.open(child)
        except (CallError, HostError) as error:
            # A host that is shutting down also refuses, and that must not cost the child its work.
            if isinstance(error, HostError) and self.workers.failures[child.id] < _OPEN_RETRIES:
                raise
            await self._give_up(child.id, ChildState.IDLE, f"it could not be started. {error}")
            return False
        if opened == "elsewhere":
            self.workers.poke(child.id, _ELSEWHERE_SECONDS)  # in case that process dies
        elif opened != "open":
            await self._give_up(child.id, ChildState.ENDED, "its session is gone" if opened == "missing" else None)
        return opened == "open"

    async def _give_up(self, id_: str, state: ChildState, cause: str | None) -> None:
        store, ledger, now = self._store, self._ledger, time.time()
        async with ledger.write():
            if not (child := store.children.get(id_)) or child.state is not ChildState.WORKING:
                return
            if cause:
                report = Report(outcome="failed", cause=cause)
                ledger.drop([m for m in store.outbox.undelivered(id_) if m.kind is Kind.PROMPT], cause)
                ledger.post(result_message(f"{id_}/unopened-{time.time_ns()}", child, report, now))
                if cursor := store.cursors.get(id_):
                    store.cursors.put(id_, Cursor(cursor.next_seq, cursor.fold.model_copy(update={"last": report})))
            self._exchange.settle(child, state)

    async def _finish_deleting(self, child: Child) -> None:
        if child.state is ChildState.DELETING:
            await self._host.close(child.id)
            commit_points.reached("session-closed", child.id)
            async with self._ledger.write(durable=False):
                self._ledger.move(child, ChildState.DELETED)

    async def _hand_over(self, parent: str) -> None:
        async with self._ledger.write(durable=False):
            messages = self._store.outbox.undelivered(parent)
            for message in messages:
                self._store.outbox.update(replace(message, state=State.SEEN, changed_at=time.time()))
            self._ledger.announce(Change("log", parent))
        for message in messages:
            self.mailboxes[parent](message)
