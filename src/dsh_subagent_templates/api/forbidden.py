"""Tells a 403 that is about one task's text, as a firewall's is, from one that every task would get."""

from ..core.life.causes import UNEXPLAINED
from ..core.life.reports import Report

IN_A_ROW = 5
"""So many tasks with an unexplained 403, and no answer between them, show that the tasks are not its cause."""


def is_forbidden(report: Report | None) -> bool:
    """Whether it ended with a 403 that gives no reason."""
    return bool(report and report.cause and UNEXPLAINED in report.cause.values)


class Forbidden:
    """Show it only tasks that are asked for the first time, or the same few tasks would halt every start."""

    def __init__(self) -> None:
        self._tasks: set[str] = set()

    def see(self, task: str, report: Report | None) -> None:
        if is_forbidden(report):
            self._tasks.add(task)
        elif report and report.outcome == "completed":
            self._tasks.clear()

    def halts(self, task: str) -> bool:
        return task in self._tasks and len(self._tasks) >= IN_A_ROW
