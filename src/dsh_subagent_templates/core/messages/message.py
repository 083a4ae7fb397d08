"""The life of a message, as one table.

Every step but the first is learnt from the recipient's durable log, never from our having sent it.
That is why a crash can neither lose a message nor repeat it.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

from ..life.causes import Cause
from ..life.reports import Report

RESENDS = 3
REPAIR_SUFFIX = "/repair"
"""Ends the id of a prompt that we wrote ourselves, to have the child mend its work."""
RESUME_SUFFIX = "/resume"
"""The same, to have it go on with work that was cut off."""


class Kind(StrEnum):
    PROMPT = "prompt"  # parent to child
    QUESTION = "question"  # child to parent
    RESULT = "result"  # child to parent
    STALL = "stall"  # about a child, to its parent


class State(StrEnum):
    HELD = "held"  # kept for a call that waits for it
    PENDING = "pending"
    QUEUED = "queued"  # in the recipient's inbox
    CLAIMED = "claimed"  # taken by a step that has not logged it yet
    CANCELED = "canceled"  # removed from the inbox; what follows tells a person from a shutdown
    SEEN = "seen"
    DROPPED = "dropped"


class Signal(StrEnum):
    INSERTED = "inserted"
    TAKEN = "taken"
    REMOVED = "removed"
    LOGGED = "logged"
    CALL_ENDED = "call ended"
    # The rest concern every message of the recipient.
    STEPPED = "next step"
    FAILED = "turn failed"
    STOPPED = "stopped"
    RESTARTED = "restart"


TRANSITIONS: dict[tuple[State, Signal], State] = {
    (State.HELD, Signal.LOGGED): State.SEEN,
    (State.HELD, Signal.CALL_ENDED): State.PENDING,
    (State.PENDING, Signal.INSERTED): State.QUEUED,
    (State.PENDING, Signal.LOGGED): State.SEEN,
    (State.QUEUED, Signal.TAKEN): State.CLAIMED,
    (State.QUEUED, Signal.REMOVED): State.CANCELED,
    (State.CLAIMED, Signal.LOGGED): State.SEEN,
    (State.CLAIMED, Signal.INSERTED): State.QUEUED,
    (State.CLAIMED, Signal.FAILED): State.PENDING,
    (State.CLAIMED, Signal.RESTARTED): State.PENDING,
    (State.CLAIMED, Signal.STOPPED): State.DROPPED,
    (State.CANCELED, Signal.INSERTED): State.QUEUED,
    (State.CANCELED, Signal.RESTARTED): State.PENDING,
    (State.CANCELED, Signal.STOPPED): State.DROPPED,
    (State.CANCELED, Signal.STEPPED): State.DROPPED,
}
ReasonCode = Literal[
    "held", "step", "reading", "canceled", "slot", "stopped", "batch", "closed", "unasked", "archived", "unread",
    "ended", "deleted", "discarded", "removed", "given-up", "failed", "unreadable",
]  # fmt: skip
"""Why a message waits and, in the second line, why it was dropped."""


@dataclass(frozen=True)
class Reason:
    code: ReasonCode
    cause: Cause | None = None
    """Why the recipient's turn or task failed."""


_DROP_REASONS = {Signal.STOPPED: Reason("discarded"), Signal.STEPPED: Reason("removed")}


@dataclass(frozen=True)
class Message:
    id: str
    kind: Kind
    sender: str
    recipient: str
    name: str
    """The name of the child at either end."""
    body: str | Report
    changed_at: float
    state: State = State.PENDING
    call_key: str | None = None
    failures: int = 0
    reason: Reason | None = None

    @property
    def settled(self) -> bool:
        return self.state in (State.SEEN, State.DROPPED)

    @property
    def begins_task(self) -> bool:
        return self.kind is Kind.PROMPT and not self.id.endswith((REPAIR_SUFFIX, RESUME_SUFFIX))

    @property
    def due_at(self) -> float:
        """A resend waits a little longer each time, so that a passing fault does not use up all three."""
        return self.changed_at + 0.25 * 3.0 ** (self.failures - 1) if self.failures else 0


def advance(message: Message, signal: Signal, now: float, cause: Cause | None = None) -> Message:
    """The message after `signal`; the same object if the signal means nothing to it."""
    state = TRANSITIONS.get((message.state, signal))
    if state is None:
        return message
    failures, reason = message.failures, _DROP_REASONS.get(signal)
    if signal is Signal.FAILED:
        failures += 1
        state, reason = (
            (State.DROPPED, Reason("given-up", cause)) if failures > RESENDS else (state, Reason("unread", cause))
        )
    return replace(message, state=state, failures=failures, reason=reason, changed_at=now)
