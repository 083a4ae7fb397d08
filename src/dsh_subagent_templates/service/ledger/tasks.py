"""Gives, begins and reports tasks, within a transaction."""

from dataclasses import dataclass

from ...core.children.child import Child
from ...core.life.acceptance import Final
from ...core.life.reports import Report
from ...core.life.task import Task
from ...core.log.fold import Fold, Turn
from ...store import Store
from .accounts import Accounts


@dataclass
class Tasks:
    _store: Store
    _accounts: Accounts
    _now: float

    def give(self, session: str, message: str, prompt: str | None = None) -> bool:
        """Record a new task, which renews the session's budget. False if this message has given one already."""
        tasks = self._store.tasks
        if tasks.given_by(session, message).number:
            return False
        number = tasks.latest(session).number + 1
        tasks.put(session, Task(number, message, self._now, self._accounts.tally(session), int(number == 1)), prompt)
        return True

    def begin(self, session: str, message: str) -> None:
        """The session has read the message, so its reports are about that task from now on."""
        tasks = self._store.tasks
        if (task := tasks.given_by(session, message)).number and not task.begun:
            tasks.put(session, task.begun_after(tasks.current(session)))

    def report(
        self, child: Child, fold: Fold, final: Final, turn: Turn | None = None, *, paused: bool = False
    ) -> Report:
        """Close the current task. `turn` is the one whose end brings the report, if any does.

        A `paused` task still owes an answer that it had put off.
        """
        if fold.typed and not (turn and turn.heard) and self._store.tasks.current(child.id).counted_to:
            # What ended was the turn for a person's unread message, and the task before it keeps its own report.
            self.give(child.id, fold.typed)
            self.begin(child.id, fold.typed)
        template, task = child.spec.template, self._store.tasks.current(child.id)
        owed = task.put_off if paused else None
        used = task.close(self._accounts.tally(child.id))
        task.put_off = owed
        self._store.tasks.put(child.id, task)
        return Report(
            outcome=final.outcome,
            text=final.text if turn else (fold.turn and fold.turn.said(finished=False)) or task.said,
            cause=final.cause,
            verified=final.verified,
            edited=final.edited,
            stale=bool(template.verify) and final.verified is None,
            calls=task.calls + (fold.turn.calls if fold.turn and not turn else 0),
            structured=final.outcome == "completed" and template.output_schema is not None,
            route=fold.ran_on if (turn.heard if turn else used.this_attempt.steps) else None,
            usage=used.total.tokens,
            cost=used.total.cost,
            seconds=round(used.seconds, 1),
            estimated=used.total.estimated > 0,
            has_work_below=bool(used.below.tokens.total or used.below.unpriced),
            moved_from=tuple(dict.fromkeys(turn.moved_from)) if turn and template.pool else (),
            denied=turn.denied if turn else "",
            missing_skills=child.spec.equipment.missing_skills if turn and child.spec.equipment else None,
            jobs=tuple(fold.jobs.values()) if turn else (),
        )
