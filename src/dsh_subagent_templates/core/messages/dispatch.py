"""Decides which of a recipient's messages go out now, and when to look again."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..life.step import Life
from ..log.fold import Fold
from .message import Kind, Message, State

ANSWERING_SECONDS = 0.5
"""So soon after a notice, a running parent is still on that batch; one more would cost its own request."""
_READING_SECONDS = 0.05


@dataclass(frozen=True)
class Plan:
    send: tuple[Message, ...] = ()
    again_at: float | None = None
    batching: bool = False


def has_work(messages: Sequence[Message], fold: Fold, life: Life) -> bool:
    """Whether these messages will start a turn, as a held one does if its call is lost."""
    waiting = (State.PENDING, State.HELD) if _inbox_waits(fold, life) else (State.PENDING, State.HELD, State.QUEUED)
    return any(message.state in waiting and is_heard(message, life) for message in messages)


def is_heard(message: Message, life: Life) -> bool:
    """After Stop all, what children send waits for a person."""
    return not life.muted or message.kind is Kind.PROMPT


def _inbox_waits(fold: Fold, life: Life) -> bool:
    """After a stop, the messages in the inbox wait for a new one."""
    return fold.stopped and not life.resumed


def plan(
    messages: Sequence[Message],
    fold: Fold,
    life: Life,
    now: float,
    *,
    running: bool,
    resting: bool,
    batch_seconds: float,
) -> Plan:
    """`messages` are the undelivered ones, oldest first.

    `resting` is idle, or running only to wait for children. `batch_seconds` is 0 when no child works.
    """
    messages = [message for message in messages if is_heard(message, life)]
    ready, again_at = _in_order(messages, fold, now, running)
    fresh = [message for message in ready if message.state is State.PENDING]
    if not fresh:
        wake = not running and fold.parked and not _inbox_waits(fold, life)
        return Plan(tuple(ready) if wake else (), again_at)
    joins_others = any(message.state is State.QUEUED for message in messages) and not _inbox_waits(fold, life)
    if batch_seconds and not joins_others and all(message.kind is Kind.RESULT for message in fresh):
        until = min(message.changed_at for message in fresh) + batch_seconds
        if not resting:
            arriving = any(m.state is State.CLAIMED and m.kind is Kind.RESULT for m in messages)
            until = min(until, (now if arriving else fold.noticed_at) + ANSWERING_SECONDS)
        if now < until <= now + batch_seconds:  # a later time means that the clock was set back
            return Plan((), min(until, again_at or until), batching=True)
    return Plan(tuple(ready), again_at)


def _in_order(messages: Sequence[Message], fold: Fold, now: float, running: bool) -> tuple[list[Message], float | None]:
    """What can be (re)sent without overtaking an earlier message of the same sender."""
    ready: list[Message] = []
    blocked: set[str] = set()
    resending: set[str] = set()
    reading = {message.sender for message in messages if message.state is State.CLAIMED}
    due: list[float] = []
    for message in messages:
        if message.sender in reading and message.state is State.PENDING:
            due.append(now + _READING_SECONDS)
        if message.sender in blocked or message.state is State.CANCELED:
            continue
        if message.state is State.QUEUED:
            if not running or message.sender in resending:
                ready.append(message)
            elif message.id in fold.inbox["next-turn"]:
                blocked.add(message.sender)
        elif message.state is not State.PENDING:
            blocked.add(message.sender)
        elif message.changed_at <= now < message.due_at:
            blocked.add(message.sender)
            due.append(message.due_at)
        else:
            ready.append(message)
            resending.add(message.sender)
    return ready, min(due, default=None)
