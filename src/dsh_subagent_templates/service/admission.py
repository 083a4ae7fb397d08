"""Refuses new work that could neither start nor wait."""

from ..core.children.lifecycle import ChildState
from ..core.errors import CallError
from ..core.limits import QUEUED_PER_PARENT
from .engine import Engine


class BudgetSpent(CallError):
    """Nothing more can be started under the budget that `subject` names."""


def check_may_work(engine: Engine, parent: str, *, by_person: bool = False) -> None:
    """Within a write, so that nothing can be started below a stop or past a budget."""
    for bound in engine.budgets.over_children(parent):
        if bound.spent:
            renewal = " Only a new message from the user renews it." if bound.kind == "tree" else ""
            text = f"Nothing was started: {bound.shared_cause} is used up.{renewal}"
            raise BudgetSpent(text, code=f"spent.{bound.kind}", subject=bound.shared_cause)
    stop = engine.store.accounts.get(parent).stop
    if stop and not (by_person and stop.done):
        raise CallError("Nothing was started, because this session was stopped.", code="stopped")


def check_room(engine: Engine, parent: str) -> None:
    """Within a write."""
    config = engine.settings.config
    if config.when_full == "refuse" and engine.ledger.is_full(parent):
        raise CallError(
            f"{config.max_active_subagents} subagents are working, which is the limit. "
            "Nothing was started. Try again after the next result arrives, or interrupt one.",
            code="full",
        )
    if engine.store.children.count(parent, ChildState.QUEUED) >= QUEUED_PER_PARENT:
        raise CallError(
            f"{QUEUED_PER_PARENT:,} subagents are queued, which is the limit. Wait for results first.", code="full"
        )
