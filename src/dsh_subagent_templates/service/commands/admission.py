"""Refuses new work that could neither start nor wait. It is asked within the write that would record the work."""

from dataclasses import dataclass

from ...core import wording
from ...core.errors import CallError
from ...core.life.causes import Cause
from ...core.life.states import SessionState
from ...core.limits import QUEUED_PER_PARENT
from ...store import Store
from ..ledger import Transaction
from ..ledger.budgets import Budgets
from ..resources.settings import Settings


class BudgetSpent(CallError):
    """Nothing more can be started under the budget that `subject` names."""

    cause: Cause


@dataclass
class Admission:
    _store: Store
    _settings: Settings
    _budgets: Budgets

    def check_may_work(self, writing: Transaction, parent: str, *, by_person: bool) -> None:
        """Nothing is started below a stop or past a budget."""
        for bound in self._budgets.over(parent, for_children=True):
            if cause := bound.shared:
                spent = wording.cause_text(cause)
                renewal = " Only a new message from the user renews it." if bound.kind == "tree" else ""
                text = f"Nothing was started: {spent} is used up.{renewal}"
                refusal = BudgetSpent(text, code=f"spent.{bound.kind}", subject=spent)
                refusal.cause = cause
                raise refusal
        life = self._store.lives.get(parent)
        if life.state is SessionState.STOPPING or (life.stop and not by_person):
            raise CallError("Nothing was started, because this session was stopped.", code="stopped")
        if by_person:
            above = self._store.children.get(parent)
            writing.unmute((*(above.ancestors if above else ()), parent))
        elif life.muted:
            raise CallError("Nothing was started: a person stopped all work here. End your turn.", code="stopped")

    def check_room(self, writing: Transaction, parent: str) -> None:
        config = self._settings.config
        if config.when_full == "refuse" and writing.is_full(parent):
            raise CallError(
                f"{config.max_active_subagents} subagents are working, which is the limit. "
                "Nothing was started. Try again after the next result arrives, or interrupt one.",
                code="full",
            )
        if self._store.children.count(parent, SessionState.QUEUED) >= QUEUED_PER_PARENT:
            raise CallError(
                f"{QUEUED_PER_PARENT:,} subagents are queued, which is the limit. Wait for results first.", code="full"
            )
