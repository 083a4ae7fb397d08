"""Lets work go on that only the end or the cap of its run had stopped."""

from dataclasses import dataclass

from ...backends import ContinuableProvider
from ...core import wording
from ...core.errors import CallError
from ...core.life import states
from ...core.life.states import SessionState, Trigger
from ...core.messages.message import RESUME_SUFFIX
from ...store import Store
from ..ledger import Transaction
from ..ledger.budgets import Budgets
from ..resources.settings import Settings


@dataclass
class Resuming:
    _store: Store
    _settings: Settings
    _budgets: Budgets

    def resume_below(self, writing: Transaction, parent: str) -> None:
        for id_ in self._store.children.ids_in(parent, SessionState.PAUSED):
            self.resume(writing, id_)

    def resume(self, writing: Transaction, id_: str) -> None:
        """It is the same task, so no budget is renewed. What this process lacks for the child, a later one may have."""
        store = self._store
        child, life = store.children.get(id_), store.lives.get(id_)
        if not (child and life.state is SessionState.PAUSED and life.stop):
            return
        try:
            provider = self._settings.registry.of(child.spec.template)
        except CallError:
            return
        if any(bound.spent for bound in self._budgets.over(child.parent, for_children=True)):
            return
        has_stepped = store.accounts.get(id_).own.steps > store.tasks.latest(id_).given.own.steps
        was_at_work = life.stop.found in states.RUNNING and has_stepped
        if was_at_work and not isinstance(provider, ContinuableProvider):
            writing.keep_stopped(id_, itself=True)
            return
        writing.apply(id_, Trigger.RESUMED)
        if was_at_work:
            writing.send_down(child, f"{id_}/stop-{life.stops}{RESUME_SUFFIX}", wording.GO_ON)
        self.resume_below(writing, id_)
