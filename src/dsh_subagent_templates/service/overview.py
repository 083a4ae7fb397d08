"""What people are shown, read from the store alone. It needs no host, so `status` can use it."""

from dataclasses import dataclass

from ..core.children.child import Child, ChildState
from ..core.delivery.messages import Message, State
from ..core.delivery.reports import Report, Usage
from ..store import Store

_WAITS = {
    State.HELD: "it is kept for the call that waits for it",
    State.QUEUED: "it is in the recipient's inbox, for its next step",
    State.CLAIMED: "the recipient is reading it",
    State.CANCELED: "it was taken out of the inbox; if a shutdown did that, it is sent again",
}


@dataclass(frozen=True)
class Overview:
    child: Child
    route: str | None
    """The one really in use."""
    usage: Usage
    last: Report | None
    """With the start of its text."""
    waiting_for: str | None
    """`approval` or `answer`, while it waits for a person."""
    has_session: bool


def overview(store: Store, child: Child) -> Overview:
    fold = store.cursors.fold(child.id)
    route = fold.route or child.spec.route
    waits = fold.turn.waits.values() if fold.turn and child.state is ChildState.WORKING else ()
    has_session = store.cursors.has(child.id)
    return Overview(child, str(route) if route else None, fold.usage, fold.last, next(iter(waits), None), has_session)


def why_unseen(store: Store, message: Message) -> str:
    """Why a message waits, or why it was dropped."""
    if message.state is State.QUEUED and store.cursors.fold(message.recipient).stopped:
        return "its recipient was stopped; it is read with the next message"
    if message.state in _WAITS:
        return _WAITS[message.state]
    recipient = store.children.get(message.recipient)
    if message.state is State.PENDING and recipient and recipient.state is ChildState.QUEUED:
        return "its recipient waits for a free slot"
    return message.reason or "its recipient is not open in any DSH process"
