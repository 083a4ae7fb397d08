"""Gives a failed task to the next template of `escalate`, in the transaction that would have reported the failure.

Each attempt is a child with a session of its own. The failed one is deleted, and the next takes its name, its
parent's open call and its sums. So the parent never sees a moment with no attempt at work, whatever crashes.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ...core.children.child import Child, Escalation
from ...core.children.run_ids import is_named
from ...core.life.causes import TASK_FAILURES
from ...core.life.reports import Report
from ...core.life.states import SessionState, Trigger
from ...core.life.step import Stop
from ...core.messages.message import Kind, State
from ...core.wording import ASK_AGAIN, GO_ON, backlog_wording, escalation_wording
from ...store import Store

if TYPE_CHECKING:
    from .transaction import Transaction


@dataclass
class Handover:
    _store: Store
    _writing: "Transaction"

    def is_due(self, child: Child, report: Report) -> bool:
        """Whether another template is left, and could do better than this report."""
        if not ((escalation := self._escalation(child)) and escalation.later):
            return False
        if report.code == "check" and (check := self._store.tasks.current(child.id).check) and not check.mendable:
            return False  # no fault of the work, so the next attempt would meet it too
        return report.code in TASK_FAILURES or (report.code == "start" and bool(escalation.earlier))

    def rule_out(self, child: Child) -> None:
        """Work has been accepted, and a fresh checkout would lack it. Follow-ups stay with this attempt.

        A backlog accepts work only by landing it, so its task is still handed over if the work cannot be made to fit.
        """
        terms = child.spec.isolation and child.spec.isolation.terms
        if (escalation := self._escalation(child)) and escalation.later and not (terms and terms.branch):
            self._note(child, later=())

    def carry_out(self, id_: str) -> bool:
        """False if something has come between, so that the failure is to be reported after all."""
        child, prompts = self._store.children.get(id_), self._store.tasks.prompts(id_)
        if child is None or child.ended or None in prompts:  # what a person typed is only in the session's log
            return False
        stop = self._stop_in_force(child)
        if stop and not (stop.pauses and is_named(child.top)):
            return False
        first, *later = filter(None, prompts)
        about_the_task = [it for it in later if not it.startswith((GO_ON, ASK_AGAIN, backlog_wording.NOT_LANDED))]
        successor = self._replace(child, escalation_wording.whole_task([first, *about_the_task]))
        if stop:  # the next attempt begins when the run is taken up again
            self._writing.stop(successor.id, replace(stop, cut=True))
        return True

    def _stop_in_force(self, child: Child) -> Stop | None:
        """What forbids more work, apart from the failure itself."""
        stop = self._store.lives.get(child.id).stop
        stop = stop.overtaken_by if stop and stop.is_failure else stop
        if stop is None and (bound := self._writing.spent_bound(child.id)):
            return Stop("budget", bound.shared, pauses=bound.kind != "task")
        return stop

    def _replace(self, child: Child, task: str) -> Child:
        store, writing, escalation = self._store, self._writing, child.spec.escalation
        assert escalation
        following, *later = escalation.later
        earlier = (*escalation.earlier, child.id)
        rest = Escalation(later=tuple(later), earlier=earlier, ordered=child.spec.ordered)
        spec = following.spec.model_copy(update={"escalation": rest})
        successor = replace(
            child, id=following.id, spec=spec, state=SessionState.IDLE, created_at=writing.now, holder=None
        )
        self._note(child, later=(), handed_to=successor.id)
        self._retire(child)
        store.children.add(successor, None)
        store.outbox.change_sender(child.id, successor.id, child.parent)
        writing.accounts.carry_over(child.id, successor.id)
        failures = filter(None, map(store.tasks.last_report, earlier))
        # The task on record is the parent's own text, without the lines about the failures.
        writing.tasks.give(successor.id, message := f"{successor.id}/prompt", task)
        writing.send_down(successor, message, escalation_wording.taking_over(task, [*failures]))
        store.children.put_first(successor)
        return successor

    def _retire(self, child: Child) -> None:
        """Delete the attempt and its own subagents, whose work nobody could merge any more."""
        store, writing = self._store, self._writing
        unread = [message for message in store.outbox.undelivered(child.id) if message.kind is Kind.PROMPT]
        writing.settle(unread, State.SEEN)  # the next attempt's prompt has them
        store.children.stop_awaiting(child.id)
        for doomed in (*reversed(store.children.below(child.id)), child):
            if not doomed.deleted:
                store.children.free_name(doomed.id, f"{child.id}/handover")
                writing.apply(doomed.id, Trigger.DELETE)

    def _escalation(self, child: Child) -> Escalation | None:
        now = self._store.children.get(child.id) if child.spec.escalation else None
        return now.spec.escalation if now else None

    def _note(self, child: Child, **changes: object) -> None:
        if (now := self._store.children.get(child.id)) and now.spec.escalation:
            escalation = now.spec.escalation.model_copy(update=changes)
            self._store.children.set_spec(child.id, now.spec.model_copy(update={"escalation": escalation}))
