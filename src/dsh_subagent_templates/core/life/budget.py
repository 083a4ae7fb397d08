"""Whether what was used is still within a budget."""

import math
from dataclasses import dataclass
from typing import Literal

from ..children.usage import Spend, money
from ..config.models import Budget, TreeBudget
from .causes import Cause, CauseCode


@dataclass(frozen=True)
class Bound:
    """One budget that covers a session, and how much of it is used."""

    kind: Literal["program", "tree", "task"]
    holder: str
    """The session whose budget it is."""
    budget: TreeBudget
    spend: Spend
    seconds: float = 0
    name: str = ""

    @property
    def spent(self) -> Cause | None:
        """The part of the budget that forbids another model request."""
        budget, spend = self.budget, self.spend
        if isinstance(budget, Budget) and budget.steps and spend.steps >= budget.steps:
            return _cause("budget.step", str(budget.steps))
        if isinstance(budget, Budget) and budget.seconds and self.seconds >= budget.seconds:
            return _cause("budget.time", f"{budget.seconds:g} s")
        if budget.tokens and spend.input + spend.output >= budget.tokens:
            return _cause("budget.token", f"{budget.tokens:,}")
        if budget.cost and round(spend.dollars, 12) >= budget.cost:
            return _cause("budget.cost", money(budget.cost))
        return None

    @property
    def steps_left(self) -> float:
        limit = self.budget.steps if isinstance(self.budget, Budget) else None
        return (limit or math.inf) - self.spend.steps

    @property
    def shared(self) -> Cause | None:
        """The same, as the cause for the other sessions that the budget covers."""
        code: CauseCode = "budget.tree" if self.kind == "tree" else "budget.shared"
        return (spent := self.spent) and Cause(code, {**spent.values, "name": self.name})


def _cause(code: CauseCode, limit: str) -> Cause:
    return Cause(code, {"unit": code.removeprefix("budget."), "limit": limit})


def with_defaults(budget: Budget | None, defaults: Budget | None, *, counts_steps: bool = True) -> Budget | None:
    """A default of 0 steps sets no limit, and a backend that cannot count steps gets none."""
    filled = {key: value for key, value in (defaults.dump() if defaults else {}).items() if value}
    if not counts_steps:
        filled.pop("steps", None)
    return Budget(**{**filled, **(budget.dump() if budget else {})}) if filled else budget
