"""The one way out of `run`: whatever ends it, the result is printed, then the total, and the status is set."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TextIO

import typer

from ..api.answers import Answer
from ..api.subagents import Subagents
from ..api.totals import Totals
from ..core.delivery.reports import Outcome
from ..core.errors import SubagentError
from .approvals import summary
from .render.output import one_line, say, say_json, warn
from .render.progress import Progress, ending
from .render.run_result import result_json, total_line
from .run_earlier import Earlier
from .run_options import WrongOption
from .signals import Signalled, ignore_signals
from .task_runner import TaskRunner
from .unmerged import say_what_is_left

_DENIALS_SHOWN = 5


@dataclass(frozen=True)
class _Verdict:
    answer: Answer[Any]
    status: int
    remark: str | None = None


class RunEnding:
    def __init__(self, *, as_json: bool, stream: bool, home: Path | None) -> None:
        self._as_json, self._stream, self._home = as_json, stream, home
        self._subagents: Subagents | None = None
        self._progress: Progress | None = None
        self._runner: TaskRunner | None = None

    def __enter__(self) -> Self:
        return self

    def run(
        self, subagents: Subagents, progress: Progress, task: str, template: str | None, earlier: Earlier | None
    ) -> None:
        self._subagents, self._progress, self._runner = subagents, progress, TaskRunner(subagents, progress, earlier)
        self._verdict = _judge(self._runner.run(task, template), progress)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        ignore_signals()
        verdict = self._verdict if error is None else self._judge_error(error)
        totals = self._subagents.totals if self._subagents else Totals()
        children = self._progress.summary() if self._progress else []
        with _unless_gone(sys.stdout):
            if self._as_json or self._stream:
                say_json(result_json(verdict.answer, totals, children), on_one_line=self._stream)
            elif verdict.answer.text:
                say(verdict.answer.text)
        with _unless_gone(sys.stderr), suppress(SubagentError):
            say_what_is_left(self._home, {child["sessionId"] for child in children})
        with _unless_gone(sys.stderr):
            self._close(verdict, totals, len(children))
        if error is None or isinstance(error, Signalled | SubagentError | OSError):
            raise typer.Exit(verdict.status)

    def _close(self, verdict: _Verdict, totals: Totals, children: int) -> None:
        for approval in totals.denied[:_DENIALS_SHOWN]:
            warn(f"denied: {summary(approval)}: {one_line(approval.text, 200)}")
        if verdict.remark:
            warn(verdict.remark)
        # A run that was refused at its start has nothing to add up, and its remedy should stand alone.
        if totals.run_ids and (totals.usage.total or verdict.answer.outcome != "failed"):
            warn(total_line(verdict.answer, totals, children, self._home))

    def _judge_error(self, error: BaseException) -> _Verdict:
        match error:
            case Signalled():
                return _Verdict(self._cut_short("interrupted", error.name), error.status, "Stopped.")
            case typer.Exit():
                cause = "the configuration is not valid: `dsh-subagents check` says why"
                return _Verdict(self._cut_short("failed", cause), error.exit_code)
            case OSError(filename=str(file)):
                cause = f"{file}: {error.strerror}"
            case _:
                cause = str(error) or type(error).__name__
        answer = self._cut_short("failed", cause)
        return _Verdict(answer, 2 if isinstance(error, WrongOption) else 1, f"error: {answer.cause or cause}")

    def _cut_short(self, outcome: Outcome, cause: str) -> Answer[Any]:
        return self._runner.cut_short(outcome, cause) if self._runner else Answer(outcome=outcome, cause=cause)


@contextmanager
def _unless_gone(stream: TextIO) -> Iterator[None]:
    """After a hang-up or a closed pipe, the other stream may still be read."""
    try:
        yield
        stream.flush()
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EIO):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python's last flush would fail too


def _judge(answer: Answer[Any], progress: Progress) -> _Verdict:
    if remedy := progress.missing_key(answer):
        others = "add a local model with `dsh-subagents models add`, or try `dsh-subagents demo`"
        return _Verdict(answer, 1, f"error: {remedy}, {others}.")
    if not answer.ok:
        return _Verdict(answer, 1, f"error: the task {ending(answer)}{f': {answer.cause}' if answer.cause else '.'}")
    return _Verdict(answer, 0, None if answer.text else "warning: the task finished with an empty answer.")
