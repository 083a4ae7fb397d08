"""What a session and all below it have spent, counted in tasks, and whether that is still within a budget.

A task begins when the session's parent or a person speaks to it. Nothing else renews a budget.
"""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ..config.models import Budget, TreeBudget
from .lifecycle import ChildState
from .usage import Spend, money


@dataclass(frozen=True)
class Stop:
    """Why a session was stopped, and what the stop found."""

    outcome: Literal["interrupted", "budget", "failed"] = "interrupted"
    cause: str | None = None
    found: ChildState = ChildState.IDLE
    """The state that it was in."""
    by_person: bool = False
    """A person's Stop has ended the turn already."""
    cut: bool = False
    """Work is known to have been cut short, in it or below it."""
    done: bool = False
    """The host has carried it out."""
    paused: bool = False
    """Only its run's end or cap stopped it, so it goes on if that run is taken up again."""


@dataclass(frozen=True)
class Stopwatch:
    """Runs on the monotonic clock, whose readings can be compared only while one DSH process lives."""

    elapsed: float = 0
    since: float | None = None
    epoch: str | None = None

    def read(self, now: float, epoch: str) -> float:
        return self.elapsed + (now - self.since if self.since is not None and epoch == self.epoch else 0)

    def set(self, running: bool, now: float, epoch: str) -> "Stopwatch":
        return Stopwatch(self.read(now, epoch), now if running else None, epoch)


class Account(BaseModel):
    """Stored for each child, and for each session that has children. The sums only grow; the rest are marks in them."""

    model_config = ConfigDict(defer_build=True)

    own: Spend = Spend()
    below: Spend = Spend()
    own_before_task: Spend = Spend()
    below_before_task: Spend = Spend()
    renewed_by: str | None = None
    """The message that began the task."""
    reported: Spend = Spend()
    """The total at the last report."""
    report_from: Spend = Spend()
    """A message that arrives in mid-work renews the budget, but the next report still covers all of that work."""
    watch: Stopwatch = Stopwatch()
    stop: Stop | None = None
    stops: int = 0
    """How many were reported, which gives each report its own id."""

    @property
    def total(self) -> Spend:
        return self.own + self.below

    @property
    def task(self) -> Spend:
        return self.own - self.own_before_task + self.task_below

    @property
    def task_below(self) -> Spend:
        return self.below - self.below_before_task

    def renew(self, message: str) -> None:
        self.own_before_task, self.below_before_task = self.own, self.below
        self.renewed_by, self.watch, self.stop = message, Stopwatch(), None

    def close_report(self) -> Spend:
        """What a report made now covers."""
        self.reported = self.total
        return self.reported - self.report_from


def with_defaults(budget: Budget | None, defaults: Budget | None) -> Budget | None:
    return Budget(**{**defaults.dump(), **budget.dump()}) if budget and defaults else budget or defaults


def spent(budget: TreeBudget, spend: Spend, seconds: float = 0) -> str | None:
    """The part of the budget that forbids another model request."""
    if isinstance(budget, Budget):
        if budget.steps and spend.steps >= budget.steps:
            return f"step budget of {budget.steps}"
        if budget.seconds and seconds >= budget.seconds:
            return f"time budget of {budget.seconds:g} s"
    if budget.tokens and spend.input + spend.output >= budget.tokens:
        return f"token budget of {budget.tokens:,}"
    if budget.cost and round(spend.dollars, 12) >= budget.cost:
        return f"cost budget of {money(budget.cost)}"
    return None


def no_price(route: str) -> str:
    return f"the price of {route} is not known: add `{route}: {{input: ..., output: ...}}` under `prices`"
