"""What an agent asks of a person, and how much of it may be granted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .child import Child, Sandbox, narrowest


@dataclass(frozen=True, kw_only=True)
class Approval:
    """An agent asks for leave to make one tool call, or asks a person a question."""

    kind: Literal["approval", "question"]
    path: tuple[str, ...]
    """The child's name, after those of the children above it. Empty for the agent of `run`."""
    session_id: str
    text: str
    """The reason that it gave, or the question."""
    tool: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    sandbox: Sandbox | None = None
    """The wider sandbox that it wants for this call."""
    options: Mapping[str, str] = field(default_factory=dict)
    """The answers that it suggests, each with its description."""
    multiple: bool = False
    """Whether several of them may be chosen."""

    @property
    def name(self) -> str | None:
        return self.path[-1] if self.path else None


def may_grant(wanted: Sandbox | None, line: Iterable[Child], *, planning: bool) -> bool:
    """`line` is the asking child and those above it. A registry's request sets a sandbox as a template does."""
    bounds = (child.spec.rights.sandbox if child.spec.from_registry else child.spec.template.sandbox for child in line)
    return wanted is None or narrowest(wanted, *bounds, "read-only" if planning else None) == wanted
