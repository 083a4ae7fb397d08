"""What an isolated child is told about the files that its task starts on."""

from ..changes import Renewal
from ..children.isolation import StartFrom
from .causes import quote

_SHOWN = 20


def context(start: StartFrom) -> str:
    whose = f" Your checkout also has the unmerged work of subagent {quote(start.name)}, which `git diff` shows."
    return whose + (" Merging your work takes that too." if start.as_own else "")


def renewed(renewal: Renewal, start: StartFrom | None) -> str:
    if start and not start.as_own:
        text = f"Your checkout now has the present work of {quote(start.name)}."
    else:
        text = "Your checkout now has your parent's present files, with your unmerged work on top."
    text += f" These have changed, so read them again: {_listed(renewal.files)}." if renewal.files else ""
    return text + (conflicts(renewal.conflicts) if renewal.conflicts else "")


def conflicts(paths: tuple[str, ...]) -> str:
    return (
        f" The unmerged work conflicts with your parent's in {_listed(paths)}. "
        "Resolve the conflicts that are marked there, and any in MERGE_CONFLICTS.txt."
    )


def stale(error: str) -> str:
    return f"Your checkout may lack recent changes of your parent's. {error}"


def _listed(paths: tuple[str, ...]) -> str:
    more = f" and {len(paths) - _SHOWN:,} more" if len(paths) > _SHOWN else ""
    return ", ".join(quote(path[-200:]) for path in paths[:_SHOWN]) + more
