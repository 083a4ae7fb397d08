"""One round with an open session: read its log, record what that means, send what is due."""

import contextlib
import time
from collections.abc import Sequence

from ...core.children.child import Child, ChildState
from ...core.delivery import dispatch
from ...core.delivery.log import BUDGET_STOP, Fold
from ...core.delivery.messages import Kind, Message, State
from ...core.delivery.reconcile import closing_texts, reconcile
from ...core.errors import HostError
from ...host.client import Host, Page
from ...store import Store
from ...store.cursors import Cursor
from .. import commit_points
from ..schema_checks import Answers
from ..settings import Settings
from .feed import Change
from .ledger import Ledger
from .workers import Locks

_ARCHIVED = "its recipient is archived"
_BATCHING = "it waits briefly for results of other children"


class Exchange:
    def __init__(self, host: Host, store: Store, ledger: Ledger, settings: Settings, answers: Answers) -> None:
        self.live: set[str] = set()
        """Sessions open in this process. The host locks each, so no other process reads or sends to them."""
        self.resting: set[str] = set()
        """Sessions whose turn stays open only to wait for children."""
        self.locks = Locks()
        self._host = host
        self._store = store
        self._ledger = ledger
        self._settings = settings
        self._answers = answers

    async def run(self, session: str) -> float | None:
        """Returns the time at which another round is due, if the log will not ask for one by then."""
        async with self.locks[session]:
            while page := await self.catch_up(session):
                child = self._store.children.get(session)
                if child and child.state not in (ChildState.WORKING, ChildState.ENDED):
                    return None
                fold = self._store.cursors.fold(session)
                messages = self._store.outbox.undelivered(session)
                if page.archived:
                    await self._explain(messages, _ARCHIVED)
                    return None
                plan = self._plan(session, messages, fold, page)
                if plan.batching:
                    await self._explain(messages, _BATCHING)
                if plan.send and not await self._send(session, plan.send, page.next):
                    continue
                times = (plan.again_at, await self._keep_time(child, fold) if child else None)
                return min(filter(None, times), default=None)
        return None

    async def prompt_new(self, child: str) -> bool:
        """A new session's log has nothing to read, so its prompt can go ahead of the parent's next request."""
        async with self.locks[child]:
            unsent = [m for m in self._store.outbox.undelivered(child) if m.state is State.PENDING]
            with contextlib.suppress(HostError):
                return bool(unsent) and await self._send(child, unsent, after=0)
            return False

    async def _send(self, session: str, messages: Sequence[Message], after: int) -> bool:
        if sent := await self._host.send(session, messages, after):
            commit_points.reached("message-sent", session)
        return sent

    async def catch_up(self, session: str) -> Page | None:
        """Read and record, with the session's lock held. None if it is not open here."""
        store = self._store
        is_new_child = not store.cursors.has(session) and store.children.get(session) is not None
        after = 0 if is_new_child else store.cursors.next_seq(session)
        # Taken before the read, or a call that starts meanwhile would look as if it had ended.
        held = {m.id: m.call_key for m in store.outbox.undelivered(session) if m.state is State.HELD}
        page = await self._host.read(session, after)
        if page is None:
            self.live.discard(session)
            return None
        self.live.add(session)
        ended_calls = [id_ for id_, key in held.items() if key not in page.calls]
        child = store.children.get(session)
        if page.next != after or ended_calls or (child and self._state_of(child, page) is not child.state):
            await self._record(session, after, page, ended_calls)
        return page

    async def _record(self, session: str, after: int | None, page: Page, ended_calls: list[str]) -> None:
        store, ledger = self._store, self._ledger
        child, answers = store.children.get(session), {}
        may_report = child is not None and any(event["type"] == "turn/end" for event in page.events)
        if child and may_report:
            commit_points.reached("result-read", session)
            if (schema := child.spec.template.output_schema) is not None:
                texts = closing_texts(store.cursors.fold(session), page.events)
                answers = {text: await self._answers.read(text, schema) for text in texts}
        # A result must be on disk before its notice is: the parent's cursor may pass that notice for good.
        async with ledger.write(durable=may_report):
            if store.cursors.next_seq(session) not in (None, after):
                return  # another process took the session over while we read
            child = store.children.get(session)
            fold = Fold(inbox=page.inbox) if after is None else store.cursors.fold(session)
            messages = store.outbox.undelivered(session)
            found = reconcile(fold, page.events, messages, child, ended_calls, answers, time.time())
            if any(message.state is State.SEEN for message in found.advanced):
                commit_points.reached("receipt-read", session)
            if page.next != after:
                store.cursors.put(session, Cursor(page.next, fold))
            for message in found.advanced:
                store.outbox.update(message)
            for message in found.written:
                ledger.post(message)
            child = store.children.get(session)
            if child and (state := self._state_of(child, page)) is not child.state:
                self.settle(child, state)
            ledger.announce(Change("log", session))
        if found.written:
            commit_points.reached("result-recorded", session)

    def settle(self, child: Child, state: ChildState) -> None:
        """Within a write: give the child its new state. One that has ended loses its unsent prompts."""
        if state is ChildState.ENDED:
            unsent = [m for m in self._store.outbox.undelivered(child.id) if m.kind is Kind.PROMPT]
            self._ledger.drop(unsent, "the child was archived, or its session is gone")
        self._ledger.move(child, state)

    def _state_of(self, child: Child, page: Page) -> ChildState:
        if child.deleted:
            return child.state
        if page.archived and not page.running:
            return ChildState.ENDED
        if page.running:
            return ChildState.WORKING
        if not dispatch.has_work(self._store.outbox.undelivered(child.id), self._store.cursors.fold(child.id)):
            return ChildState.IDLE
        return ChildState.WORKING if child.state is ChildState.WORKING else ChildState.QUEUED

    def _plan(self, session: str, messages: list[Message], fold: Fold, page: Page) -> dispatch.Plan:
        others_work = self._store.children.any_busy(session)
        return dispatch.plan(
            messages,
            fold,
            time.time(),
            running=page.running,
            resting=not page.running or session in self.resting,
            batch_seconds=self._settings.config.notice_batch_ms / 1000 if others_work else 0,
        )

    async def _explain(self, messages: list[Message], reason: str) -> None:
        """Leaves the reason for a wait where `status` and the panel find it."""
        if unexplained := [m for m in messages if m.state is State.PENDING and m.reason != reason]:
            async with self._ledger.write(durable=False):
                for message in unexplained:
                    self._store.outbox.explain(message.id, reason)
                self._ledger.announce(Change("log", unexplained[0].recipient))

    async def _keep_time(self, child: Child, fold: Fold) -> float | None:
        budget = child.spec.template.budget
        if not (budget and budget.seconds and fold.turn):
            return None
        deadline = fold.turn.started_at + budget.seconds
        if time.time() < deadline:
            return deadline
        await self._host.stop(child.id, f"{BUDGET_STOP}time budget of {budget.seconds:g} s", fold.turn.number)
        return None
