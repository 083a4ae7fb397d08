"""Moves one recipient's messages on, by the receipts in its log."""

from collections.abc import Sequence

from ..log.events import Receipt
from .message import Message, State, advance


class Receipts:
    def __init__(self, undelivered: Sequence[Message], now: float) -> None:
        self.unread: set[State] = set()
        """The new states of the messages that a step had taken, and that the latest receipt moved."""
        self._before, self._now = undelivered, now
        self._current = {message.id: message for message in undelivered}

    def apply(self, receipt: Receipt) -> list[Message]:
        """Returns the messages that moved."""
        current = self._current
        concerned = list(current.values()) if receipt.id is None else filter(None, [current.get(receipt.id)])
        pairs = ((old, advance(old, receipt.signal, self._now, receipt.cause)) for old in concerned)
        moved = [(old, new) for old, new in pairs if new is not old]
        current.update((new.id, new) for _, new in moved)
        self.unread = {new.state for old, new in moved if old.state is State.CLAIMED}
        return [new for _, new in moved]

    @property
    def advanced(self) -> list[Message]:
        """Every message that has moved, as it is now."""
        return [self._current[old.id] for old in self._before if self._current[old.id] is not old]
