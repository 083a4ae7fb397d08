"""Decides what an ended turn means for the parent, and when a turn has spent its budget."""

import json
from dataclasses import dataclass

from .children import Spec
from .config import Budget
from .log import Ending, Fold, Turn
from .reports import Outcome, Report, Usage
from .schemas import read_answer

REPAIRS = 2
_PREVIEW_CHARS = 2000


@dataclass(frozen=True)
class Repair:
    """The answer goes back to the child instead."""

    mistake: str


def judge(
    ending: Ending, spec: Spec, fold: Fold, *, resending: bool, gave_up: bool
) -> Report | Repair | None:
    """`resending` and `gave_up` tell the fate of messages that this turn took and never logged."""
    turn = ending.turn
    fold.unreported += turn.usage
    if resending and not turn.heard:
        return None
    match ending.kind:
        case "blocked" if gave_up:
            return report(ending, spec, fold, "failed", f"DSH kept blocking its turn. {ending.cause}".strip())
        case "completed" if gave_up and not turn.heard:
            return report(ending, spec, fold, "failed", "DSH kept discarding its prompt")
        case "stopped" | "blocked":
            fold.repairs, fold.unreported = 0, Usage()
            return None
        case "completed":
            return _completed(ending, spec, fold) if turn.steps else None
        case kind:
            return report(ending, spec, fold, kind, ending.cause or None)


def _completed(ending: Ending, spec: Spec, fold: Fold) -> Report | Repair:
    text = ending.turn.text if ending.turn.text_is_last else ""
    if (schema := spec.template.output_schema) is None:
        return report(ending, spec, fold, "completed", text=text)
    answer = read_answer(text, schema)
    if answer.mistake is None:
        return report(ending, spec, fold, "completed", text=json.dumps(answer.value, ensure_ascii=False))
    if fold.repairs < REPAIRS:
        fold.repairs += 1
        return Repair(answer.mistake)
    cause = f"its answer does not match the output schema after {REPAIRS} repairs: {answer.mistake}"
    return report(ending, spec, fold, "failed", cause)


def report(
    ending: Ending,
    spec: Spec,
    fold: Fold,
    outcome: Outcome,
    cause: str | None = None,
    text: str | None = None,
) -> Report:
    """Close the account of one result, and remember it as the child's last."""
    turn = ending.turn
    result = Report(
        outcome=outcome,
        text=turn.text if text is None else text,
        cause=cause,
        structured=outcome == "completed" and spec.template.output_schema is not None,
        route=str(fold.route) if fold.route else None,
        moved_from=tuple(dict.fromkeys(turn.moved_from)) if spec.template.pool else (),
        usage=fold.unreported,
        seconds=round(max(turn.active_at - turn.started_at, 0), 1),
    )
    fold.repairs, fold.unreported = 0, Usage()
    fold.last = result.model_copy(update={"text": result.text[:_PREVIEW_CHARS]})
    return result


def spent_budget(budget: Budget, turn: Turn) -> str | None:
    """The budget that forbids another model request in this turn."""
    if budget.steps and turn.steps >= budget.steps:
        return f"step budget of {budget.steps}"
    if budget.tokens and turn.usage.total >= budget.tokens:
        return f"token budget of {budget.tokens:,}"
    return None
