"""What a child may not read, as it was settled at the call."""

from ..stored import Stored


class Hiding(Stored):
    """Keys and logins are hidden besides, and are not listed here, so that a child of any age gets today's list."""

    entries: tuple[str, ...] = ()
    """The `hide` of its template and of all the subagents above it."""
    projects: tuple[str, ...] = ()
    """The user's folders, from which relative entries count."""
    paths: tuple[str, ...] = ()
    """The real paths that the entries led to at the call, and each repository that has a hidden file."""
    in_history: bool = False
    """The repository of a checkout would have a hidden file."""
    in_checkouts: bool = False
    """A checkout may have a copy of a hidden file."""
    revealed: tuple[str, ...] = ()
    """The user's `reveal`."""
    withheld: tuple[str, ...] = ()
    """The names of the variables whose passwords it does not get, as it is told."""
    homes: tuple[dict[str, str], ...] = ()
    """For each backend that moves them, the variables that say where logins are."""
