"""Runs a command in a sandbox, or not at all.

The arguments are `bubblewrap PROGRAM` or `landlock ABI`, and then those of `Rules`.
"""

import sys

from .rules import FAILURE, FAILURE_STATUS, Rules


def main(arguments: list[str]) -> int:
    kind, detail, *rest = arguments
    try:
        if kind == "bubblewrap":
            from . import bubblewrap

            bubblewrap.become(detail, Rules(rest))
        from . import unmounted

        return unmounted.run(int(detail), Rules(rest))
    except OSError as error:
        print(f"{FAILURE}{error}", file=sys.stderr, flush=True)
        return FAILURE_STATUS
