"""What one `Subagents` has done so far."""

from dataclasses import dataclass, field

from ..core.children.approvals import Approval
from ..core.children.usage import Tokens


@dataclass(frozen=True, kw_only=True)
class Totals:
    """Over every `run` and every child."""

    run_ids: tuple[str, ...] = ()
    """For `dsh-subagents log --run`, oldest first: one for each `run`, and one for all spawned children."""
    usage: Tokens = field(default_factory=Tokens)
    cost: float | None = 0
    """In US dollars. None if a price is unknown."""
    estimated: bool = False
    """The usage and the cost hold an estimate."""
    denied: tuple[Approval, ...] = ()
    """The approvals that were not granted, and the questions that were not answered."""
