"""The one writer of children's states, and of all that must change with them: messages, slots and accounts."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace

from ...core.children import lifecycle
from ...core.children.accounts import Stop
from ...core.children.child import Child
from ...core.children.lifecycle import ChildState, Trigger
from ...core.children.marks import Mark
from ...core.children.usage import Charge, Spend
from ...core.delivery.messages import REPAIR_SUFFIX, Kind, Message, State
from ...core.delivery.reports import Report
from ..parts import Parts
from .feed import Change


class Ledger:
    """Its methods are for the body of `write`, which announces their changes after the commit."""

    def __init__(self, parts: Parts) -> None:
        self.spent = Spend()
        """All that this process has booked."""
        self._parts = parts
        self._store = parts.store
        self._changes: list[Change] = []
        self._queues: set[str] = set()
        self._resting: set[str] = set()
        self._booked = Spend()

    @asynccontextmanager
    async def write(self, *, durable: bool = True) -> AsyncIterator[None]:
        async with self._store.write(durable=durable):
            changes = self._changes = []
            self._queues, self._resting, self._booked = set(), set(), Spend()
            yield
            while self._resting:
                self._chase_answer(self._resting.pop())
            # Last, so that a slot which a stop frees does not go to a child that the same stop reaches.
            for parent in tuple(self._queues):
                self._fill_slots(parent)
        self.spent += self._booked
        for change in changes:
            self._parts.feed.publish(change)

    def announce(self, change: Change) -> None:
        self._changes.append(change)

    # States

    def apply(self, id_: str, trigger: Trigger) -> Child | None:
        """Move the child as the table says, and do what its new state requires. Returns it if it moved."""
        children = self._store.children
        old = children.get(id_)
        if old is None or (state := lifecycle.after(old.state, trigger)) is old.state:
            return None
        if state is ChildState.QUEUED and not self.is_full(old.parent) and not children.ids_in(old.parent, state, 1):
            state = lifecycle.after(state, Trigger.GOT_SLOT)
        child = replace(old, state=state, holder=self._parts.epoch)
        children.set_state(child)
        self._store.marks.add(id_, Mark("state", self._parts.clock.wall(), state))
        self.announce(Change("state", id_, child, was=old.state))
        self.review_queue(child.parent)
        self.keep_time(child)
        if state not in lifecycle.BUSY:
            self._resting.update((*child.ancestors[1:], id_))
        mail = self._store.outbox.undelivered(id_) if child.ended else []
        if state is ChildState.ENDED:
            self.drop([m for m in mail if m.kind is Kind.PROMPT], "the child was archived, or its session is gone")
        else:
            self.drop(mail, "its recipient was deleted")
        if child.ended and not old.ended:
            self.stop_below(id_, Stop())
        return child

    def review_queue(self, parent: str) -> None:
        self._queues.add(parent)

    def is_full(self, parent: str) -> bool:
        return self._free_slots(parent) <= 0

    def _free_slots(self, parent: str) -> int:
        return self._parts.settings.config.max_active_subagents - self._store.children.count(parent, ChildState.WORKING)

    def _fill_slots(self, parent: str) -> None:
        for id_ in self._store.children.ids_in(parent, ChildState.QUEUED, max(self._free_slots(parent), 0)):
            self.apply(id_, Trigger.GOT_SLOT)

    def _chase_answer(self, id_: str) -> None:
        """A child that ended its turn to wait still owes a structured answer when nothing is left to wake it."""
        store = self._store
        child = store.children.get(id_)
        if (
            not child
            or child.spec.template.output_schema is None
            or child.state not in (ChildState.IDLE, ChildState.JOBS_LEFT)
        ):
            return
        cursor = store.cursors.get(id_)
        if cursor and (request := cursor.fold.put_off_repair) and not store.children.any_below(id_, lifecycle.BUSY):
            cursor.fold.put_off_repair, cursor.fold.repairs = None, cursor.fold.repairs + 1
            store.cursors.put(id_, cursor)
            message, now = f"{id_}/turn-{cursor.fold.last_turn}{REPAIR_SUFFIX}", self._parts.clock.wall()
            self.post(Message(message, Kind.PROMPT, child.parent, id_, child.name, request, now))

    # Stops

    def stop(self, session: str, stop: Stop, below: Stop | None = None) -> list[Child]:
        """Put on record that a session and all its work are to stop.

        `below` is the reason for its descendants. Returns those that it reaches.
        """
        reached = self.stop_below(session, below or Stop())
        if child := self._store.children.get(session):
            if reached or child.state in lifecycle.ACTIVE:
                cut = any(descendant.state in lifecycle.BUSY for descendant in reached)
                self.stop_alone(child, replace(stop, cut=stop.cut or cut))
        else:
            account = self._store.accounts.get(session)
            account.stop = replace(account.stop or stop, done=False)
            self._store.accounts.put(session, account)
            self.announce(Change("due", session))
        return reached

    def stop_below(self, session: str, stop: Stop) -> list[Child]:
        """Stops the active descendants, and the idle ones between, which their results would wake."""
        children = self._store.children
        active = [child for child in children.unfinished_below(session) if child.state in lifecycle.ACTIVE]
        between = {id_ for child in active for id_ in child.ancestors[child.ancestors.index(session) + 1 :]}
        idle = filter(None, map(children.get, sorted(between - {child.id for child in active})))
        reached = [*active, *(child for child in idle if not child.ended)]
        expecting = {id_ for child in active if child.state in lifecycle.BUSY for id_ in child.ancestors}
        for child in reached:
            self.stop_alone(child, replace(stop, cut=child.id in expecting))
        return reached

    def stop_alone(self, child: Child, stop: Stop) -> None:
        if self.apply(child.id, Trigger.STOP):
            account = self._store.accounts.get(child.id)
            cut = stop.cut or child.state in (ChildState.QUEUED, ChildState.AWAITING_JOBS)
            account.stop = replace(stop, found=child.state, cut=cut)
            self._store.accounts.put(child.id, account)

    # Messages

    def post(self, message: Message) -> None:
        """Record a message. Its id absorbs repeats."""
        store = self._store
        if store.outbox.has(message.id):
            return None
        if isinstance(report := message.body, Report):
            store.answers.put(message.sender, report)
            store.marks.add(message.sender, Mark("reported", message.changed_at, report.outcome))
            if report.outcome == "interrupted":
                return self.announce(Change("log", message.sender))
            message = replace(message, body=store.long_texts.shorten(report))
        sender = store.children.get(message.sender) if message.kind in (Kind.RESULT, Kind.STALL) else None
        if sender and sender.awaited_by:
            message = replace(message, state=State.HELD, call_key=sender.awaited_by)
            store.children.stop_awaiting(sender.id)
        recipient = store.children.get(message.recipient)
        if recipient and recipient.deleted:
            message = replace(message, state=State.DROPPED, reason="its recipient was deleted")
        store.outbox.add(message)
        self.announce(Change("message", message.recipient, message=message))
        if recipient and message.begins_task:
            self.renew(recipient.id, message.id, Trigger.PROMPTED)
        elif recipient:
            self.apply(recipient.id, Trigger.WOKEN)
        return None

    def settle(self, messages: Iterable[Message], state: State, reason: str | None = None) -> None:
        now = self._parts.clock.wall()
        for message in messages:
            self._store.outbox.update(replace(message, state=state, reason=reason, changed_at=now))
            self.announce(Change("log", message.recipient))

    def drop(self, messages: Iterable[Message], reason: str) -> None:
        self.settle(messages, State.DROPPED, reason)

    # Accounts

    def renew(self, session: str, message: str, trigger: Trigger) -> None:
        """Begin a task: its budget is whole again, and a stop is lifted."""
        account = self._store.accounts.get(session)
        if account.renewed_by != message:
            account.renew(message)
            self._store.accounts.put(session, account)
        if not self.apply(session, trigger) and (child := self._store.children.get(session)):
            self.keep_time(child)

    def book(self, session: str, charge: Charge, cost: float | None, key: str | None = None) -> None:
        """A request that is not in the session's own log."""
        self._store.accounts.add_charge(session, charge, cost, key)
        self.add_own(session, Spend.of(charge.tokens, cost))

    def add_own(self, session: str, spend: Spend) -> None:
        account = self._store.accounts.get(session)
        account.own += spend
        self._store.accounts.put(session, account)
        self.pass_up(session, spend)

    def pass_up(self, session: str, spend: Spend) -> None:
        """Add what a session has spent to the account of everyone above it."""
        accounts, child = self._store.accounts, self._store.children.get(session)
        self._booked += spend
        self.announce(Change("log", session))
        for ancestor in child.ancestors if child else ():
            account = accounts.get(ancestor)
            account.below += spend
            accounts.put(ancestor, account)

    def keep_time(self, child: Child) -> None:
        """The stopwatch of a time budget runs while that child, or anything below it, is at work."""
        parts, children = self._parts, self._store.children
        at_work = (ChildState.WORKING, ChildState.AWAITING_JOBS)
        for timed in filter(None, (child, *map(children.get, child.ancestors[1:]))):
            if (budget := timed.spec.template.budget) and budget.seconds:
                running = timed.state in at_work or children.any_below(timed.id, at_work)
                account = self._store.accounts.get(timed.id)
                if running and (account.watch.since is None or account.watch.epoch != parts.epoch):
                    self.announce(Change("due", timed.id))
                account.watch = account.watch.set(running, parts.clock.steady(), parts.epoch)
                self._store.accounts.put(timed.id, account)
