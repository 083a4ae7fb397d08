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

_ROOT = ["--ro-bind", "/", "/"]


def main(arguments: list[str]) -> int:
    try:
        where, *rest = arguments
        command = rest[rest.index("--") + 1 :]
        # Codex also starts bubblewrap to try it, and then names no command after `--`.
        if (where == "inside" or "--" in command) and (rules := Rules(rest)).found:
            (_restrict if where == "inside" else _freeze)(rules, rules.found)
            command = rules.command
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the command would inherit that
            _signal.signal(number, _signal.SIG_DFL)
        os.execvpe(command[0], command, given_environment())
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
    _mask_in_projects(rules, found, theirs := _mounts_in(rules.command))
    mounts, opened, pins = {"/": [*_ROOT]}, found.opened(), masks.pins(theirs, found)
    listings = freezing.listings(mounts, [*rules.watched(), *rules.outside_projects(opened)])
    for path in (it.path for entries in listings.values() for it in entries if not it.is_symlink()):
        if path in found.plain_copies or (found.hides(path) and path not in opened):
            mounts[path] = masks.empty(path, path)
    if can_mount := linux.can_unshare_mounts():
        linux.unshare_mounts()
    frozen = freezing.freeze(mounts, listings, (), rules.command[0], can_mount=can_mount)
    copies = {path: copy for path, copy in found.plain_copies.items() if path in mounts}
    if can_mount:
        for path, copy in copies.items():
            linux.call("mount", os.fsencode(copy), os.fsencode(path), None, linux.RECURSIVE_BIND, None)
        _insert(rules.command, pins, [])
    else:
        mounts |= {path: ["--ro-bind", copy, path] for path, copy in copies.items()}
        _insert(rules.command, [*pins, *(word for path in sorted(mounts)[1:] for word in mounts[path])], frozen)


def _mounts_in(command: list[str]) -> masks.Mounts:
    words = command[: command.index("--")]
    mounts: masks.Mounts = {"/": _ROOT}
    for at, word in enumerate(words):
        if length := {"--tmpfs": 1, "--bind": 2, "--ro-bind": 2}.get(word):
            mounts[words[at + length]] = words[at : at + length + 1]
    return mounts


def _mask_in_projects(rules: Rules, found: "Found", theirs: masks.Mounts) -> None:
    """The agent mounts a project over our mounts, so the masks for that come after all of the agent's."""
    end = rules.command.index("--")
    unknown = set(found.without_exceptions()) - set(rules.command[:end])
    for path in unknown.difference(rules.outside_projects(unknown)):
        if theirs[masks.holder(theirs, path)][0] != "--tmpfs":
            rules.command[end:end] = [*masks.empty(path, path), *(["--remount-ro", path] * os.path.isdir(path))]


def _insert(command: list[str], words: list[str], frozen: list[str]) -> None:
    """Puts our mounts after the agent's of the root, and so under all its others."""
    end = command.index("--")
    if (after := next((it for it in range(3, end + 1) if command[it - 3 : it] == _ROOT), None)) is not None:
        command[end:end] = [word for folder in frozen for word in ("--remount-ro", folder)]
        command[after:after] = words
