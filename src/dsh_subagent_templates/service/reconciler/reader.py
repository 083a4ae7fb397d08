"""Reads an open session's log, and records what it means in one transaction."""

from dataclasses import dataclass, replace

from ...core.children import lifecycle
from ...core.children.accounts import Stop
from ...core.children.child import Child
from ...core.children.lifecycle import ChildState, Trigger
from ...core.config.schemas import Verdict
from ...core.delivery import dispatch
from ...core.delivery.fold import Fold
from ...core.delivery.messages import State
from ...core.delivery.reconcile import Findings, Reconciliation, closing_texts
from ...host.session_protocol import Page
from ...store.cursors import Cursor
from .. import commit_points
from ..parts import Parts
from ..schema_checks import SchemaChecks
from .feed import Change
from .isolating import Isolating, with_fields
from .ledger import Ledger

_PRICED = ("assistant/message", "assistant/attempt", "compaction/summary")


@dataclass(frozen=True)
class _Reading:
    session: str
    after: int | None
    page: Page
    ended_calls: list[str]
    """The ids of held messages whose call is over."""
    abandoned: list[Child]
    """Children whose foreground call is."""


@dataclass
class Reader:
    _parts: Parts
    _ledger: Ledger
    _schemas: SchemaChecks
    _isolating: Isolating

    async def read(self, session: str) -> Page | None:
        """With the session's lock held. None if it is not open here."""
        store = self._parts.store
        is_new_child = not store.cursors.has(session) and store.children.get(session) is not None
        after = 0 if is_new_child else store.cursors.next_seq(session)
        # Taken before the read, or a call that starts meanwhile would look as if it had ended.
        held = store.outbox.held_keys(session)
        awaited = store.children.awaited(session)
        page = await self._parts.host.read(session, after)
        if page is None:
            return None
        ended_calls = [id_ for id_, key in held.items() if key not in page.calls]
        if page.events and not page.running:
            # A call may have started since, and be over within this page. An idle session can start no later one.
            awaited = store.children.awaited(session)
        abandoned = [child for child in awaited if child.awaited_by not in page.calls]
        child = store.children.get(session)
        if page.next != after or ended_calls or abandoned or (child and self._triggers_for(child, page)):
            await self._record(_Reading(session, after, page, ended_calls, abandoned))
        return page

    async def _record(self, reading: _Reading) -> None:
        store, session, page = self._parts.store, reading.session, reading.page
        child, answers = store.children.get(session), {}
        kinds = {event["type"] for event in page.events}
        may_report = child is not None and not kinds.isdisjoint(("turn/end", "session/end-seed"))
        if child and "turn/end" in kinds:
            commit_points.reached("result-read", session)
            if (schema := child.spec.template.output_schema) is not None:
                texts = closing_texts(store.cursors.fold(session), page.events)
                answers = {text: await self._schemas.read(text, schema) for text in texts}
        changes = await self._isolating.for_report(child) if child and may_report else {}
        if not kinds.isdisjoint(_PRICED):
            await self._parts.prices.load()
        # A result must be on disk before its notice is: the parent's cursor may pass that notice for good.
        async with self._ledger.write(durable=may_report):
            if store.cursors.next_seq(session) not in (None, reading.after):
                return  # another process took the session over while we read
            found = self._fold(reading, answers, changes)
            self._follow_person(reading, found)
            if child := store.children.get(session):
                for trigger in self._triggers_for(child, page):
                    self._ledger.apply(session, trigger)
                if child.holder != self._parts.epoch:
                    store.children.set_holder(session, self._parts.epoch)
                self._ledger.keep_time(store.children.get(session) or child)
            top, holder = (child.top, None) if child else (session, self._parts.epoch)
            store.runs.touch(top, self._parts.clock.wall(), holder)
            self._ledger.announce(Change("log", session))
        if found.written:
            commit_points.reached("result-recorded", session)

    def _fold(self, reading: _Reading, answers: dict[str, Verdict], changes: dict[str, object]) -> Findings:
        parts, ledger, session, page = self._parts, self._ledger, reading.session, reading.page
        store = parts.store
        fold = Fold(inbox=page.inbox, route=page.route) if reading.after is None else store.cursors.fold(session)
        account = store.accounts.get(session)
        before = account.model_copy()
        child, now = store.children.get(session), parts.clock.wall()
        waits = bool(answers) and store.children.any_below(session, lifecycle.BUSY)
        found = Reconciliation(fold, account, child, answers, parts.prices.cost, now, waits).run(
            page.events, store.outbox.undelivered(session), reading.ended_calls
        )
        if any(message.state is State.SEEN for message in found.advanced):
            commit_points.reached("receipt-read", session)
        if found.halted and account.stop:
            account.stop = replace(account.stop, cut=True)
        if page.next != reading.after:
            store.cursors.put(session, Cursor(page.next, fold))
        if account != before:
            store.accounts.put(session, account)
        if account.own != before.own:
            ledger.pass_up(session, account.own - before.own)
        for charge, cost in found.charges:
            store.accounts.add_charge(session, charge, cost)
        for mark in found.marks:
            store.marks.add(session, mark)
        for message in found.advanced:
            store.outbox.update(message)
        if found.addressed:
            ledger.apply(session, Trigger.ADDRESSED)
        for message in found.written:
            ledger.post(with_fields(message, changes))
        return found

    def _follow_person(self, reading: _Reading, found: Findings) -> None:
        """A person's Stop ends what the session was waiting for in the foreground, and leaves the rest."""
        store, ledger = self._parts.store, self._ledger
        for awaited in reading.abandoned:
            still_awaited = (now := store.children.get(awaited.id)) and now.awaited_by
            store.children.stop_awaiting(awaited.id)
            if still_awaited and found.stopped_by_person:
                ledger.stop(awaited.id, Stop())
        child = store.children.get(reading.session)
        if child and found.stopped_by_person and found.halted and not reading.page.archived:
            # A prompt that has yet to be sent came after the Stop.
            unsent = (m for m in store.outbox.undelivered(child.id) if m.state is State.PENDING)
            if not any(message.begins_task for message in unsent):
                ledger.stop_alone(child, Stop(cut=True, by_person=True))

    def _triggers_for(self, child: Child, page: Page) -> list[Trigger]:
        """Those that bring the child's state into line with its session."""
        store = self._parts.store
        fold = store.cursors.fold(child.id)
        seen = lifecycle.observed(
            running=page.running,
            stepped=bool(fold.turn and fold.turn.steps),
            archived=page.archived,
            has_mail=not page.running and dispatch.has_work(store.outbox.undelivered(child.id), fold),
            has_jobs=page.jobs > 0,
        )
        if child.state is ChildState.ENDED and not page.archived:
            return [restored(store.accounts.get(child.id).stop), seen]
        return [seen] if lifecycle.after(child.state, seen) is not child.state else []


def restored(stop: Stop | None) -> Trigger:
    """Taking a child out of the archive is not speaking to it, so one that was stopped stays so."""
    return Trigger.HALTED if stop else Trigger.RESTORED
