"""What a child keeps about its private checkout."""

from ..stored import Stored


class StartFrom(Stored):
    """The sibling whose unmerged work a checkout starts with."""

    child: str
    name: str
    as_own: bool
    """The work becomes part of this child's changes. A read-only child only reads it."""


class Isolation(Stored):
    source: str
    """The folder of the parent's that it starts from."""
    top: str
    """The top of the parent's working files."""
    start_from: StartFrom | None = None
    made: bool = False
    """If not, the checkout is made when the child next works. If so, a missing one is never made again."""
    branches: tuple[str, ...] = ()
    """Where its unmerged work was kept."""
    left: str | None = None
    """Why its checkout could not be removed."""

    @property
    def keeps_files(self) -> bool:
        return self.made or self.left is not None
