"""A child: what was decided at the call, and where it stands."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, cast

from ..config.models import Model, Route, Template

ID_PREFIX = "subagent-"
OUTSIDE_PROVIDER = "subagent-backend"
"""The model route that stands for outside backends; the model is the backend's name."""

Sandbox = Literal["read-only", "workspace-write", "danger-full-access"]
Status = Literal["queued", "working", "idle", "ended"]
_NARROWEST_FIRST: tuple[Sandbox, ...] = ("read-only", "workspace-write", "danger-full-access")


class Rights(Model):
    """What a session may do. `reviewed` is DSH's `auto` preset: full access, checked by a reviewer."""

    sandbox: Sandbox = "read-only"
    approval: Literal["ask", "never"] = "never"
    reviewed: bool = False


class Caller(Model):
    """A delegating session at the moment of its call."""

    id: str
    root: str
    """The workspace, which is also the only place that `workspace-write` may change."""
    cwd: str
    rights: Rights
    route: Route | None = None
    preset: str | None = None
    seq: int = 0
    attended: bool = False
    """Whether a person can answer approvals."""


class Spec(Model):
    """Everything that a child keeps, whatever later happens to the configuration."""

    template: Template
    root: str
    cwd: str
    rights: Rights
    preset: str | None = None
    route: Route | None = None
    """Absent until a pooled child leaves the queue."""
    pool: tuple[Route, ...] = ()
    nearest_effort: bool = False
    fork_before: int | None = None


class ChildState(StrEnum):
    QUEUED = "queued"
    WORKING = "working"  # holds one of its parent's slots
    IDLE = "idle"
    ENDED = "ended"  # archived or missing, which the user can undo
    DELETING = "deleting"
    DELETED = "deleted"


@dataclass(frozen=True)
class Child:
    id: str
    parent: str
    name: str
    depth: int
    spec: Spec
    state: ChildState
    created_at: float
    awaited_by: str | None = None
    """The foreground call that gets the next result."""

    @property
    def deleted(self) -> bool:
        return self.state in (ChildState.DELETING, ChildState.DELETED)

    @property
    def ended(self) -> bool:
        return self.deleted or self.state is ChildState.ENDED

    @property
    def status(self) -> Status:
        return "ended" if self.ended else cast(Status, self.state.value)


def rights_for(template: Template, parent: Rights, *, attended: bool) -> Rights:
    """The parent's rights, narrowed by the template. With nobody to ask, approvals are refused."""
    sandbox = min(parent.sandbox, template.sandbox or parent.sandbox, key=_NARROWEST_FIRST.index)
    approval = parent.approval if attended else "never"
    if parent.reviewed and (sandbox != parent.sandbox or template.outside):
        # The reviewer does not come along, and any write without it would be a wider right.
        return Rights(sandbox="read-only", approval=approval)
    return Rights(sandbox=sandbox, approval=approval, reviewed=parent.reviewed)
