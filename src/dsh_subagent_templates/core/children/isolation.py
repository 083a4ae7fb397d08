"""What a child keeps about its private checkout."""

from ..config.models import Template
from ..stored import Stored


class StartFrom(Stored):
    """The sibling whose unmerged work a checkout starts with."""

    child: str
    name: str
    as_own: bool
    """The work becomes part of this child's changes. A read-only child only reads it."""


class FurtherCheck(Stored):
    verify: list[str]
    protect: list[str] | None = None
    from_top: bool = False
    """It is the project's, and so runs at the top of the checkout."""


class Terms(Stored):
    """What a program lays down for one task, whichever template takes it."""

    start: str
    """The id of a commit, or the full name of a branch, which is read when the checkout is made.

    The checkout has those files, and none of the user's uncommitted work. It follows a branch as that moves.
    """
    verify: list[str] | None = None
    protect: list[str] | None = None
    """These two take the place of the template's."""
    also: tuple[FurtherCheck, ...] = ()
    """Further checks that the work must pass."""
    only_measured: bool = False
    """The work is a trial of `compare`: it is never offered for review, and leaves no branch."""

    @property
    def branch(self) -> str | None:
        return self.start.removeprefix("refs/heads/") if self.start.startswith("refs/heads/") else None

    def over(self, template: Template) -> Template:
        own = {key: value for key in ("verify", "protect") if (value := getattr(self, key)) is not None}
        return template.model_copy(update={**own, "isolation": "worktree"})


class Isolation(Stored):
    source: str
    """The folder of the parent's that it starts from."""
    top: str
    """The top of the parent's working files."""
    start_from: StartFrom | None = None
    terms: Terms | None = None
    made: bool = False
    """If not, the checkout is made when the child next works. If so, a missing one is never made again."""
    branches: tuple[str, ...] = ()
    """Where its unmerged work was kept."""
    left: str | None = None
    """Why its checkout could not be removed."""

    @property
    def keeps_files(self) -> bool:
        return self.made or self.left is not None
