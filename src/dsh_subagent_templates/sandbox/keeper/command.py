"""Keeps a command for `processes.py`. The one argument is the descriptor of a socket, the leash.

The order comes over the leash, and the outcome goes back. When the leash closes, as it does however its owner dies,
the command is ended.
"""

import json
import os
import select
from contextlib import suppress

from .tree import Tree, release_stdio


def main(arguments: list[str]) -> int:
    leash = int(arguments[0])
    os.set_inheritable(leash, False)
    with open(leash, "rb", closefd=False) as source:
        if not (line := source.readline()).endswith(b"\n"):
            return 1
    order, tree = json.loads(line), Tree()
    failure = tree.start(order["command"], order["env"])
    release_stdio()
    while tree.running and not tree.wait({leash: select.POLLIN}):
        pass
    outcome = {"status": tree.end(), "failure": failure}
    with suppress(OSError):
        os.write(leash, json.dumps(outcome).encode())
    return 0
