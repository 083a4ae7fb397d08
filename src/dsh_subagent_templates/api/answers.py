"""What comes back from a task."""

import json
from collections.abc import Iterable
from dataclasses import InitVar, dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from pydantic import BaseModel, ValidationError

from ..core import wording
from ..core.changes import Change, CheckState
from ..core.children.usage import Tokens
from ..core.errors import SubagentError
from ..core.life import reports
from ..core.life.causes import Cause, CauseCode
from ..core.life.reports import Outcome, Report
from ..core.life.step import Stop
from ..core.log.events import Ending
from ..core.log.text_calls import is_unparsed_call

T_co = TypeVar("T_co", covariant=True)


class TaskFailed(SubagentError):
    """The `value` of an answer that did not complete was asked for."""


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One template's go at a child's work, with all that it and its own subagents have used."""

    template: str
    outcome: Outcome
    cause: str | None = None
    cause_code: CauseCode | None = None
    usage: Tokens = field(default_factory=Tokens)
    cost: float | None = None
    seconds: float = 0
    session_id: str = ""


@dataclass(frozen=True, kw_only=True)
class Answer(Generic[T_co]):
    """How a task ended. Unless it completed, `text` is only what was said before the end."""

    outcome: Outcome
    text: str = ""
    cause: str | None = None
    cause_code: CauseCode | None = None
    """The kind of cause, for a program to act on. None only if the task completed."""
    questions: tuple[str, ...] = ()
    """What the child asked since it was last spoken to."""
    route: str | None = None
    usage: Tokens = field(default_factory=Tokens)
    """A child's, with all the work below it. Of `run`, the top agent's alone."""
    total_usage: Tokens = field(default_factory=Tokens)
    """With all the work below, in either case."""
    cost: float | None = None
    """Of `total_usage`, in US dollars. None if a price is unknown."""
    estimated: bool = False
    """The usage and the cost hold an estimate, since the provider did not count every request."""
    outdated: bool = False
    """Under a `run_id`: the answer was stored when its template had another persona, model or equipment."""
    jobs: tuple[str, ...] = ()
    """Background jobs that still ran when it answered."""
    seconds: float = 0
    changes: tuple[Change, ...] | None = ()
    """The files that an isolated child has changed since its start or its last merge. None if that is not known."""
    changes_problem: str | None = None
    """Why `changes` is None."""
    ignored: tuple[str, ...] = ()
    """What an isolated child left on paths that Git ignores, which no merge takes."""
    verified: bool | None = None
    """Whether `check` is `passed`. None if the template's `verify` was not run."""
    check: CheckState = "none"
    edited: tuple[str, ...] = ()
    """The files that judge the work, if it passes only with its own edits to them."""
    tool_calls: int | None = None
    """How many the task made. None for `run`."""
    attempts: tuple[Attempt, ...] = ()
    """Each template that has had the child's work, in order. There are several after `escalate` or `retries`."""
    _value: Any = field(default=None, repr=False)
    _subagent: InitVar[Any] = None  # no field, so that an answer stays plain data for `asdict`

    def __post_init__(self, _subagent: Any) -> None:
        object.__setattr__(self, "_subagent", _subagent)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_subagent": None}

    @property
    def subagent(self) -> Any:
        """The `Subagent` or `BlockingSubagent` that gave this answer to `result` or `map`, and otherwise None."""
        return vars(self).get("_subagent")

    @property
    def ok(self) -> bool:
        return self.outcome == "completed"

    @property
    def value(self) -> T_co:
        """The `output` model, else the JSON that matched the template's `outputSchema`, else the text."""
        if not self.ok:
            raise TaskFailed(f"The task ended as `{self.outcome}`{f': {self.cause}' if self.cause else '.'}")
        return cast(T_co, self._value)


def from_report(report: Report, output: type[BaseModel] | None = None) -> Answer[Any]:
    # Results are cut to spare a model's context. A program gets all of it.
    text = Path(report.whole_text_file).read_bytes().decode() if report.whole_text_file else report.text
    answer = Answer[Any](
        outcome=report.outcome,
        text=text,
        cause=wording.cause_text(report.cause) or None,
        cause_code=report.code,
        route=report.route,
        usage=report.usage,
        total_usage=report.usage,
        cost=report.cost,
        estimated=report.estimated,
        jobs=report.jobs,
        seconds=report.seconds,
        changes=None if report.changes_problem else report.changes or (),
        changes_problem=report.changes_problem,
        ignored=report.ignored,
        verified=report.verified,
        check=report.check,
        edited=report.edited,
        tool_calls=report.calls,
        attempts=from_attempts(report.attempts),
    )
    if not report.structured:
        return replace(answer, _value=text)
    try:
        return replace(answer, _value=output.model_validate_json(text) if output else json.loads(text))
    except ValidationError as error:  # from validators, which a JSON Schema cannot express
        return replace(answer, outcome="failed", cause=str(error), cause_code="schema")


def from_attempts(attempts: Iterable[reports.Attempt]) -> tuple[Attempt, ...]:
    return tuple(
        Attempt(
            template=it.template,
            outcome=it.outcome or "interrupted",
            cause=wording.cause_text(it.cause) or None,
            cause_code=it.cause_code if it.outcome else "interrupted",
            usage=it.usage,
            cost=it.cost,
            seconds=it.seconds,
            session_id=it.session,
        )
        for it in attempts
    )


def top_report(ending: Ending | None, stop: Stop | None) -> Report:
    """How the agent of `run` ended. A stop says more than how its last turn did."""
    outcome, cause = (
        (stop.outcome, stop.cause) if stop else (ending.outcome, ending.cause) if ending else ("interrupted", None)
    )
    if ending and outcome == "completed" and is_unparsed_call(ending.turn.closing_text):
        outcome, cause = "failed", Cause("text-call")
    return Report(
        outcome=outcome, cause=cause, text=ending.turn.last_words(finished=outcome == "completed") if ending else ""
    )
