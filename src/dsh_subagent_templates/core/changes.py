"""What an isolated child changed, and what came of merging it."""

from dataclasses import dataclass, field
from typing import Literal, Self

KEEP_DAYS = 30
"""How long a merge or a removed checkout can be had back, unless a person prunes it sooner."""

CheckState = Literal["passed", "failed", "edited", "stale", "none"]
"""Of a child's work as it is. `edited` work passes only with its own edits to what judges it. No check has seen `stale`
work, and `none` has no check set."""


@dataclass(frozen=True, slots=True)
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
class CheckResult:
    """What a template's check found in one set of files."""

    state: Literal["passed", "failed", "edited"]
    ending: str = ""
    """Of a check that failed. It completes "The check ...", as in "exited with status 1"."""
    output: str = ""
    edited: tuple[str, ...] = ()
    mendable: bool = True
    """False if the failure is no fault of the work."""
    at_merge: bool = False


@dataclass(frozen=True)
class Merge:
    """`files` are those that were written or, with `conflict`, those that the child has to resolve."""

    status: Literal["merged", "conflict", "check-failed", "nothing"]
    files: tuple[str, ...] = ()
    commit: str | None = None
    """The commit that was made of the work, if one was asked for."""
    edited: tuple[str, ...] = ()
    """The files that judge the work, if it passes only with its own edits to them."""
    output: str = ""
    """With `check-failed`, the end of the check's output."""
    parent_fails: bool = False
    """With `check-failed`: the check fails without this work too."""
    branch: str | None = field(default=None, compare=False)
    """The branch that the work was for, if it was not for the working files."""


@dataclass(frozen=True)
class Renewal:
    """What came of giving a checkout newer files to start a task on."""

    files: tuple[str, ...] = ()
    """Those of the child's that were written."""
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Waiting:
    """All that waits in a checkout, at one instant."""

    changes: tuple[Change, ...]
    ignored: tuple[str, ...]
    """What the child left on ignored paths, which no merge takes. A folder, with a final `/`, stands for many files."""
    messages: tuple[str, ...]
    """Of the child's commits since its last merge, oldest first."""
    branch: str | None
    """The user's branch that the child started from."""
    snapshot: str
    """Names the child's files and what their changes count from. It is the same exactly while both are."""
    checked: CheckResult | None = None
    """What the check found in these very files, if it has seen them."""


@dataclass(frozen=True)
class Glance:
    """The figures of a `Waiting`, for a list."""

    at: float
    """When the reading began."""
    snapshot: str
    branch: str | None
    files: int
    added: int
    removed: int
    ignored: int
    checked: Literal["passed", "failed", "edited"] | None

    @classmethod
    def of(cls, waiting: Waiting, at: float) -> Self:
        changes, checked = waiting.changes, waiting.checked.state if waiting.checked else None
        added, removed = sum(it.added for it in changes), sum(it.removed for it in changes)
        return cls(at, waiting.snapshot, waiting.branch, len(changes), added, removed, len(waiting.ignored), checked)


@dataclass(frozen=True)
class Landed:
    """What one merge took from a checkout, and where that went."""

    changes: tuple[Change, ...]
    patch: bytes
    branch: str | None
    """The branch that got it as a commit, if one did."""


@dataclass(frozen=True)
class Action:
    """Something that was done with a child's work, and can be undone."""

    id: str
    kind: Literal["merge", "discard", "removal"]
    """A `removal` is that of a deleted child's checkout, or of one with nothing to merge."""
    label: str
    """Of the checkout."""
    time: float
    top: str
    """The top of the user's files."""


@dataclass(frozen=True)
class Undo:
    """What came of undoing an action."""

    action: Action
    files: tuple[str, ...] = ()
    """Those of the parent's that were written."""
    conflicts: tuple[str, ...] = ()
    """After a forced undo, the files that hold both versions between markers, or have the older one beside them."""
