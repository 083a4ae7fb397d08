"""What comes back from a task."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, cast

from pydantic import BaseModel, ValidationError

from ..core.delivery.log import Ending
from ..core.delivery.reports import Report, Usage
from ..core.errors import SubagentError

T_co = TypeVar("T_co", covariant=True)
Outcome = Literal["completed", "max-tokens", "failed", "budget", "restart", "interrupted"]


class TaskFailed(SubagentError):
    """The `value` of an answer that did not complete was asked for."""


@dataclass(frozen=True, kw_only=True)
class Answer(Generic[T_co]):
    """How a task ended. Unless it completed, `text` is only what was said before the end."""

    outcome: Outcome
    text: str = ""
    cause: str | None = None
    questions: tuple[str, ...] = ()
    """What the child asked since it was last spoken to."""
    route: str | None = None
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0
    _value: Any = field(default=None, repr=False)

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
        cause=report.cause,
        route=report.route,
        usage=report.usage,
        seconds=report.seconds,
    )
    if not report.structured:
        return replace(answer, _value=text)
    try:
        return replace(answer, _value=output.model_validate_json(text) if output else json.loads(text))
    except ValidationError as error:  # from validators, which a JSON Schema cannot express
        return replace(answer, outcome="failed", cause=str(error))


def from_ending(ending: Ending, route: str, usage: Usage, seconds: float) -> Answer[str]:
    turn, kind = ending.turn, ending.kind
    text = turn.text if turn.text_is_last or kind != "completed" else ""
    outcome: Outcome = "interrupted" if kind == "stopped" else "failed" if kind == "blocked" else kind
    return Answer(
        outcome=outcome,
        text=text,
        cause=ending.cause or None,
        route=route,
        usage=usage,
        seconds=round(seconds, 1),
        _value=text,
    )
