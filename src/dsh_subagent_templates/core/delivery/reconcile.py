"""Works out what a stretch of a session's log changes: the fate of its messages, and its results."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..children.child import Child
from ..config.schemas import Answer
from . import log, wording
from .log import Ending, Event, Fold
from .messages import Kind, Message, Signal, State, advance
from .reports import Report
from .results import Repair, judge


@dataclass(frozen=True)
class Findings:
    advanced: list[Message]
    """Messages to this session whose state changed."""
    written: list[Message]
    """Results for its parent, and repair requests for itself."""


def reconcile(
    fold: Fold,
    events: Iterable[Event],
    messages: Sequence[Message],
    child: Child | None,
    ended_calls: Iterable[str],
    answers: Mapping[str, Answer],
    now: float,
) -> Findings:
    """Updates `fold` in place.

    `ended_calls` are ids of held results whose call is over. `answers` has the verdict of the child's
    schema, if it has one, on each of `closing_texts`.
    """
    current = {message.id: message for message in messages}
    written: list[Message] = []
    lost: list[Message] = []
    for event in events:
        for fact in log.read(fold, event):
            if isinstance(fact, Ending):
                if child and not child.deleted and (message := _conclude(fact, child, fold, answers, lost, now)):
                    written.append(message)
                continue
            before = list(current.values()) if fact.id is None else filter(None, [current.get(fact.id)])
            after = [(old, advance(old, fact.signal, now, fact.cause)) for old in before]
            current.update((new.id, new) for _, new in after)
            lost = [new for old, new in after if old.state is State.CLAIMED and new is not old]
    for id_ in ended_calls:
        if id_ in current:
            current[id_] = advance(current[id_], Signal.CALL_ENDED, now)
    return Findings([current[old.id] for old in messages if current[old.id] is not old], written)


def closing_texts(fold: Fold, events: Iterable[Event]) -> list[str]:
    """The last words of each turn that these events complete. It uses `fold` up."""
    facts = (fact for event in events for fact in log.read(fold, event))
    return [fact.turn.closing_text for fact in facts if isinstance(fact, Ending) and fact.kind == "completed"]


def _conclude(
    ending: Ending, child: Child, fold: Fold, answers: Mapping[str, Answer], lost: list[Message], now: float
) -> Message | None:
    verdict = judge(ending, child.spec, fold, answers, {message.state for message in lost})
    # Derived from the turn, so reading the same events twice cannot make a second message.
    id_ = f"{child.id}/turn-{ending.turn.number}"
    if isinstance(verdict, Repair):
        text = wording.repair_request(verdict.mistake)
        return Message(f"{id_}/repair", Kind.PROMPT, child.parent, child.id, child.name, text, now)
    return result_message(id_, child, verdict, now) if verdict else None


def result_message(id_: str, child: Child, report: Report, now: float) -> Message:
    return Message(id_, Kind.RESULT, child.id, child.parent, child.name, report, now)
