"""What `work` prints at its end, and for a dry run."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from ...api.backlog.backlog import BacklogRequest
from ...api.backlog.results import BacklogResult, TaskResult
from ...api.totals import Totals
from ...core.backlog.records import TaskStatus
from ...core.children.usage import money
from ..approvals import summary
from ..render.output import one_line, say, say_json, say_table, warn
from ..render.problems import counted

_HEADINGS: dict[TaskStatus, str] = {
    "landed": "Landed",
    "unchanged": "Changed nothing, for the reason that the log shows",
    "review": "Waiting for your review",
    "failed": "Failed",
    "blocked": "Blocked",
    "pending": "Not done yet",
}
_SHOWN, _TROUBLES_SHOWN, _DENIALS_SHOWN = 10, 30, 5
_OUTPUT_LINES, _LINE_CHARS = 3, 200


def counts(result: BacklogResult) -> str:
    found = Counter(task.status for task in result.tasks)
    words = {status: "to review" if status == "review" else status for status in get_args(TaskStatus)}
    return ", ".join(f"{found[status]:,} {word}" for status, word in words.items() if found[status]) or "nothing to do"


def say_plan(result: BacklogResult, request: BacklogRequest, *, as_json: bool) -> None:
    if as_json:
        say_json(_json(result))
        return
    rows = [
        (it.id, it.status, task.template or request.template_id, ", ".join(task.after), one_line(it.title, 60))
        for it, task in zip(result.tasks, request.tasks, strict=True)
    ]
    say_table(["TASK", "STATUS", "TEMPLATE", "AFTER", "PROMPT"], rows)
    left = sum(task.status == "pending" for task in result.tasks)
    say(f"\n{counted(left, 'task')} would be worked on, for the branch {result.branch}. Nothing was started.")


def say_report(result: BacklogResult, totals: Totals, home: Path | None, *, as_json: bool) -> None:
    """`home` is the one that the command line named, which the commands that follow need too."""
    for approval in totals.denied[:_DENIALS_SHOWN]:
        warn(f"denied: {summary(approval)}: {one_line(approval.text, _LINE_CHARS)}")
    if as_json:
        say_json(_json(result))
        return
    say_outcome(result)
    for purpose, command in _next_steps(result, ["--home", str(home)] if home else []).items():
        say(f"{purpose + ':':9}{command}")


def say_outcome(result: BacklogResult) -> None:
    for status, heading in _HEADINGS.items():
        if tasks := [task for task in result.tasks if task.status == status]:
            say(f"\n{heading}:")
            _say_tasks(tasks, _TROUBLES_SHOWN if status in ("review", "failed") else _SHOWN)
    say(f"\n{result.branch}: {counts(result)}; {money(result.cost)} in all.")


def _say_tasks(tasks: Sequence[TaskResult], most: int) -> None:
    for task in tasks[:most]:
        first, *rest = (task.cause or task.title).split("\n")
        if task.commit:
            *failed, last = [attempt.template for attempt in task.attempts] or [""]
            who = f" (by {last}, after {', '.join(failed)} had failed)" if failed else ""
            say(f"  {task.commit[:12]}  {one_line(task.title, _LINE_CHARS)}{who}")
        else:
            say(f"  {one_line(task.id)}: {one_line(first, 2 * _LINE_CHARS)}")
        for line in [line for line in rest if line.strip()][-_OUTPUT_LINES:]:
            say(f"      {one_line(line, _LINE_CHARS)}")
    if len(tasks) > most:
        say(f"  and {len(tasks) - most:,} more, which --json lists")


def _next_steps(result: BacklogResult, options: list[str]) -> dict[str, str]:
    def ours(*words: str) -> str:
        return shlex.join(["dsh-subagents", *words, *options])

    statuses = {task.status for task in result.tasks}
    review = next((task.name for task in result.tasks if task.status == "review" and task.name), None)
    steps = {
        "Look": "landed" in statuses and shlex.join(["git", "log", f"..{result.branch}"]),
        "Review": review and f"{ours('diff', review)}, and then `merge` or `discard` in place of `diff`",
        "Retry": "failed" in statuses and "the same command with --retry",
        "Log": any(task.attempts for task in result.tasks) and ours("log", "--run", result.run_id),
    }
    return {purpose: command for purpose, command in steps.items() if isinstance(command, str)}


def _json(result: BacklogResult) -> dict[str, Any]:
    tasks = [
        {
            "id": task.id,
            "title": task.title,
            "status": task.status,
            "commit": task.commit,
            "cause": task.cause,
            "name": task.name,
            "attempts": [{"template": it.template, "outcome": it.outcome, "cost": it.cost} for it in task.attempts],
        }
        for task in result.tasks
    ]
    return {"branch": result.branch, "cost": result.cost, "run": result.run_id, "notes": result.notes, "tasks": tasks}
