"""What the command line has set."""

from dataclasses import dataclass
from pathlib import Path

from ..core.children.child import Sandbox
from ..core.config.models import Budget, Route
from ..profile.layout import Profile


@dataclass(frozen=True, kw_only=True)
class Terms:
    profile: Profile
    cwd: Path | None
    sandbox: Sandbox
    call_seconds: float
    run_id: str | None
    budget: Budget | None
    route: Route | None
