"""Every budget that bounds a session: its own, those of the children above it, the tree's and the program's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ...core.children import accounts
from ...core.children.accounts import Stop
from ...core.children.usage import Spend
from ...core.config.models import Budget, TreeBudget
from ...core.delivery.wording import quote
from ..parts import Parts
from .ledger import Ledger


@dataclass(frozen=True)
class Bound:
    """One budget, and how much of it is used."""

    kind: Literal["program", "tree", "task"]
    holder: str
    budget: TreeBudget
    spend: Spend
    seconds: float = 0
    name: str = ""

    @property
    def spent(self) -> str | None:
        return accounts.spent(self.budget, self.spend, self.seconds)

    @property
    def shared_cause(self) -> str:
        whose = {"program": "the whole run", "tree": "the whole tree (`treeBudget`)", "task": quote(self.name)}
        return f"the {self.spent} of {whose[self.kind]}"


class Budgets:
    def __init__(self, parts: Parts, ledger: Ledger) -> None:
        self._parts = parts
        self._ledger = ledger
        self._cap: Budget | None = None
        self._began_at: float | None = None
        self._tops: set[str] = set()

    def set_cap(self, cap: Budget | None) -> None:
        """For a program that started this DSH: the bound on all that it does."""
        self._cap = cap

    def add_top(self, session: str) -> None:
        self._tops.add(session)
        self._began_at = self._began_at or self._parts.clock.steady()

    def remove_top(self, session: str) -> None:
        self._tops.discard(session)

    def over(self, session: str) -> list[Bound]:
        """Those that a request of this session counts against, the widest first."""
        child = self._parts.store.children.get(session)
        return list(self._bounds((*child.ancestors, session) if child else (session,), tree=child is not None))

    def over_children(self, parent: str) -> list[Bound]:
        """Those that any child of this parent would come under."""
        child = self._parts.store.children.get(parent)
        return list(self._bounds((*child.ancestors, parent) if child else (parent,), tree=True))

    async def enforce(self, session: str) -> str | None:
        """If a budget forbids this session's next request, stop all that it covers. Returns the cause."""
        if not any(bound.spent for bound in self.over(session)):
            return None
        ledger = self._ledger
        async with ledger.write():
            if not (bound := next((bound for bound in self.over(session) if bound.spent), None)):
                return None  # a message renewed it meanwhile
            shared = Stop("budget", bound.shared_cause, paused=bound.kind != "task")
            if bound.kind == "task":
                ledger.stop(bound.holder, Stop("budget", bound.spent), shared)
            elif bound.kind == "tree":
                ledger.stop_below(bound.holder, shared)
            else:
                for top in sorted(self._tops | {bound.holder}):
                    ledger.stop(top, shared, shared)
        return shared.cause

    def seconds_left(self, session: str) -> float | None:
        """Of the time budget that this session keeps, while its stopwatch runs."""
        parts = self._parts
        if session in self._tops and self._cap and self._cap.seconds:
            return None if parts.store.accounts.get(session).stop else self._cap.seconds - self._elapsed()
        child = parts.store.children.get(session)
        if child and not child.ended and (budget := child.spec.template.budget) and budget.seconds:
            watch = parts.store.accounts.get(session).watch
            if watch.since is not None and watch.epoch == parts.epoch:
                return budget.seconds - watch.read(parts.clock.steady(), parts.epoch)
        return None

    def _elapsed(self) -> float:
        return 0 if self._began_at is None else self._parts.clock.steady() - self._began_at

    def _bounds(self, line: tuple[str, ...], *, tree: bool) -> Iterator[Bound]:
        parts, top = self._parts, line[0]
        if self._cap:
            yield Bound("program", top, self._cap, self._ledger.spent, self._elapsed())
        if tree and (limit := parts.settings.config.tree_budget):
            yield Bound("tree", top, limit, parts.store.accounts.get(top).task_below)
        for child in filter(None, map(parts.store.children.get, line[1:])):
            # Nobody could renew the budget of one that has ended, and a person may still use those below it.
            if (budget := child.spec.template.budget) and not child.ended:
                account = parts.store.accounts.get(child.id)
                seconds = account.watch.read(parts.clock.steady(), parts.epoch)
                yield Bound("task", child.id, budget, account.task, seconds, child.name)
