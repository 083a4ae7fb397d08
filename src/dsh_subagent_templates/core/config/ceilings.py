"""Lowers budgets, for a project that may narrow what the user allows and never widen it."""

import math
from typing import TypeVar

from .. import limits
from .models import Budget, TreeBudget

B = TypeVar("B", bound=TreeBudget)


def lowest(first: B | None, second: B | None) -> B | None:
    """The lower limit for each key."""
    if first is None or second is None:
        return first or second
    ours = first.dump()
    return first.model_copy(update={key: it for key, it in second.dump().items() if it < ours.get(key, math.inf)})


def allowance(budget: Budget | None, defaults: Budget | None) -> Budget:
    """What a task with this budget may spend, once the user's defaults and ours have filled its open keys."""
    filled = {
        "steps": limits.DEFAULT_STEPS,
        **(defaults.dump() if defaults else {}),
        **(budget.dump() if budget else {}),
    }
    return Budget(**{key: value for key, value in filled.items() if value})


def capped(budget: Budget | None, defaults: Budget | None, ceiling: Budget | None) -> Budget | None:
    """`budget`, with those keys of `ceiling` that allow less. An open key whose default is lower stays open."""
    if ceiling is None:
        return budget
    allowed = allowance(budget, defaults).dump()
    lower = {key: value for key, value in ceiling.dump().items() if value < allowed.get(key, math.inf)}
    return (budget or Budget()).model_copy(update=lower) if lower else budget
