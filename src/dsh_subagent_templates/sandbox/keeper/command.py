"""Keeps a command for `processes.py`. The one argument is the descriptor of a socket, the leash.

The order comes over the leash, and the outcome goes back. When the leash closes, as it does however its owner dies,
the command is ended.
"""

import json
import os
import select
import signal
from contextlib import suppress

from . import confine
from .rules import FAILURE, FAILURE_STATUS
from .tree import Tree, release_stdio


def main(arguments: list[str]) -> int:
    leash = int(arguments[0])
    os.set_inheritable(leash, False)
    with open(leash, "rb", closefd=False) as source:
        if not (line := source.readline()).endswith(b"\n"):
            return 1
    order, tree = json.loads(line), Tree()
    if "confine" in order:
        failure = tree.start(["the sandbox"], {}, lambda: _confine(order["confine"]))
    else:
        failure = tree.start(order["command"], order["env"])
    release_stdio()
    while tree.running and not tree.wait({leash: select.POLLIN}):
        pass
    outcome = {"status": tree.end(), "failure": failure}
    with suppress(OSError):
        os.write(leash, json.dumps(outcome).encode())
    return 0


def _confine(arguments: list[str]) -> None:
    """Turns this fork of the keeper into the program `confine`, with no more of the keeper than `exec` would leave."""
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
    try:
        os._exit(confine.main(arguments))
    except Exception as error:
        os.write(2, f"{FAILURE}{error!r}\n".encode(errors="replace"))
        os._exit(FAILURE_STATUS)
