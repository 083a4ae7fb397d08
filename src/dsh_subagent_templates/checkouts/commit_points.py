"""Names the moments between a commit and its effect, where a crash would hurt if anywhere."""

from typing import Literal

Point = Literal[
    "checkout-recorded",
    "history-pinned",
    "checkout-filled",
    "checkout-ready",
    "merge-journaled",
    "merge-staged",
    "file-set-aside",
    "file-written",
    "file-restored",
    "merge-committed",
    "commit-planned",
    "commit-staged",
    "branch-moved",
    "branch-made",
    "removal-recorded",
    "checkout-moved",
    "checkout-packed",
    "checkout-deleted",
    "checkout-unpacked",
]


def reached(point: Point) -> None:
    """Does nothing. The crash tests replace it, to kill a process exactly here."""
