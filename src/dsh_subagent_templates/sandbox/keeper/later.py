"""Hides the files that the user saves after Claude Code or Codex has started, which is when it is told what to hide.

This runs for each of its commands. The first argument is `around` or `inside`, which says where this program stands to
the agent's own sandbox. The rest are those of `Rules`.
"""

import _signal  # type: ignore[import-not-found]
import os
import sys

from . import freezing, landlock, linux, masks
from .rules import FAILURE, FAILURE_STATUS, Rules, given_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .hidden import Found


def main(arguments: list[str]) -> int:
    try:
        rules = Rules(arguments[1:])
        if rules.found:
            {"around": _freeze, "inside": _restrict}[arguments[0]](rules, rules.found)
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the command would inherit that
            _signal.signal(number, _signal.SIG_DFL)
        os.execvpe(rules.command[0], rules.command, given_environment())
    except OSError as error:
        print(f"{FAILURE}{error}", file=sys.stderr, flush=True)
        return FAILURE_STATUS


def _restrict(rules: Rules, found: "Found") -> None:
    """The first version of Landlock would also keep the command from moving its own files."""
    if (abi := landlock.abi()) >= landlock.MOVING_ABI:
        linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
        landlock.restrict_reading(abi, found, rules.watched(), rules.writable)


def _freeze(rules: Rules, found: "Found") -> None:
    """The command is the agent's bubblewrap, whose mounts then find only empty files to cover."""
    if not linux.can_unshare_mounts():
        return
    mounts, opened = {"/": ["--ro-bind", "/", "/"]}, found.opened()
    listings = freezing.listings(mounts, [*rules.watched(), *rules.outside_projects(opened)])
    for path in (it.path for entries in listings.values() for it in entries if not it.is_symlink()):
        if path in found.plain_copies or (found.hides(path) and path not in opened):
            mounts[path] = masks.empty(path, path)
    linux.unshare_mounts()
    frozen = freezing.freeze(mounts, listings, (), rules.command[0], can_mount=True)
    for path, copy in found.plain_copies.items():
        if path in mounts and os.path.dirname(path) in frozen:
            linux.call("mount", os.fsencode(copy), os.fsencode(path), None, linux.RECURSIVE_BIND, None)
