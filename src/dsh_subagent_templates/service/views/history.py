"""Past and present runs, and the sums over them. No answer here takes longer as the past grows."""

import contextlib
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from ...core.children.child import Child
from ...core.children.run_ids import NAMED_PREFIX, PROGRAM_PREFIX, is_named
from ...core.children.usage import Spend
from ...core.config.models import Route
from ...core.errors import CallError, StoreError
from ...core.life import states
from ...core.life.reports import Outcome
from ...core.life.states import SessionState
from ...core.life.timeline import last_about_files
from ...core.log import transcript
from ...core.messages import dispatch
from ...core.messages.message import Message
from ...core.text import well_formed
from ...store import Store
from ...store.runs import RunRecord
from ..processes import Processes
from .session_logs import SessionLog, SessionLogs

_PREFIXES = ("session-", PROGRAM_PREFIX, NAMED_PREFIX)
_TASK_CHARS = 2000

RunOutcome = Outcome | Literal["running", "died", "idle"]


@dataclass(frozen=True)
class RunSummary:
    run: RunRecord
    outcome: RunOutcome
    """`idle` is a session with nothing to do. It has no end, since a person may come back to it."""
    task: str
    own: Spend
    total: Spend
    children: int
    outcomes: dict[str, int]
    """Of a program: how many of its own children last ended in each way."""
    unmerged: int


class History:
    def __init__(self, store: Store, processes: Processes) -> None:
        self._store, self._processes = store, processes
        self._logs = SessionLogs(store.home)

    def move_on(self) -> None:
        """For `open_views`: let go of its instant, so that the next question sees the present."""
        self._store.sql.rollback()
        self._store.sql.all("BEGIN")
        self._logs = SessionLogs(self._store.home)

    # Runs

    def count(self, since: float = 0) -> int:
        return self._store.runs.count(since)

    def runs(self, since: float = 0, limit: int = -1) -> list[RunSummary]:
        """By their last activity, newest first."""
        return [self._summary(run) for run in self._store.runs.latest(since, limit)]

    def latest(self, folder: str) -> RunSummary | None:
        """That of this folder, if it has any."""
        found = self._store.runs.latest_in(well_formed(folder)) or self._store.runs.latest(limit=1)
        return self._summary(found[0]) if found else None

    def find(self, wanted: str) -> RunSummary:
        """By its id or the start of it, with or without the word in front."""
        runs, wanted = self._store.runs, well_formed(wanted).strip()
        starts = [prefix + wanted for prefix in ("", *_PREFIXES)] if wanted else []
        found = [*filter(None, map(runs.get, starts))][:1] or [
            *{run for start in starts for run in runs.beginning_with(start, 2)}
        ]
        shown = " ".join(wanted.split())
        if not found:
            raise CallError(f"No run has the id `{shown}`. `dsh-subagents runs` lists them.")
        if len(found) > 1:
            one, other, *_ = sorted(run.session for run in found)
            raise CallError(f"Several runs begin with `{shown}`, such as {one} and {other}. Give more of the id.")
        return self._summary(found[0])

    def to_continue(self, folder: str) -> RunSummary | None:
        """The latest run of this folder that has one agent at its top."""
        found = (run for run in self._store.runs.owned_in(well_formed(folder)) if self.top_agent(run))
        return next(map(self._summary, found), None)

    def top_agent(self, run: RunRecord) -> str | None:
        """The session that got the run's task. Of `run --template`, that is its one child, named as the template."""
        if run.kind != "program" or is_named(run.session):
            return run.session if run.kind == "run" else None
        match self._store.children.of(run.session, 2):
            case [child] if child.name == child.spec.ordered.id and not child.ended:
                return child.id
        return None

    def route(self, session: str) -> Route | None:
        return self._store.cursors.fold(session).route

    def tree(self, top: str) -> list[Child]:
        """Deleted ones too, oldest first."""
        return self._store.children.below(top)

    def log(self, session: str) -> SessionLog | None:
        return self._logs.find(session)

    def is_at_work(self, id_: str) -> bool:
        """Whether a living process has work in or below this child."""
        children = self._store.children
        family = filter(None, [children.get(id_), *children.unfinished_below(id_)])
        return any(one.state in states.BUSY and self._processes.runs(one) for one in family)

    # All runs together

    def by_template(self) -> dict[str, tuple[int, Spend]]:
        return self._store.totals.by_template()

    def overall(self) -> Spend:
        return replace(self._store.totals.overall(), estimated=self._store.accounts.any_estimate())

    def active(self) -> tuple[list[str], list[str]]:
        """The ids of the children that run or queue in a living process, and of those whose process died."""
        lives, active = cache(self._processes.lives), self._store.children.active()
        started = [one for one in active if one.state is not SessionState.QUEUED]
        running = [one for one in started if lives(one.holder)]
        # A process that takes a parent over marks a queued child only when it starts it.
        parents = {one.parent for one in running}
        queued = [one for one in active if one.state is SessionState.QUEUED and one.parent in parents]
        died = [one.id for one in started if one.state in states.BUSY and not lives(one.holder)]
        return [one.id for one in (*running, *queued)], died

    def unmerged(self, top: str | None = None) -> int:
        """How many children, of this run or of all, have work that waits for review. Git is not asked."""
        return sum(map(self._waits_for_review, self._store.children.with_checkout(top)))

    def _waits_for_review(self, child: Child) -> bool:
        children = self._store.children
        if children.is_in_trial(child) or (
            child.state is SessionState.DELETING and children.is_in_failed_attempt(child)
        ):
            return False
        if child.state in states.BUSY:
            return not self._processes.runs(child)
        mark, last = last_about_files(self._store.marks.of(child.id)), self._store.tasks.last_report(child.id, 0)
        if mark and mark.kind != "reported":
            return mark.kind in ("conflict", "undone")
        return not last or last.changes != () or bool(last.ignored)

    def troubled(self, limit: int) -> list[str]:
        """The ids of the latest children whose work went wrong."""
        return self._store.tasks.troubled(limit)

    def latest_unseen(self, dropped_since: float, limit: int) -> tuple[list[Message], int]:
        return self._store.outbox.latest_unseen(dropped_since, limit)

    def _summary(self, run: RunRecord) -> RunSummary:
        store = self._store
        account, children = store.accounts.get(run.session), store.children.count_all_below(run.session)
        first = store.children.first_id(run.session) if run.kind == "program" else None  # a program has no prompt
        task = run.task or self.first_prompt(first or run.session)
        outcome, outcomes = self._outcome(run), store.tasks.outcomes_below(run.session) if first else {}
        if outcome == "completed" and outcomes.get("failed") and "completed" not in outcomes:
            outcome = "failed"
        unmerged = self.unmerged(run.session)
        return RunSummary(run, outcome, task, account.own, account.own + account.below, children, outcomes, unmerged)

    def _outcome(self, run: RunRecord) -> RunOutcome:
        store = self._store
        holders = {one.holder for one in store.children.unfinished_below(run.session) if one.state in states.BUSY}
        if any(map(self._processes.lives, holders)):
            return "running"
        if run.outcome:
            return run.outcome
        if run.holder and (run.kind != "session" or self._has_turn(run.session)):
            if self._processes.lives(run.holder):
                return "running"
            if run.kind != "session" or store.cursors.fold(run.session).turn:
                return "died"
        return "died" if holders else "idle"

    def _has_turn(self, session: str) -> bool:
        """One that is open, or that a result on its way will open."""
        store = self._store
        fold, life = store.cursors.fold(session), store.lives.get(session)
        coming = [message for message in store.outbox.undelivered(session) if not message.reason]
        return bool(fold.turn) or (dispatch.has_work(coming, fold, life) and not life.stop)

    def first_prompt(self, session: str) -> str:
        if prompt := self._store.tasks.first_prompt(session):
            return prompt[:_TASK_CHARS]
        # One bad log must not hide the list of runs; `log` names the fault.
        with contextlib.suppress(StoreError, OSError):
            if log := self._logs.find(session):
                said = (one.text for one in transcript.transcript(log.read()) if one.role == "user")
                return next(said, "")[:_TASK_CHARS]
        return ""
