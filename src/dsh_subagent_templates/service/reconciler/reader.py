"""Reads an open session's log, and records what it means in one transaction."""

from dataclasses import dataclass

from ...core.children.child import Child
from ...core.children.usage import Charge, Spend
from ...core.life import states
from ...core.life.states import SessionState, Trigger
from ...core.life.step import Stop, step
from ...core.log.charges import tokens_of
from ...core.log.events import Receipt, closing_texts
from ...core.log.fold import Fold
from ...core.messages import dispatch
from ...core.messages.message import Signal, State
from ...core.messages.receipts import Receipts
from ...host.client import Host
from ...host.session_protocol import Page
from ...store import Store
from ...store.cursors import Cursor
from .. import commit_points
from ..ledger import Ledger, Transaction
from ..processes import Processes
from ..resources.checkouts import ChildCheckouts
from ..resources.prices import Prices
from ..resources.schema_checks import SchemaChecks
from .facts import Facts

_PRICED = ("assistant/message", "assistant/attempt", "compaction/summary", "web/deepseek-search-llm-request")


@dataclass
class Reader:
    _host: Host
    _store: Store
    _ledger: Ledger
    _processes: Processes
    _prices: Prices
    _schemas: SchemaChecks
    _checkouts: ChildCheckouts

    async def read(self, session: str) -> Page | None:
        """With the session's lock held. None if the session is not open here."""
        store = self._store
        is_new_child = not store.cursors.has(session) and store.children.get(session) is not None
        after = 0 if is_new_child else store.cursors.next_seq(session)
        # Taken before the read, or a call that starts meanwhile would look as if it had ended.
        held = store.outbox.held_keys(session)
        awaited = store.children.awaited(session)
        page = await self._host.read(session, after)
        if page is None:
            return None
        ended_calls = [id_ for id_, key in held.items() if key not in page.calls]
        if page.events and not page.running:
            # A call may have started since, and be over within this page. An idle session can start no later one.
            awaited = store.children.awaited(session)
        abandoned = [child for child in awaited if child.awaited_by not in page.calls]
        if page.next != after or ended_calls or abandoned or self._triggers(session, page):
            await self._record(session, after, page, ended_calls, abandoned)
        return page

    async def _record(
        self, session: str, after: int | None, page: Page, ended_calls: list[str], abandoned: list[Child]
    ) -> None:
        """`ended_calls` are the ids of held messages, and `abandoned` the children, whose foreground call is over."""
        store, child, schemas = self._store, self._store.children.get(session), {}
        kinds = {event["type"] for event in page.events}
        may_report = child is not None and not kinds.isdisjoint(("turn/end", "session/end-seed"))
        if child and "turn/end" in kinds:
            commit_points.reached("result-read", session)
            if (schema := child.spec.template.output_schema) is not None:
                texts = closing_texts(store.cursors.fold(session), page.events)
                schemas = {text: await self._schemas.read(text, schema) for text in texts}
        work = await self._checkouts.for_report(child) if child and may_report else {}
        if page.requests or not kinds.isdisjoint(_PRICED):
            await self._prices.load()
        # A result must be on disk before its notice is: the parent's cursor may pass that notice for good.
        async with self._ledger.write(durable=may_report) as writing:
            if store.cursors.next_seq(session) not in (None, after):
                return  # another process took the session over while we read
            if child := store.children.get(session):
                writing.take_over(child)
            fold = self._first_fold(writing, session, page) if after is None else store.cursors.fold(session)
            receipts = Receipts(store.outbox.undelivered(session), writing.now)
            facts = Facts(store, writing, session, child, fold, receipts, self._prices.cost, schemas, work)
            facts.record(page.events)
            for id_ in ended_calls:
                receipts.apply(Receipt(Signal.CALL_ENDED, id_))
            if any(message.state is State.SEEN for message in receipts.advanced):
                commit_points.reached("receipt-read", session)
            for message in receipts.advanced:
                store.outbox.update(message)
            if page.next != after:
                store.cursors.put(session, Cursor(page.next, fold))
            self._end_calls(writing, abandoned, by_person=facts.stopped_by_person)
            if child and facts.stopped_by_person and facts.halted and not page.archived:
                self._follow_stop_button(writing, session)
            for trigger in self._triggers(session, page):
                writing.apply(session, trigger)
            store.runs.touch(child.top if child else session, writing.now, None if child else self._processes.epoch)
            writing.announce(session)
        if facts.judged:
            commit_points.reached("result-recorded", session)

    def _first_fold(self, writing: Transaction, session: str, page: Page) -> Fold:
        """A session's log is read from its first delegation on. The requests of that turn so far count too."""
        route = str(page.route) if page.route else None
        for usage in page.requests:
            charge = Charge(route or "unknown", tokens_of(usage), writing.now)
            writing.accounts.book(session, charge, self._prices.cost(charge))
            writing.accounts.add(session, Spend(steps=1))
        return Fold(inbox=page.inbox, route=page.route)

    def _end_calls(self, writing: Transaction, abandoned: list[Child], *, by_person: bool) -> None:
        """A person's Stop ends what the session was waiting for in the foreground, and leaves the rest."""
        for awaited in filter(None, (self._store.children.current(child.id) for child in abandoned)):
            self._store.children.stop_awaiting(awaited.id)
            if awaited.awaited_by and by_person:
                writing.stop(awaited.id, Stop())

    def _follow_stop_button(self, writing: Transaction, child: str) -> None:
        """A child that a person stopped stays so, unless a prompt came after the Stop and has yet to be sent."""
        unsent = (message for message in self._store.outbox.undelivered(child) if message.state is State.PENDING)
        if not any(message.begins_task for message in unsent):
            writing.apply(child, Stop(cut=True, by_person=True))

    def _triggers(self, session: str, page: Page) -> list[Trigger]:
        """Those that bring the session's state into line with what the host shows."""
        store = self._store
        fold, life = store.cursors.fold(session), store.lives.get(session)
        seen = states.observed(
            running=page.running,
            stepped=bool(fold.turn and fold.turn.steps),
            archived=page.archived and not life.is_top,  # its children go on, and their results wait
            has_mail=not page.running and dispatch.has_work(store.outbox.undelivered(session), fold, life),
            has_jobs=page.jobs > 0,
        )
        if life.state is SessionState.ENDED and not page.archived:
            return [Trigger.RESTORED, seen]
        return [seen] if step(life, seen)[0] != life else []
