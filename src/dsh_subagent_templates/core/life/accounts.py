"""What a session has used since it began: tokens, money and working time, in sums that only grow."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..children.usage import Spend

SteadyClock = Callable[[str], float]
"""The monotonic clock as one DSH process sees it: the present while that process lives, and then its last reading."""


@dataclass(frozen=True)
class Tally:
    """An account at one moment, or the difference between two."""

    own: Spend = field(default_factory=Spend)
    below: Spend = field(default_factory=Spend)
    seconds: float = 0
    workflows: Spend = field(default_factory=Spend)
    """The part of `own` that DSH's own subagents used, such as a workflow's."""
    failed_attempts: Spend = field(default_factory=Spend)
    """What the attempts before this one used. `seconds` includes theirs."""

    @property
    def this_attempt(self) -> Spend:
        """What the session's budget counts."""
        return self.own + self.below

    @property
    def total(self) -> Spend:
        return self.this_attempt + self.failed_attempts

    def __sub__(self, earlier: "Tally") -> "Tally":
        return Tally(
            self.own - earlier.own,
            self.below - earlier.below,
            max(self.seconds - earlier.seconds, 0),
            self.workflows - earlier.workflows,
            self.failed_attempts - earlier.failed_attempts,
        )


@dataclass(frozen=True)
class Stopwatch:
    """Counts the time in which a child, or anything below it, is at work. The time that DSH is down does not count."""

    elapsed: float = 0
    since: float = 0
    epoch: str | None = None
    """The DSH process on whose clock the stopwatch runs. None while it stands."""

    def read(self, clock: SteadyClock) -> float:
        return self.elapsed + (0 if self.epoch is None else max(clock(self.epoch) - self.since, 0))

    def set(self, epoch: str | None, clock: SteadyClock) -> "Stopwatch":
        """Run from now on the clock of this process or, with none, stand still."""
        return Stopwatch(self.read(clock), 0 if epoch is None else clock(epoch), epoch)


@dataclass
class Account:
    own: Spend = field(default_factory=Spend)
    below: Spend = field(default_factory=Spend)
    watch: Stopwatch = field(default_factory=Stopwatch)
    workflows: Spend = field(default_factory=Spend)
    has_work_below: bool = False
    failed_attempts: Spend = field(default_factory=Spend)
    earlier_seconds: float = 0
    """The time of the failed attempts, at which `watch` began."""

    def tally(self, clock: SteadyClock) -> Tally:
        return Tally(self.own, self.below, self.watch.read(clock), self.workflows, self.failed_attempts)
