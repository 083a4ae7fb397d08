"""Books usage and working time, within a transaction."""

from dataclasses import dataclass, field

from ...core.children.child import Child
from ...core.children.usage import Charge, Spend
from ...core.life.accounts import Account, SteadyClock, Stopwatch, Tally
from ...core.life.states import SessionState
from ...core.life.timeline import Mark
from ...store import Store
from .feed import Update

_AT_WORK = (SessionState.WORKING, SessionState.AWAITING_JOBS)


@dataclass
class Accounts:
    _store: Store
    _updates: list[Update]
    _now: float
    _clock: SteadyClock
    _epoch: str | None
    booked: Spend = field(default_factory=Spend)

    def tally(self, session: str) -> Tally:
        return self._store.accounts.get(session).tally(self._clock)

    def book(self, session: str, charge: Charge, cost: float | None, key: str | None = None) -> None:
        """One model request. `cost` is None if it is unknown. Only a request of DSH's own subagents has a `key`."""
        self._store.accounts.add_charge(session, charge, cost, key)
        spend = Spend.of(charge.tokens, cost, estimated=charge.purpose == "estimate")
        self.add(session, spend, by_workflow=key is not None)

    def add(self, session: str, spend: Spend, *, by_workflow: bool = False) -> None:
        """To the session's account, and to that of everyone above it."""
        accounts, child = self._store.accounts, self._store.children.get(session)
        account = accounts.get(session)
        account.own += spend
        if by_workflow:
            account.workflows += spend
        accounts.put(session, account)
        self.booked += spend
        self._updates.append(Update("log", session))
        for ancestor in child.ancestors if child else ():
            account = accounts.get(ancestor)
            account.below += spend
            accounts.put(ancestor, account)
        if child and child.deleted:
            self._add_to_later_attempts(child, spend)

    def _add_to_later_attempts(self, child: Child, spend: Spend) -> None:
        """A request in or below a failed attempt may be booked after the next attempt has begun."""
        accounts, children = self._store.accounts, self._store.children
        for attempt in (child, *map(children.get, child.ancestors[1:])):
            while attempt and (later := attempt.handed_to):
                account = accounts.get(later)
                account.failed_attempts += spend
                accounts.put(later, account)
                self._updates.append(Update("log", later))
                attempt = children.get(later)

    def carry_over(self, failed: str, successor: str) -> None:
        """The next attempt's sums begin with all that the task has used so far."""
        used = self.tally(failed)
        account = Account(watch=Stopwatch(used.seconds), failed_attempts=used.total, earlier_seconds=used.seconds)
        self._store.accounts.put(successor, account)

    def keep_time(self, child: Child) -> None:
        """A stopwatch runs while its child, or anything below that, is at work."""
        children, accounts = self._store.children, self._store.accounts
        for timed in filter(None, (child, *map(children.get, child.ancestors[1:]))):
            account, has_work_below = accounts.get(timed.id), children.any_below(timed.id, _AT_WORK)
            epoch = self._epoch if has_work_below or timed.state in _AT_WORK else None
            if (epoch, has_work_below) == (account.watch.epoch, account.has_work_below):
                continue
            if has_work_below != account.has_work_below:
                self._store.marks.add(timed.id, Mark("below", self._now, "works" if has_work_below else "rests"))
            if epoch and (budget := timed.spec.template.budget) and budget.seconds:
                self._updates.append(Update("due", timed.id))
            account.watch, account.has_work_below = account.watch.set(epoch, self._clock), has_work_below
            accounts.put(timed.id, account)
