"""What a child's work came to."""

from collections.abc import Mapping
from typing import Literal

from ..changes import Change, CheckState
from ..children.usage import Tokens
from ..stored import Stored
from .causes import Cause, CauseCode

DENIED = "Denied to this subagent:"
Outcome = Literal["completed", "max-tokens", "failed", "budget", "restart", "interrupted"]


class Attempt(Stored):
    """One template's go at a child's work, with all that it and its own subagents have used."""

    template: str
    outcome: Outcome | None = None
    """None while it is at work."""
    cause: Cause | None = None
    usage: Tokens = Tokens()
    cost: float | None = None
    seconds: float = 0
    session: str

    @property
    def cause_code(self) -> CauseCode | None:
        return self.outcome and _code(self.outcome, self.cause)


class Report(Stored):
    """One result. Only with the outcome `completed` is `text` a whole answer.

    An `interrupted` one is kept for whoever asks, and never sent.
    """

    outcome: Outcome
    text: str = ""
    cause: Cause | None = None
    structured: bool = False
    """Whether the whole text is JSON that matches the template's schema."""
    route: str | None = None
    denied: str = ""
    """What an outside agent was not permitted to do, if that is not in `text`, which must stay JSON."""
    moved_from: tuple[str, ...] = ()
    """Routes of the pool that this turn left after an error."""
    usage: Tokens = Tokens()
    """Of the task so far, with all the work below it."""
    cost: float | None = None
    """The same in US dollars; None if a price is unknown."""
    seconds: float = 0
    estimated: bool = False
    """The usage, and so the cost, holds an estimate."""
    has_work_below: bool = False
    """The usage includes some of the child's own subagents."""
    jobs: tuple[str, ...] = ()
    """Background jobs that still ran."""
    changes: tuple[Change, ...] | None = None
    """Of an isolated child, since its start or its last merge."""
    changes_problem: str | None = None
    """Why they are not known."""
    ignored: tuple[str, ...] = ()
    """What it left on paths that Git ignores, which no merge takes."""
    verified: bool | None = None
    """Whether `check` is `passed`. None if the template's `verify` was not run."""
    edited: tuple[str, ...] = ()
    """The files that judge the work, if it passes only with its own edits to them."""
    stale: bool = False
    """It has a check, which has not seen its files as they are."""
    calls: int | None = None
    """How many tool calls the task made."""
    missing_skills: tuple[str, ...] | None = None
    """Those of an imported agent that were not found."""
    attempts: tuple[Attempt, ...] = ()
    """If the task was escalated: every attempt, with this one last. `usage`, `cost` and `seconds` cover them all."""
    whole_text_file: str | None = None
    """Set when `text` was cut for its size."""

    @property
    def check(self) -> CheckState:
        if self.stale or self.edited:
            return "stale" if self.stale else "edited"
        return "none" if self.verified is None else "passed" if self.verified else "failed"

    def with_work(self, fields: Mapping[str, object] | None) -> "Report":
        """With what was read of the child's files. A pass does not hold for files that have changed since."""
        report = self.model_copy(update=fields)
        return report.model_copy(update={"verified": False}) if report.stale and report.verified else report

    @property
    def code(self) -> CauseCode | None:
        """Why the task did not complete."""
        return _code(self.outcome, self.cause)


def _code(outcome: Outcome, cause: Cause | None) -> CauseCode | None:
    if outcome == "completed":
        return None
    return cause.code if cause else "budget.shared" if outcome == "budget" else outcome
