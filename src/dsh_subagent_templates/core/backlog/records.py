"""What is kept of a backlog, so that the same command goes on where the last one ended."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ..life.reports import Outcome

TaskStatus = Literal["landed", "unchanged", "review", "failed", "blocked", "pending"]
DONE: frozenset[TaskStatus] = frozenset({"landed", "unchanged"})


@dataclass(frozen=True)
class BacklogRecord:
    """A backlog is known by its repository and its branch, whichever file its tasks come from."""

    run: str
    """The id of the mailbox that is the parent of its children."""
    top: str
    """The top of the user's files."""
    folder: str
    """Where it was started."""
    branch: str
    tip: str
    """Where the backlog left the branch."""
    made_branch: bool
    """The branch did not exist before."""
    next_tip: str | None = None
    """Where the backlog was about to put the branch, to take up the user's newer commits."""


@dataclass(frozen=True, slots=True)
class TaskAttempt:
    """One child's go at a task, with all that it was asked to mend."""

    template: str
    outcome: Outcome | None
    """None while it has no result."""
    cost: float | None
    """In US dollars. None if a price is unknown."""
    session_id: str


@dataclass(frozen=True, slots=True)
class TaskRecord:
    number: int
    """Its key within the backlog."""
    id: str
    digest: str
    """Of its prompt."""
    title: str
    name: str
    """Of the child that has the task, or is to get it."""
    position: int | None = None
    """In the latest list. None if it is no longer there."""
    terms: str = ""
    """As in `Task.terms`."""
    status: TaskStatus = "pending"
    commit: str | None = None
    cause: str | None = None
    mends: int = 0
    """How often its child was given its work back."""
    attempts: tuple[TaskAttempt, ...] = ()

    @property
    def child(self) -> str | None:
        """The session of its latest attempt."""
        return self.attempts[-1].session_id if self.attempts else None

    @property
    def cost(self) -> float | None:
        return total_cost(attempt.cost for attempt in self.attempts)


def total_cost(costs: Iterable[float | None]) -> float | None:
    """None if any is unknown, since a part must not pass for the whole."""
    total = 0.0
    for cost in costs:
        if cost is None:
            return None
        total += cost
    return round(total, 12)
