"""When things happen, on the clock of DSH's logs."""

import threading
import time
from collections import defaultdict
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


class Cues:
    """Ties the load to the kills, and lets a kill wait for a short phase that a blind one would seldom hit."""

    def __init__(self):
        self.wanted, self.rounds = None, 0
        self.is_open = False
        """The next kill waits for work to strike at."""
        self._begun = defaultdict(threading.Event)

    def begin(self, phase):
        self._begun[phase].set()

    def wait_for(self, phase, seconds):
        self._begun[phase].clear()
        self.wanted = phase
        self._begun[phase].wait(seconds)
        self.wanted = None
