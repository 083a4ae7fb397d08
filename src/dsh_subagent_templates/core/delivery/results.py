"""Decides what an ended turn means for the parent, and when a turn has spent its budget."""

import json
from collections.abc import Mapping, Set
from dataclasses import dataclass

from ..children.child import Spec
from ..config.models import Budget
from ..config.schemas import Answer
from .log import Ending, Fold, Turn
from .messages import State
from .reports import Outcome, Report, Usage

REPAIRS = 2
_PREVIEW_CHARS = 2000


@dataclass(frozen=True)
class Repair:
    """The answer goes back to the child instead."""

    mistake: str


def judge(
    ending: Ending, spec: Spec, fold: Fold, answers: Mapping[str, Answer], fates: Set[State]
) -> Report | Repair | None:
    """`answers` has the verdict of the schema on the closing text.

    `fates` are the new states of messages that this turn took and never logged.
    """
    turn = ending.turn
    fold.unreported += turn.usage
    if State.PENDING in fates and not turn.heard:
        return None  # the turn is tried again
    said = _joined(turn, turn.text)
    match ending.kind:
        case "blocked" if State.DROPPED in fates:
            return _report(turn, spec, fold, "failed", said, f"DSH kept blocking its prompt. {ending.cause}".strip())
        case "stopped" | "blocked":
            fold.repairs, fold.unreported = 0, Usage()
            return None
        case "completed" if not turn.steps:
            gave_up = State.DROPPED in fates
            return _report(turn, spec, fold, "failed", "", "DSH kept discarding its prompt") if gave_up else None
        case "completed" if spec.template.output_schema is not None:
            return _structured(turn, spec, fold, answers[turn.closing_text])
        case "completed":
            return _report(turn, spec, fold, "completed", _joined(turn, turn.closing_text))
        case kind:
            return _report(turn, spec, fold, kind, said, ending.cause or None)


def _joined(turn: Turn, last: str) -> str:
    return "\n\n".join(filter(None, [*turn.earlier_answers, last]))


def _structured(turn: Turn, spec: Spec, fold: Fold, answer: Answer) -> Report | Repair:
    if answer.mistake is None:
        return _report(turn, spec, fold, "completed", json.dumps(answer.value, ensure_ascii=False))
    if fold.repairs < REPAIRS:
        fold.repairs += 1
        return Repair(answer.mistake)
    cause = f"its answer does not match the output schema after {REPAIRS} repairs: {answer.mistake}"
    return _report(turn, spec, fold, "failed", turn.text, cause)


def _report(turn: Turn, spec: Spec, fold: Fold, outcome: Outcome, text: str, cause: str | None = None) -> Report:
    """Close the account of one result, and remember it as the child's last."""
    result = Report(
        outcome=outcome,
        text=text,
        cause=cause,
        structured=outcome == "completed" and spec.template.output_schema is not None,
        route=fold.ran_on if turn.heard else None,
        moved_from=tuple(dict.fromkeys(turn.moved_from)) if spec.template.pool else (),
        usage=fold.unreported,
        seconds=round(max(turn.active_at - turn.started_at, 0), 1),
    )
    fold.repairs, fold.unreported = 0, Usage()
    fold.last = result.model_copy(update={"text": text[:_PREVIEW_CHARS]})
    return result


def spent_budget(budget: Budget, turn: Turn) -> str | None:
    """The budget that forbids another model request in this turn."""
    if budget.steps and turn.steps >= budget.steps:
        return f"step budget of {budget.steps}"
    if budget.tokens and turn.usage.total >= budget.tokens:
        return f"token budget of {budget.tokens:,}"
    return None
