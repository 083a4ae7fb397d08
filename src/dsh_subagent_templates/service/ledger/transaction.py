"""One write: it steps sessions' lives, and does in the same transaction all that must change with them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache

from ...core import wording
from ...core.children.child import Child
from ...core.life import states
from ...core.life.acceptance import Final
from ...core.life.accounts import Tally
from ...core.life.budget import Bound
from ...core.life.reports import Report
from ...core.life.states import SessionState, Trigger
from ...core.life.step import Effect, Event, Halted, Stop, step
from ...core.life.timeline import Mark
from ...core.messages.dispatch import is_heard
from ...core.messages.message import REPAIR_SUFFIX, Kind, Message, Reason, State
from ...store import Store
from ...store.attempts import read_attempts
from ..processes import Processes
from .accounts import Accounts
from .feed import Update
from .handover import Handover
from .tasks import Tasks

WorkFields = Mapping[str, object]
"""The fields of a `Report` about a child's files, which have to be read before the transaction."""


class Transaction:
    def __init__(
        self, store: Store, processes: Processes, slots: Callable[[], int], bounds: Callable[[str], list[Bound]]
    ) -> None:
        self.now = processes.beat()
        self.updates: list[Update] = []
        self._clock = cache(processes.steady)
        self.accounts = Accounts(store, self.updates, self.now, self._clock, processes.epoch)
        self.tasks = Tasks(store, self.accounts, self.now)
        self._store, self._processes, self._slots, self._bounds = store, processes, slots, bounds
        self._queues: set[str] = set()
        self._resting: set[str] = set()
        self._failures: dict[str, tuple[Child, str, Report]] = {}
        """The reports that may lead to another attempt, which is decided when all else is on record."""

    def announce(self, session: str) -> None:
        """Tell listeners that something of the session has changed."""
        self.updates.append(Update("log", session))

    def finish(self) -> None:
        while self._failures:
            child, id_, report = self._failures.pop(next(iter(self._failures)))
            if not Handover(self._store, self).carry_out(child.id):
                self._send_report(child, id_, report)
        while self._resting:
            self._ask_for_answer(self._resting.pop())
        # Last, so that a slot which a stop frees does not go to a child that the same stop reaches.
        for parent in tuple(self._queues):
            for id_ in self._store.children.ids_in(parent, SessionState.QUEUED, max(self._free_slots(parent), 0)):
                self.apply(id_, Trigger.GOT_SLOT)

    # Lives

    def apply(self, session: str, event: Event, work: WorkFields | None = None) -> None:
        """Step the session's life, and carry out the effects. With no `work`, a stop is not reported to the parent."""
        children, before = self._store.children, self._store.lives.get(session)
        life, effects = step(before, event)
        if life == before:
            return
        old = children.get(session) if life.state is not before.state else None
        if old and life.state is SessionState.QUEUED:
            if self.is_full(old.parent) or children.ids_in(old.parent, SessionState.QUEUED, 1):
                children.enqueue(old)
            else:
                life, _ = step(life, Trigger.GOT_SLOT)
        self._store.lives.put(session, life)
        if old is None:
            if (life.stop, life.muted, life.state is SessionState.STOPPING) != (
                before.stop,
                before.muted,
                before.state is SessionState.STOPPING,
            ):
                self.updates.append(Update("due", session))
            return
        self._take(old)
        child = replace(old, state=life.state, holder=self._processes.epoch)
        self._store.marks.add(session, Mark("state", self.now, life.state))
        self.updates.append(Update("state", session, child, was=old.state))
        self.review_queue(child.parent)
        self.accounts.keep_time(child)
        if life.state not in states.BUSY:
            self._resting.update((*child.ancestors[1:], session))
        for effect in effects:
            self._carry_out(effect, child, life.stop or Stop(), f"{session}/stop-{life.stops}", work)

    def take_over(self, child: Child) -> None:
        """This process has the child's session open now."""
        if child.holder != self._processes.epoch:
            self._take(child)
            self.accounts.keep_time(child)

    def _take(self, child: Child) -> None:
        if child.holder == self._processes.epoch:
            return
        self._store.children.set_holder(child.id, self._processes.epoch)
        if child.state in states.ACTIVE and (died_at := self._processes.died_at(child.holder)) is not None:
            died_at = died_at or self._store.cursors.fold(child.id).active_at or self.now
            for id_ in (*child.ancestors[1:], child.id):
                self._store.marks.add(id_, Mark("paused", died_at, "down"))
                self._store.marks.add(id_, Mark("resumed", self.now))

    def _carry_out(self, effect: Effect, child: Child, stop: Stop, report_id: str, work: WorkFields | None) -> None:
        outbox = self._store.outbox
        prompts = [message for message in outbox.undelivered(child.id) if message.kind is Kind.PROMPT]
        match effect:
            case Effect.REPORT_STOP:
                for message in prompts:
                    self.tasks.begin(child.id, message.id)  # what an earlier task said and spent is no part of this one
                fold, final = self._store.cursors.fold(child.id), Final(stop.outcome, "", stop.cause)
                self.report(child, report_id, self.tasks.report(child, fold, final, paused=stop.pauses), work)
            case Effect.FAIL_PROMPTS:
                for message in prompts:
                    self.tasks.begin(child.id, message.id)
                self.drop(
                    [message for message in prompts if message.state is State.PENDING], Reason("failed", stop.cause)
                )
            case Effect.WITHDRAW_REPORT:
                outbox.withdraw(report_id)
            case Effect.DROP_PROMPTS:
                self.drop(prompts, Reason("ended"))
            case Effect.DROP_MAIL:
                self.drop(outbox.undelivered(child.id), Reason("deleted"))
            case Effect.STOP_BELOW:
                self.stop_below(child.id, Stop())

    def spoken_to(self, session: str, *, by_person: bool) -> None:
        """Work that a person gives is wanted, so it also undoes Stop all for the sessions above."""
        self.apply(session, Trigger.ADDRESSED if by_person else Trigger.PROMPTED)
        if by_person and (child := self._store.children.get(session)):
            self.unmute(child.ancestors)

    def unmute(self, sessions: Iterable[str]) -> None:
        for session in sessions:
            if self._store.lives.get(session).muted:
                self.apply(session, Trigger.UNMUTED)
                if self._store.outbox.count_undelivered(session):
                    self.apply(session, Trigger.WOKEN)

    # Stops

    def stop(self, session: str, stop: Stop, below: Stop | None = None) -> list[Child]:
        """Put on record that a session and all its work are to stop.

        `below` is the stop for its descendants. Returns those that it reaches.
        """
        reached, life = self.stop_below(session, below or Stop()), self._store.lives.get(session)
        if reached or life.is_top or life.state in states.ACTIVE:
            self.apply(session, replace(stop, cut=stop.cut or any(child.state in states.BUSY for child in reached)))
        return reached

    def stop_below(self, session: str, stop: Stop) -> list[Child]:
        """Stops the active descendants, and the idle ones between, which their results would wake."""
        children = self._store.children
        active = [child for child in children.unfinished_below(session) if child.state in states.ACTIVE]
        between = {id_ for child in active for id_ in child.ancestors[child.ancestors.index(session) + 1 :]}
        idle = filter(None, map(children.get, sorted(between - {child.id for child in active})))
        reached = [*active, *(child for child in idle if not child.ended)]
        expecting = {id_ for child in active if child.state in states.BUSY for id_ in child.ancestors}
        for child in reached:
            self.apply(child.id, replace(stop, cut=child.id in expecting))
        return reached

    def keep_stopped(self, session: str, *, itself: bool) -> None:
        """Somebody wants the session's children, or the session too, stopped. A pause then becomes a stop."""
        halting = (SessionState.STOPPING, SessionState.PAUSED)
        for id_ in [
            *(id_ for state in halting for id_ in self._store.children.ids_in(session, state)),
            *[session] * itself,
        ]:
            self.apply(id_, Trigger.KEPT_STOPPED)

    def finish_stop(self, session: str, work: WorkFields | None) -> None:
        """Nothing of the session runs any more."""
        store = self._store
        has_work = bool(store.tasks.current(session).put_off or store.outbox.count_undelivered(session))
        turn = store.cursors.fold(session).turn
        self.apply(session, Halted(has_work, turn.number if turn else None), work)

    # Slots and budgets

    def review_queue(self, parent: str) -> None:
        self._queues.add(parent)

    def is_full(self, parent: str) -> bool:
        return self._free_slots(parent) <= 0

    def _free_slots(self, parent: str) -> int:
        return self._slots() - self._store.children.count(parent, SessionState.WORKING)

    def spent_bound(self, child: str) -> Bound | None:
        """A budget that covers the child, is not its own, and is spent once this transaction is counted."""
        booked = self.accounts.booked
        bounds = (replace(it, spend=it.spend + booked) if it.kind == "program" else it for it in self._bounds(child))
        return next((bound for bound in bounds if bound.spent and bound.holder != child), None)

    # Messages

    def report(self, child: Child, id_: str, report: Report, work: WorkFields | None) -> None:
        """Keep the report with its task, and send it to the parent unless the work was only interrupted."""
        if self._store.outbox.has(id_):
            return
        report, handover = report.with_work(work), Handover(self._store, self)
        if child.spec.earlier_attempts and self._store.tasks.current(child.id).counted_from == Tally():
            report = report.model_copy(update={"attempts": read_attempts(self._store, child, report, self._clock)})
        self._store.tasks.put_report(child.id, report, self.now)
        self._store.marks.add(child.id, Mark("reported", self.now, report.outcome))
        if work is not None and handover.is_due(child, report):
            self._failures[child.id] = child, id_, report
            return
        if overtaken := self._failures.pop(child.id, None):
            self._send_report(*overtaken)
        if report.outcome == "completed":
            handover.rule_out(child)
        if report.outcome == "interrupted" or work is None:
            self.announce(child.id)
        else:
            self._send_report(child, id_, report)

    def _send_report(self, child: Child, id_: str, report: Report) -> None:
        self.send_up(child, id_, Kind.RESULT, self._store.long_texts.shorten(report))

    def send_up(self, child: Child, id_: str, kind: Kind, body: str | Report) -> None:
        self._post(Message(id_, kind, child.id, child.parent, child.name, body, self.now))

    def send_down(self, child: Child, id_: str, text: str) -> None:
        self._post(Message(id_, Kind.PROMPT, child.parent, child.id, child.name, text, self.now))

    def _post(self, message: Message) -> None:
        """Record a message. Its id absorbs repeats."""
        store = self._store
        if store.outbox.has(message.id):
            return
        sender = store.children.get(message.sender) if message.kind in (Kind.RESULT, Kind.STALL) else None
        if sender and sender.awaited_by:
            message = replace(message, state=State.HELD, call_key=sender.awaited_by)
            store.children.stop_awaiting(sender.id)
        recipient = store.lives.get(message.recipient)
        if recipient.state in states.DELETED:
            message = replace(message, state=State.DROPPED, reason=Reason("deleted"))
        store.outbox.add(message)
        self.updates.append(Update("message", message.recipient, message=message))
        if message.begins_task:
            self.tasks.give(message.recipient, message.id, str(message.body))
            self.spoken_to(message.recipient, by_person=False)
        elif is_heard(message, recipient):
            self.apply(message.recipient, Trigger.WOKEN)

    def settle(self, messages: Iterable[Message], state: State, reason: Reason | None = None) -> None:
        for message in messages:
            self._store.outbox.update(replace(message, state=state, reason=reason, changed_at=self.now))
            self.announce(message.recipient)

    def drop(self, messages: Iterable[Message], reason: Reason) -> None:
        self.settle(messages, State.DROPPED, reason)

    def _ask_for_answer(self, id_: str) -> None:
        """A child that put its answer off still owes it when nothing is left to wake the child."""
        store = self._store
        child = store.children.get(id_)
        if not child or child.state not in (SessionState.IDLE, SessionState.JOBS_LEFT):
            return
        if child.spec.template.output_schema is None and not child.spec.template.verify:
            return
        task = store.tasks.current(id_)
        if (cause := task.put_off) and not store.children.any_below(id_, states.BUSY):
            task.put_off = None
            task.count_repair(cause)
            store.tasks.put(id_, task)
            turn = store.cursors.fold(id_).last_turn
            self.send_down(child, f"{id_}/turn-{turn}{REPAIR_SUFFIX}", wording.repair_request(cause))
