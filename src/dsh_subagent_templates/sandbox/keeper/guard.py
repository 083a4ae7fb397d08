"""Keeps a command from the parent's copy of the code, from inside a sandbox that is not ours.

The arguments are `VIEW REFUSAL COMMAND...`. Where that cannot be done, `REFUSAL` is printed and nothing runs, unless
it is empty.
"""

import _signal  # type: ignore[import-not-found]
import os
import sys

from . import landlock
from .rules import FAILURE, FAILURE_STATUS, FULL_ACCESS, Rules, given_environment
from .view import View


def main(arguments: list[str]) -> int:
    folder, refusal, *command = arguments
    view = View(folder)
    try:
        if view.parents_code():
            if sys.platform == "linux" and (abi := landlock.abi()):
                from . import unmounted

                return unmounted.run(abi, Rules([FULL_ACCESS, view.root, "--view", folder, "--", *command]))
            if refusal:
                print(refusal, file=sys.stderr, flush=True)
                return FAILURE_STATUS
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the command would inherit that
            _signal.signal(number, _signal.SIG_DFL)
        os.execvpe(command[0], command, given_environment())
    except OSError as error:
        print(f"{FAILURE}{error}", file=sys.stderr, flush=True)
        return FAILURE_STATUS
