"""Hides what can be hidden where the sandbox is not ours. The first argument is a `Hidden`.

A command after it is run without the variables that hold a password and, if it is Seatbelt's, with rules against the
files. With no command, the files are printed, as `plugin/hiding.mjs` takes them.
"""

import _signal  # type: ignore[import-not-found]
import json
import os
import sys

from .hidden import Found, Hidden
from .rules import FAILURE, FAILURE_STATUS, given_environment

SEATBELT = "sandbox-exec"


def main(arguments: list[str]) -> int:
    hidden, command = Hidden(arguments[0]), arguments[1:]
    try:
        found = hidden.find()
        if not command:
            print(
                json.dumps({"marks": found.marks, "inodes": inode_names(found), "guarded": found.guarded}), flush=True
            )
            return 0
        if os.path.basename(command[0]) == SEATBELT and command[1:2] == ["-p"]:
            command[2] += seatbelt_rules(found)
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the command would inherit that
            _signal.signal(number, _signal.SIG_DFL)
        try:
            os.execvpe(command[0], command, hidden.scrubbed(given_environment(), found))
        except OSError as error:
            raise OSError(f"cannot run {command[0]}: {error.strerror}") from None
    except OSError as error:
        print(f"{FAILURE}{error}", file=sys.stderr, flush=True)
        return FAILURE_STATUS


def inode_names(found: Found) -> list[str]:
    return [f"{device}:{number}" for device, number in sorted(found.inodes)]


def seatbelt_rules(found: Found) -> str:
    """In a profile the last rule that matches decides, so inner paths come after outer ones."""

    def quoted(path: str) -> str:
        return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'

    rules = [
        f"({'deny' if hides else 'allow'} file-read-data (subpath {quoted(path)}))"
        for path, hides in found.marks.items()
    ]
    whole = [path for path in found.hidden if not any(it.startswith(f"{path}/") for it in found.shown)]
    rules += [f"(deny file-write* (subpath {quoted(path)}))" for path in (*whole, *found.guarded)]
    rules += [f"(deny file-write-unlink (literal {quoted(path)}))" for path in found.movable(["/"])]
    return "".join(f" {rule}" for rule in rules)
