"""Stands between an SDK and its agent. The first argument is the address of a socket, the leash.

The command and its environment come over the leash. When the leash closes, as it does however its owner dies, or when
the agent exits, everything that the agent started is killed.
"""

import json
import os
import select
import shutil
import socket
from contextlib import suppress

from .tree import Tree, ending, exit_code, release_stdio, stand_in_for


def main(arguments: list[str]) -> int:
    address, *from_sdk = arguments
    if keeper := os.fork():
        return stand_in_for(keeper)
    os.setsid()
    leash = socket.socket(socket.AF_UNIX)
    try:
        leash.connect(address)
        return _keep(leash, from_sdk)
    finally:
        shutil.rmtree(os.path.dirname(address), ignore_errors=True)


def _keep(leash: socket.socket, from_sdk: list[str]) -> int:
    order = json.loads(leash.makefile("rb").readline())
    env = {name: os.environ[name] for name in order["inherit"] if name in os.environ} | order["env"]
    tree = Tree()
    failure = tree.start([*order["command"], *from_sdk], env, lambda: os.dup2(leash.fileno(), 2))
    release_stdio()
    while tree.running and not tree.wait({leash.fileno(): select.POLLIN}):
        pass
    status = tree.end()
    with suppress(OSError):
        leash.sendall(f"\n{failure or ending(status)}\n".encode())
    return exit_code(status)
