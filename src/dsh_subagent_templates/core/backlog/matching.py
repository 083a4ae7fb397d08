"""Finds, for each task of a list that may have been edited, what is on record of it.

A task is known by its prompt. So one that was moved or renamed keeps its result, and one that now asks for something
else never gets the result of what it was.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from .records import TaskRecord
from .tasks import Task


def match(tasks: Sequence[Task], records: Iterable[TaskRecord]) -> dict[str, TaskRecord]:
    """By the task's id. Among tasks with one prompt, the id decides."""
    free = defaultdict[str, list[TaskRecord]](list)
    for record in records:
        free[record.digest].append(record)
    found: dict[str, TaskRecord] = {}
    for needs_same_id in (True, False):
        for task in (task for task in tasks if task.id not in found):
            alike = free.get(task.digest, [])
            if best := next((it for it in reversed(alike) if it.id == task.id or not needs_same_id), None):
                alike.remove(best)
                found[task.id] = best
    return found
