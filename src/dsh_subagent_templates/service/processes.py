"""Decides whether the process that has a session's work still lives, and what its clocks last read."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from ..core.children.child import Child
from ..core.children.run_ids import PROGRAM_PREFIX
from ..core.life import states
from ..core.life.states import SessionState
from ..store.leases import Leases


@dataclass(frozen=True)
class Clock:
    wall: Callable[[], float] = time.time
    steady: Callable[[], float] = time.monotonic
    """For durations, since the wall clock can be set."""


@dataclass(frozen=True)
class Processes:
    _leases: Leases
    clock: Clock = Clock()
    epoch: str | None = None
    """Names the DSH process that we serve. A command that needs no DSH has none."""
    open: Collection[str] = ()
    """The sessions that are open in that process."""

    def lives(self, epoch: str | None) -> bool:
        return self._leases.lives(epoch)

    def beat(self) -> float:
        """Note that this process still lives, and return the time of day."""
        self._leases.beat(now := self.clock.wall(), self.clock.steady())
        return now

    def steady(self, epoch: str) -> float:
        """The monotonic clock, which stands still for a process that has died."""
        return self.clock.steady() if self.lives(epoch) else self._leases.last_beat(epoch)[1]

    def died_at(self, epoch: str | None) -> float | None:
        """The time of day of the last beat, which is 0 if none is known. None while the process lives."""
        return None if self.lives(epoch) else self._leases.last_beat(epoch)[0]

    def runs(self, child: Child) -> bool:
        """Whether the child has work, and a living process does that work or will start it."""
        starter = child.parent if child.state is SessionState.QUEUED else child.id
        return child.state in states.ACTIVE and (starter in self.open or self.lives(child.holder))

    def has_lost(self, child: Child) -> bool:
        """Whether the child's process died at work. A queued child still starts when its parent is next opened."""
        starts_later = child.state is SessionState.QUEUED and not child.parent.startswith(PROGRAM_PREFIX)
        return child.state in states.ACTIVE and not starts_later and not self.runs(child)
