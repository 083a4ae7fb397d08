"""Every budget that bounds a session: its own, those of the children above it, the tree's and the program's."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce

from ...core.children.usage import Spend
from ...core.config.ceilings import lowest
from ...core.config.models import Budget, TreeBudget
from ...core.life.accounts import Tally
from ...core.life.budget import Bound
from ...core.life.causes import Cause
from ...core.life.step import Stop
from ...core.limits import DEFAULT_STEPS
from ...store import Store
from ..processes import Processes
from ..resources.settings import Settings
from . import Ledger

_NEAR_STEPS = 50
_STEPS_TO_SUM_UP = 5
"""A smaller budget has no step to spare for a summary."""


@dataclass
class Budgets:
    _store: Store
    _ledger: Ledger
    _settings: Settings
    _processes: Processes
    _cap: Budget | None = None
    _began_at: float | None = None
    _tops: set[str] = field(default_factory=set)
    _for_workflows: dict[str, TreeBudget] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._ledger.bounds = self.over

    def set_cap(self, cap: Budget | None) -> None:
        """For a program that started this DSH: the bound on all that it does."""
        self._cap = cap

    def set_for_workflows(self, top: str, limit: TreeBudget | None) -> None:
        """The project's `treeBudget`, for DSH's own subagents of that session. A child has it in its spec."""
        if limit:
            self._for_workflows[top] = limit
        else:
            self._for_workflows.pop(top, None)

    def add_top(self, session: str) -> None:
        self._tops.add(session)
        self._began_at = self._began_at or self._processes.clock.steady()

    def remove_top(self, session: str) -> None:
        self._tops.discard(session)

    def over(self, session: str, *, for_children: bool = False) -> list[Bound]:
        """The budgets that somebody set, and that a request of this session or of its children counts against."""
        child = self._store.children.get(session)
        line = (*child.ancestors, session) if child else (session,)
        return list(self._bounds(line, tree=for_children or child is not None))

    def is_near_default(self, session: str) -> bool:
        """Whether the default limit of steps, of the session or of a child above it, is about to be reached."""
        return any(bound.steps_left <= _NEAR_STEPS for bound in self._defaults(session))

    def is_at_last_step(self, session: str) -> bool:
        own = self.own_steps(session)
        return bool(own and own.steps_left == 1 and own.spend.steps + 1 >= _STEPS_TO_SUM_UP)

    def own_steps(self, session: str) -> Bound | None:
        """The child's own budget of steps."""
        bounds = (bound for bound in (*self.over(session), *self._defaults(session)) if bound.kind == "task")
        return next((bound for bound in bounds if bound.holder == session and bound.steps_left < math.inf), None)

    async def enforce(self, session: str, *, again: bool = False, for_children: bool = False) -> Cause | None:
        """If a budget forbids this session's next request, stop all that it covers, and give this session's cause.

        A request that is made `again` has been counted as a step already.
        """

        def spent_bound() -> Bound | None:
            bounds = (*self.over(session, for_children=for_children), *self._defaults(session))
            return next((it for it in bounds if replace(it, spend=it.spend - Spend(steps=again)).spent), None)

        if not spent_bound():
            return None
        async with self._ledger.write() as writing:
            if not (bound := spent_bound()):
                return None  # a message renewed it meanwhile
            shared = Stop("budget", bound.shared, pauses=bound.kind != "task")
            if bound.kind == "task":
                writing.stop(bound.holder, Stop("budget", bound.spent), shared)
            elif bound.kind == "tree":
                writing.stop_below(bound.holder, shared)
            else:
                for top in sorted(self._tops | {bound.holder}):
                    writing.stop(top, shared, shared)
        return bound.spent if bound.kind == "task" and bound.holder == session else shared.cause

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

    def _defaults(self, session: str) -> Iterator[Bound]:
        """The limit of steps for each child in the session's line whose own budget has none, or for a run's agent."""
        children, defaults = self._store.children, self._settings.config.default_budget
        if defaults and defaults.steps == 0:
            return
        limit = Budget(steps=(defaults.steps if defaults else None) or DEFAULT_STEPS)
        if not (child := children.get(session)):
            run = self._store.runs.get(session) if session in self._tops else None
            if run and run.kind == "run" and not (self._cap and self._cap.steps):
                # Only its own steps count, since each of its many children may rightly take as many.
                used = self._in_task(session)
                yield Bound("task", session, limit, used.own - used.workflows)
            return
        for one in filter(None, (*map(children.get, child.ancestors[1:]), child)):
            if not (one.ended or (one.spec.template.budget and one.spec.template.budget.steps)):
                yield Bound("task", one.id, limit, self._in_task(one.id).this_attempt, name=one.name)

    def _bounds(self, line: tuple[str, ...], *, tree: bool) -> Iterator[Bound]:
        top = line[0]
        if self._cap:
            yield Bound("program", top, self._cap, self._ledger.spent, self._elapsed())
        children = list(filter(None, map(self._store.children.get, line[1:])))
        of_project = [child.spec.tree_budget for child in children] or [self._for_workflows.get(top)]
        if tree and (limit := reduce(lowest, of_project, self._settings.config.tree_budget)):
            yield Bound("tree", top, limit, (used := self._in_task(top)).below + used.workflows)
        for child in children:
            # Nobody could renew the budget of a child that has ended, and a person may still use those below it.
            if (budget := child.spec.template.budget) and not child.ended:
                used = self._in_task(child.id)
                yield Bound("task", child.id, budget, used.this_attempt, used.seconds, child.name)
