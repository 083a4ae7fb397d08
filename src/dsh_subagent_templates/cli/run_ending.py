"""The one way out of `run`: whatever ends it, the result is printed, then the total, and the status is set."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TextIO

import typer

from ..api.answers import Answer
from ..api.program import Program
from ..api.totals import Totals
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
class _Exit:
    answer: Answer[Any]
    status: int
    remark: str | None = None


class RunEnding:
    def __init__(self, *, as_json: bool, stream: bool, home: Path | None) -> None:
        self._as_json, self._stream, self._home = as_json, stream, home
        self._subagents: Program | None = None
        self._progress: Progress | None = None
        self._runner: TaskRunner | None = None

    def __enter__(self) -> Self:
        return self

    def run(
        self, subagents: Program, progress: Progress, task: str, template: str | None, earlier: Earlier | None
    ) -> None:
        self._subagents, self._progress, self._runner = subagents, progress, TaskRunner(subagents, progress, earlier)
        self._exit = _judge(self._runner.run(task, template), progress)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        ignore_signals()
        result = self._exit if error is None else self._judge_error(error)
        totals = self._subagents.totals if self._subagents else Totals()
        children = self._progress.summary() if self._progress else []
        with _unless_gone(sys.stdout):
            if self._as_json or self._stream:
                say_json(result_json(result.answer, totals, children), on_one_line=self._stream)
            elif result.answer.text:
                say(result.answer.text)
        with _unless_gone(sys.stderr), suppress(SubagentError):
            say_what_is_left(self._home, {child["sessionId"] for child in children})
        with _unless_gone(sys.stderr):
            self._close(result, totals, len(children))
        if error is None or isinstance(error, Signalled | SubagentError | OSError):
            raise typer.Exit(result.status)

    def _close(self, result: _Exit, totals: Totals, children: int) -> None:
        for approval in totals.denied[:_DENIALS_SHOWN]:
            warn(f"denied: {summary(approval)}: {one_line(approval.text, 200)}")
        if result.remark:
            warn(result.remark)
        # A run that was refused at its start has nothing to add up, and its remedy should stand alone.
        if totals.run_ids and (totals.usage.total or result.answer.outcome != "failed"):
            warn(total_line(result.answer, totals, children, self._home))

    def _judge_error(self, error: BaseException) -> _Exit:
        match error:
            case Signalled():
                return _Exit(self._cut_short("interrupted", error.name), error.status, "Stopped.")
            case typer.Exit():
                cause = "the configuration is not valid: `dsh-subagents check` says why"
                return _Exit(self._cut_short("failed", cause), error.exit_code)
            case OSError(filename=str(file)):
                cause = f"{file}: {error.strerror}"
            case _:
                cause = str(error) or type(error).__name__
        answer = self._cut_short("failed", cause)
        return _Exit(answer, 2 if isinstance(error, WrongOption) else 1, f"error: {answer.cause or cause}")

    def _cut_short(self, outcome: Literal["interrupted", "failed"], cause: str) -> Answer[Any]:
        return (
            self._runner.cut_short(outcome, cause)
            if self._runner
            else Answer(outcome=outcome, cause=cause, cause_code=outcome)
        )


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


def _judge(answer: Answer[Any], progress: Progress) -> _Exit:
    if remedy := progress.missing_key(answer):
        others = "add a local model with `dsh-subagents models add`, or try `dsh-subagents demo`"
        return _Exit(answer, 1, f"error: {remedy}, {others}.")
    if not answer.ok:
        return _Exit(answer, 1, f"error: the task {ending(answer)}{f': {answer.cause}' if answer.cause else '.'}")
    return _Exit(answer, 0, None if answer.text else "warning: the task finished with an empty answer.")
