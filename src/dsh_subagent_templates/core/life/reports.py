"""What a child's work came to."""

from typing import Literal

from ..changes import Change
from ..children.usage import Tokens
from ..stored import Stored
from .causes import Cause, CauseCode

DENIED = "Denied to this subagent:"
Outcome = Literal["completed", "max-tokens", "failed", "budget", "restart", "interrupted"]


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
    """Whether the template's `verify` passed. None if it was not run."""
    missing_skills: tuple[str, ...] | None = None
    """Those of an imported agent that were not found."""
    whole_text_file: str | None = None
    """Set when `text` was cut for its size."""

    @property
    def code(self) -> CauseCode | None:
        """Why the task did not complete."""
        if self.outcome == "completed":
            return None
        return self.cause.code if self.cause else "budget.shared" if self.outcome == "budget" else self.outcome
