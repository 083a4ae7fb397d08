"""The one view of a child. The panel, `log`, `status`, `run`, the API and the tools each show a part of it."""

from dataclasses import dataclass
from typing import Literal, Self

from ...core.children.child import Child
from ...core.children.usage import Spend
from ...core.life import states
from ...core.life.reports import Attempt, Report
from ...core.life.states import SessionState, Status
from ...core.life.waiting import Wait
from ...store import Store
from ...store.attempts import read_attempts
from ..processes import Processes

Standing = Literal[
    "queued", "working", "stalled", "approval", "answer", "provider", "stopping", "subagents", "jobs",
    "stopped", "idle", "failed", "ended", "deleted",
]  # fmt: skip
"""The first line is for a child with work in or below it. The second goes by how its last task ended."""


@dataclass(frozen=True)
class ChildView:
    child: Child
    status: Status
    route: str | None
    """The one really in use."""
    own: Spend
    total: Spend
    """With all below the child, and its earlier attempts. Like `own` and `seconds`, it covers all of its tasks."""
    seconds: float
    """The time in which the child, or anything below it, was at work."""
    ticking: bool
    """`seconds` still grows."""
    last: Report | None
    """How its latest work ended, with the start of the text."""
    waiting_for: Literal["approval", "answer"] | None
    """What it wants from a person."""
    wait: Wait | None
    """For its provider."""
    stalled: bool
    activity: str | None
    """Its latest tool call."""
    calling: bool
    """That call is still running."""
    checking: bool
    """Its template's `verify` is running."""
    active_at: float | None
    jobs: tuple[str, ...]
    busy_below: int
    has_session: bool
    died: bool
    """The process that ran the child died while the child was at work."""
    attempts: tuple[Attempt, ...]
    """Oldest first, with the child's own at the end. The view of a failed attempt covers only that attempt."""

    @classmethod
    def read(cls, store: Store, processes: Processes, child: Child, chars: int) -> Self:
        """With the first `chars` of its last answer."""
        fold, account = store.cursors.fold(child.id), store.accounts.get(child.id)
        tally, last = account.tally(processes.steady), store.tasks.last_report(child.id, chars)
        lost = processes.has_lost(child)
        if died := lost and child.state in states.BUSY:
            said, stop = fold.turn.said(finished=False) if fold.turn else "", store.lives.get(child.id).stop
            last = Report(outcome="interrupted" if stop else "restart", text=said[:chars])
        turn = fold.turn if child.state is SessionState.WORKING and not lost else None
        task = turn and store.tasks.current(child.id)
        check = turn and task and task.check_after(turn.number, turn.steps)
        checking, route = bool(check and check.running), fold.route or child.spec.route
        at_work = child.state in states.BUSY and not died and child.state is not SessionState.AWAITING_JOBS
        attempts = read_attempts(store, child, None if at_work else last, processes.steady)
        return cls(
            child=child,
            status="idle" if lost else child.status,
            route=str(route) if route else None,
            own=tally.own,
            total=tally.this_attempt if child.handed_to else tally.total,
            seconds=tally.seconds - account.earlier_seconds if child.handed_to else tally.seconds,
            ticking=processes.lives(account.watch.epoch),
            last=last,
            waiting_for=next(iter(turn.waits.values()), None) if turn else None,
            wait=task.wait_in(turn.number) if turn and task else None,
            stalled=bool(turn and task and task.stalled_turn == turn.number),
            activity="verify" if checking else fold.activity,
            # An outside agent's call is over at once in the log, while its tool goes on.
            calling=bool(turn and turn.called_in_step and (turn.called_in_step == turn.steps or child.spec.outside)),
            checking=checking,
            active_at=fold.active_at,
            jobs=tuple(fold.jobs.values()) if child.state in states.RUNNING and not lost else (),
            busy_below=sum(map(processes.runs, store.children.unfinished_below(child.id))),
            has_session=store.cursors.has(child.id),
            died=died,
            attempts=attempts[-1:] if child.handed_to else attempts,
        )

    @property
    def has_work(self) -> bool:
        """Something works or waits for a slot, in the child or below it."""
        return self.status in ("queued", "working") or bool(self.jobs or self.busy_below)

    @property
    def standing(self) -> Standing:
        if self.status == "ended":
            return "deleted" if self.child.deleted else "ended"
        if self.status == "queued":
            return "queued"
        if self.status == "working" and self.child.state is SessionState.STOPPING:
            return "stopping"
        if self.status == "working":
            return self.waiting_for or ("provider" if self.wait else "stalled" if self.stalled else "working")
        if self.has_work:
            return "subagents" if self.busy_below else "jobs"
        if self.last and self.last.outcome != "completed":
            return "stopped" if self.last.outcome in ("interrupted", "budget") else "failed"
        return "stopped" if self.child.state in states.HALTED else "idle"
