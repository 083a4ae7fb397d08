"""A child: what was decided at the call, and where it stands."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ..config.models import Model, Route, Template, TreeBudget
from ..life import states
from ..life.states import SessionState, Status
from ..stored import AS_JSON, Stored, unchecked
from .equipment import Equipment
from .hiding import Hiding
from .isolation import Isolation

ID_PREFIX = "subagent-"
CHILD_VARIABLE = "SUBAGENT_TEMPLATES_CHILD"
"""Set in the environment of what we start for a child. DSH would not pass on a name that begins with `DSH_`."""
OUTSIDE_PROVIDER = "subagent-backend"
"""The model route that stands for outside backends; the model is the backend's name."""

Sandbox = Literal["read-only", "workspace-write", "danger-full-access"]
StoredRoute = Annotated[Route, unchecked(Route), AS_JSON]
_NARROWEST_FIRST: tuple[Sandbox, ...] = ("read-only", "workspace-write", "danger-full-access")


class Rights(Stored):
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
    planning: bool = False
    """It is in plan mode, so nothing may be changed on its behalf."""


class Successor(Stored):
    """A later attempt, as it was settled at the call."""

    id: str
    spec: "Spec"


class Escalation(Stored):
    """A child's place among the attempts of `escalate`. Each attempt is a child, and they have one name in turn."""

    earlier: tuple[str, ...] = ()
    """The ids of the attempts that failed before it."""
    later: tuple[Successor, ...] = ()
    """The attempts that are left."""
    ordered: Annotated[Template, unchecked(Template), AS_JSON] | None = None
    """The first attempt's template, in the later ones."""
    handed_to: str | None = None
    """The id of the attempt that has taken its place."""


class Spec(Stored):
    """Everything that a child keeps, whatever later happens to the configuration."""

    template: Annotated[Template, unchecked(Template), AS_JSON]
    """With the default budget filled in."""
    root: str
    cwd: str
    rights: Rights
    preset: str | None = None
    route: StoredRoute | None = None
    """Absent until a pooled child leaves the queue."""
    pool: tuple[StoredRoute, ...] = ()
    nearest_effort: bool = False
    fork_before: int | None = None
    """It inherits the turns that had ended at this place in its parent's log."""
    deepest: int | None = None
    """A bound on depth that its starter set, besides `maxDepth`."""
    from_registry: bool = False
    """A program started it as a run of the provider registry, which then fires the events itself."""
    unwatched: bool = False
    """Its parent is code, which cannot act on a stall, so a stall that lasts ends the task."""
    isolation: Isolation | None = None
    """With it, `root` and `cwd` are in its checkout."""
    equipment: Equipment | None = None
    hiding: Hiding | None = None
    order: str | None = None
    """A digest of its prompt and folder, where a repeated call must find it again."""
    escalation: Escalation | None = None
    tree_budget: Annotated[TreeBudget, unchecked(TreeBudget), AS_JSON] | None = None
    """The project's, which holds for the whole tree besides the user's."""
    from_top: tuple[str, ...] = ()
    """Those of `verify` and `setup` that are the project's, and so run at the top of the checkout."""

    def folder_of(self, command: Literal["verify", "setup"]) -> str:
        return self.root if command in self.from_top else self.cwd

    @property
    def ordered(self) -> Template:
        """The template that the parent asked for, which another may have taken over from."""
        return (self.escalation and self.escalation.ordered) or self.template

    @property
    def earlier_attempts(self) -> tuple[str, ...]:
        return self.escalation.earlier if self.escalation else ()

    @property
    def parents_folder(self) -> str:
        return self.isolation.source if self.isolation else self.root

    @property
    def outside(self) -> bool:
        """Whether another agent, not DSH's own loop, does the work."""
        return self.route is not None and self.route.provider == OUTSIDE_PROVIDER


@dataclass(frozen=True)
class Child:
    id: str
    ancestors: tuple[str, ...]
    """From the top session down to its parent."""
    name: str
    spec: Spec
    state: SessionState
    created_at: float
    awaited_by: str | None = None
    """The foreground call that gets the next result."""
    holder: str | None = None
    """The DSH process that last ran the child."""

    @property
    def parent(self) -> str:
        return self.ancestors[-1]

    @property
    def top(self) -> str:
        return self.ancestors[0]

    @property
    def depth(self) -> int:
        return len(self.ancestors)

    @property
    def handed_to(self) -> str | None:
        """Set if it is a failed attempt: the id of the next."""
        return self.spec.escalation.handed_to if self.spec.escalation else None

    @property
    def attempt_ids(self) -> set[str]:
        """Of all the sessions that have had its work or may get it."""
        later = self.spec.escalation.later if self.spec.escalation else ()
        return {*self.spec.earlier_attempts, self.id, *(successor.id for successor in later)}

    @property
    def deleted(self) -> bool:
        return self.state in states.DELETED

    @property
    def ended(self) -> bool:
        return self.state in states.ENDED

    @property
    def status(self) -> Status:
        return states.status(self.state)


def narrowest(*sandboxes: Sandbox | None) -> Sandbox:
    return min(filter(None, sandboxes), key=_NARROWEST_FIRST.index)


def rights_for(template: Template, caller: Caller) -> Rights:
    """The parent's rights, narrowed by the template and by plan mode. With nobody to ask, approvals are refused."""
    parent = caller.rights
    sandbox = narrowest(parent.sandbox, template.sandbox, "read-only" if caller.planning else None)
    if template.hide:  # with full access it could move a hidden file, or change what hides it
        sandbox = narrowest(sandbox, "workspace-write")
    approval = parent.approval if caller.attended else "never"
    if parent.reviewed and (sandbox != parent.sandbox or template.outside):
        # The reviewer does not come along, and any write without it would be a wider right.
        return Rights(sandbox="read-only", approval=approval)
    return Rights(sandbox=sandbox, approval=approval, reviewed=parent.reviewed)


def is_outdated(spec: Spec, template: Template, caller: Caller) -> bool:
    """Whether a child that was started now on this template could answer differently."""
    route = ("provider", "model", "pool", "backend", "reasoning_effort")
    keys = (*route, "persona", "skills", "mcp_servers", "functions", "verify", "protect", "setup", "env", "hide")
    inherited = template.inherit_route and spec.template.inherit_route and spec.route
    has_moved = bool(inherited) and str(spec.route) != str(caller.route)
    return has_moved or any(getattr(spec.ordered, key) != getattr(template, key) for key in keys)
