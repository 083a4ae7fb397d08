"""When things happen, on the clock of DSH's logs."""

import time
from dataclasses import dataclass


def now():
    return time.time() * 1000


@dataclass(frozen=True)
class Kill:
    kind: str
    began: float
    ended: float
    """When the victim was surely gone."""
    half_written: bool = False
    """It cut a merge or an undo that was swapping the user's files."""


@dataclass
class Cues:
    """Ties the load to the kills, and lets a kill wait for a short phase that a blind one would seldom hit."""

    rounds: int = 0
    """One for each kill."""
    is_open: bool = False
    """The next kill waits for the chat to make work."""
    wanted: str | None = None
    """The phase that the next kill waits for."""

    def begin(self, phase):
        if self.wanted == phase:
            self.wanted = None
