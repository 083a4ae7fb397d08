"""What comes back from a backlog."""

from dataclasses import dataclass
from typing import Self

from ...core.backlog.records import DONE, TaskAttempt, TaskRecord, TaskStatus, total_cost


@dataclass(frozen=True, kw_only=True, slots=True)
class TaskResult:
    """Where one task stands."""

    id: str
    title: str
    """The first line of its prompt."""
    status: TaskStatus
    commit: str | None = None
    cause: str | None = None
    """Why it is not done."""
    attempts: tuple[TaskAttempt, ...] = ()
    name: str | None = None
    """Of its latest child, for `diff`, `merge` and `log`. None if it has had none."""

    @classmethod
    def of(cls, record: TaskRecord) -> Self:
        return cls(
            id=record.id,
            title=record.title,
            status=record.status,
            commit=record.commit,
            cause=record.cause,
            attempts=record.attempts,
            name=record.name if record.attempts else None,
        )

    @property
    def cost(self) -> float | None:
        """Of all its attempts, in US dollars. None if a price is unknown."""
        return total_cost(attempt.cost for attempt in self.attempts)


@dataclass(frozen=True, kw_only=True)
class BacklogResult:
    """Where a backlog stands, with what earlier calls did."""

    branch: str
    tasks: tuple[TaskResult, ...]
    notes: tuple[str, ...] = ()
    """What a person should know, such as that there is no check."""
    run_id: str
    """For `dsh-subagents log --run`."""

    @property
    def ok(self) -> bool:
        """Whether every task has landed, or needed no change."""
        return all(task.status in DONE for task in self.tasks)

    @property
    def cost(self) -> float | None:
        return total_cost(task.cost for task in self.tasks)
