"""What an isolated child changed, and what came of merging it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Change:
    """One changed file. `path` is relative to the top of the repository."""

    path: str
    added: int
    removed: int
    """Lines. Both are 0 for a binary file."""
    kind: Literal["added", "modified", "deleted", "renamed"] = "modified"
    binary: bool = False
    old_path: str | None = None
    """Of a renamed file."""


@dataclass(frozen=True)
class Merge:
    """`files` are those that were written or, with `conflict`, those that the child has to resolve."""

    status: Literal["merged", "conflict", "nothing"]
    files: tuple[str, ...] = ()
