"""Names the moments between a commit and its effect, where a crash would hurt if anywhere."""

from typing import Literal

Point = Literal[
    "child-recorded",
    "session-created",
    "message-recorded",
    "message-sent",
    "result-read",
    "result-recorded",
    "result-returned",
    "receipt-read",
    "wait-returned",
    "stop-recorded",
    "turn-halted",
    "delete-recorded",
    "session-closed",
]


def reached(point: Point, session: str) -> None:
    """Does nothing. The crash tests replace it, to kill a process exactly here."""
