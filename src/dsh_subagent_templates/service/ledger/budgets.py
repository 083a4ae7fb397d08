"""Every budget that bounds a session: its own, those of the children above it, the tree's and the program's."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...core.config.models import Budget
from ...core.life.accounts import Tally
from ...core.life.budget import Bound
from ...core.life.causes import Cause
from ...core.life.step import Stop
from ...store import Store
from ..processes import Processes
from ..resources.settings import Settings
from . import Ledger


@dataclass
class Budgets:
    _store: Store
    _ledger: Ledger
    _settings: Settings
    _processes: Processes
    _cap: Budget | None = None
    _began_at: float | None = None
    _tops: set[str] = field(default_factory=set)

    def set_cap(self, cap: Budget | None) -> None:
        """For a program that started this DSH: the bound on all that it does."""
        self._cap = cap

    def add_top(self, session: str) -> None:
        self._tops.add(session)
        self._began_at = self._began_at or self._processes.clock.steady()

    def remove_top(self, session: str) -> None:
        self._tops.discard(session)

    def over(self, session: str, *, for_children: bool = False) -> list[Bound]:
        """The budgets that a request of this session, or of any child of it, counts against. The widest is first."""
        child = self._store.children.get(session)
        line = (*child.ancestors, session) if child else (session,)
        return list(self._bounds(line, tree=for_children or child is not None))

    async def enforce(self, session: str) -> Cause | None:
        """If a budget forbids this session's next request, stop all that it covers."""
        if not any(bound.spent for bound in self.over(session)):
            return None
        async with self._ledger.write() as writing:
            if not (bound := next((bound for bound in self.over(session) if bound.spent), None)):
                return None  # a message renewed it meanwhile
            shared = Stop("budget", bound.shared, pauses=bound.kind != "task")
            if bound.kind == "task":
                writing.stop(bound.holder, Stop("budget", bound.spent), shared)
            elif bound.kind == "tree":
                writing.stop_below(bound.holder, shared)
            else:
                for top in sorted(self._tops | {bound.holder}):
                    writing.stop(top, shared, shared)
        return shared.cause

    def seconds_left(self, session: str) -> float | None:
        """Of the time budget that this session keeps, while its stopwatch runs."""
        if session in self._tops and self._cap and self._cap.seconds:
            return None if self._store.lives.get(session).stop else self._cap.seconds - self._elapsed()
        child = self._store.children.get(session)
        if child and not child.ended and (budget := child.spec.template.budget) and budget.seconds:
            runs_here = self._store.accounts.get(session).watch.epoch == self._processes.epoch
            return budget.seconds - self._in_task(session).seconds if runs_here else None
        return None

    def _elapsed(self) -> float:
        return 0 if self._began_at is None else self._processes.clock.steady() - self._began_at

    def _in_task(self, session: str) -> Tally:
        return self._store.accounts.get(session).tally(self._processes.steady) - self._store.tasks.latest(session).given

    def _bounds(self, line: tuple[str, ...], *, tree: bool) -> Iterator[Bound]:
        top = line[0]
        if self._cap:
            yield Bound("program", top, self._cap, self._ledger.spent, self._elapsed())
        if tree and (limit := self._settings.config.tree_budget):
            yield Bound("tree", top, limit, self._in_task(top).below)
        for child in filter(None, map(self._store.children.get, line[1:])):
            # Nobody could renew the budget of a child that has ended, and a person may still use those below it.
            if (budget := child.spec.template.budget) and not child.ended:
                used = self._in_task(child.id)
                yield Bound("task", child.id, budget, used.total, used.seconds, child.name)
