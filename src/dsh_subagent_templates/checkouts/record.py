"""What we know of one checkout. It is kept beside the checkout, where the child cannot write."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ..core.changes import CheckResult, Merge
from .disk import write_durably
from .origin import History, Origin


class Agreement(BaseModel, frozen=True):
    """The fields of a `Record` that say where the child's changes are counted from."""

    base: str
    marks: tuple[str, ...]
    anchor: str


class Landing(BaseModel, frozen=True):
    """A commit of a child's work on a branch of the user's."""

    ref: str
    old: str | None
    """Where the ref was. None if it did not exist."""
    parent: str | None
    commit: str


class Merged(BaseModel, frozen=True):
    """All that it takes to undo one merge. The trees are in the shadow repository."""

    id: str
    time: float
    work: tuple[str, str]
    """The child's change, as the tree before it and the tree after."""
    earlier: Agreement
    later: Agreement
    into: Origin | None = None
    """None if only a branch got the work."""
    branch: str | None = None
    """The branch that those files were on."""
    files: tuple[str, str] = ("", "")
    """Those files before the merge, and after."""
    landing: Landing | None = None


class Record(BaseModel, frozen=True):
    phase: Literal["creating", "ready", "removing"] = "creating"
    origin: Origin
    history: History
    created: int
    """Seconds since the epoch. Our commits all have this date, so that a repeated step makes the same ones."""
    follows: str = ""
    """The commit or the full name of the branch that its files rest on, if they do not rest on the parent's files."""
    start: str = ""
    """The commit that the child started on."""
    base: str = ""
    """The tree that its changes are counted from: the start, or what the last merge left both sides agreed on."""
    marks: tuple[str, ...] = ()
    """The commits, in the child's repository, that stand for each later `base`."""
    anchor: str = ""
    """What the child's history was built on when `base` was set, if that is not `start`."""
    unmarked: tuple[str, ...] = ()
    """Files of the last conflict that cannot hold markers."""
    behind: bool = False
    """The child's own repository does not yet know of the last of `marks`."""
    rewrite: str = ""
    """The token of the last rewrite of files that was committed."""
    last_merge: tuple[str, Merge] | None = None
    """With the key of the call that asked for it."""
    kept: tuple[str, ...] = ()
    """The branches that hold its unmerged work, once it is being removed."""
    pin: str = ""
    """The ref that keeps the borrowed history from `git gc`, if it is not named after the checkout alone."""
    merges: tuple[Merged, ...] = ()
    """Those that were not undone, oldest first."""
    shipping: tuple[Merged, str | None, Merge] | None = None
    """A merge to a branch, with its key and result. It has happened exactly if the branch has its commit."""
    checks: dict[str, CheckResult] = {}
    """What the latest checks found, by the tree that each saw. The newest is last."""
    packed: str = ""
    """Of a removed checkout: the tree of the files that were deleted from its folder."""

    @property
    def agreement(self) -> Agreement:
        return Agreement(base=self.base, marks=self.marks, anchor=self.anchor)

    @property
    def last_check(self) -> CheckResult | None:
        return next(reversed(self.checks.values()), None)

    def agreeing(self, agreement: Agreement) -> "Record":
        return self.but(**dict(agreement), behind=True, unmarked=())

    def after(self, merged: Merged, key: str | None, result: Merge) -> "Record":
        """The record once that merge has happened."""
        last_merge = (key, result) if key else None
        return self.agreeing(merged.later).but(merges=(*self.merges, merged), last_merge=last_merge, shipping=None)

    @classmethod
    def read(cls, file: Path) -> "Record | None":
        try:
            return cls.model_validate(json.loads(file.read_bytes()))
        except FileNotFoundError:
            return None

    def write(self, file: Path) -> "Record":
        # Pydantic's own JSON refuses names that are not UTF-8.
        write_durably(file, json.dumps(self.model_dump(), default=str))
        return self

    def but(self, **changes: object) -> "Record":
        return self.model_copy(update=changes)
