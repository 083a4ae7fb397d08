"""A project's backlogs, as the review list shows them."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from ...core.backlog.records import BacklogRecord, TaskRecord, total_cost
from ...service.views import Views
from ..rows import brief, dollars
from .lookout import last_handling
from .shapes import Backlog, BacklogTask, TaskCount, TaskStanding


def backlog_of(views: Views, record: BacklogRecord, tasks: Sequence[TaskRecord]) -> Backlog:
    shown = [_task(views, task) for task in tasks]
    counts = Counter(task.status for task in shown)
    return Backlog(
        id=record.run,
        branch=record.branch,
        counts=[TaskCount(status=it, count=counts[it]) for it in get_args(TaskStanding) if counts[it]],
        cost=dollars(total_cost(task.cost for task in tasks)),
        tasks=shown,
    )


def _task(views: Views, task: TaskRecord) -> BacklogTask:
    status, cause = _standing(views, task), brief(task.cause or "")
    return BacklogTask(
        id=task.id,
        title=brief(task.title),
        status=status,
        commit=task.commit and task.commit[:8],
        cause=cause[:1].upper() + cause[1:] if status == task.status else "",
        cost=dollars(task.cost),
    )


def _standing(views: Views, task: TaskRecord) -> TaskStanding:
    """The record learns of a person's merge or discard only when the backlog next runs."""
    if not (task.child and task.status in ("pending", "review") and (child := views.child(task.child))):
        return task.status
    if views.overview(child := views.current(child)).has_work:
        return "working"
    handled = last_handling(views.marks(child)) if task.status == "review" else None
    if handled and handled.kind in ("merged", "discarded"):
        return "landed" if handled.kind == "merged" else "discarded"
    return task.status
