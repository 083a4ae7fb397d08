"""What is said about checks: to a child, to its parent, and to a person."""

from collections.abc import Sequence

from ..changes import CheckResult, Merge
from ..children import protection
from .causes import quote

OWN_PACKAGES = "(the packages that it installed)"
"""Stands among the files of an `edited` verdict."""
HOW_TO_GIVE_UP = "If the task cannot be done honestly, answer `GIVE UP:` and the reason. That is better than a trick."
PARENT_IN_REACH = (
    "nothing here can keep a check from your own copy of the code, so it could pass without running the subagent's. "
    "Use bubblewrap or Landlock (Linux 5.13 or later), and let a sandbox of your own read this plugin's Python and "
    "DSH's home. If your tests name no full path in your project, you can set `reveal: [/]` instead."
)
_SHOWN = 10


def cannot_start(program: str, *, isolated: bool) -> str:
    where = (
        " A checkout gets the project's `.venv` and `node_modules` only if they are installed, and other files that "
        "Git ignores only from `.worktreeinclude` or `setup`."
    )
    return (
        f"the program {quote(program[:200])} of its `verify` was not found, or cannot be run. "
        f"Install it, or mend the template.{where * (isolated and '/' in program)}"
    )


def installed_copy(package: str, folder: str) -> str:
    way = "as a link (a workspace, or `link:`)" if "node_modules" in folder else "as editable (`pip install -e .`)"
    return (
        f"may have run a copy of `{package[:200]}` that is installed in {folder}, and not the changed code. "
        f"Install it {way} in the project, or install it again in the template's `setup`"
    )


def edited(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _SHOWN:,} more" if len(paths) > _SHOWN else ""
    listed = ", ".join(path if path == OWN_PACKAGES else quote(path[-200:]) for path in paths[:_SHOWN])
    return f"The work passes only with its own edits to the tests: {listed}{more}."


def failed_merge(merge: Merge) -> str:
    """Follows "Nothing was merged:"."""
    if merge.parent_fails:
        blame = "the check fails on the files to merge into, even without this work. Mend that first."
    else:
        blame = "the check fails when this work is combined with the files to merge into. Have the subagent mend that."
    return f"{blame} The end of its output:\n{merge.output}" if merge.output else blame


def failed_in_combination(checked: CheckResult) -> str:
    """For the child, with its next task."""
    return (
        f"Your work was not merged: together with your parent's newer files, the check {checked.ending}. "
        f"The end of its output:\n{checked.output}"
    )


def after_merge(merge: Merge) -> list[str]:
    """What a reader must know about a merge that went through."""
    lines = [edited(merge.edited)] if merge.edited else []
    if changed := protection.manifests(merge.files):
        lines.append(f"It changed {quote(changed[0])}, so dependencies may need installing.")
    return lines
