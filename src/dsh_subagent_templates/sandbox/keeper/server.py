"""Keeps an MCP server for DSH, until its input ends. The arguments are a folder and the server's command.

The server's stderr may hold secrets, so only its end is kept: in that folder, which exists while DSH awaits the start.
"""

import os
import select
import shutil
import time
from contextlib import suppress

from .rules import given_environment
from .tree import GRACE_SECONDS, Tree, ending, exit_code, stand_in_for

_TAIL_BYTES = 1500


def main(arguments: list[str]) -> int:
    folder, *command = arguments
    owner = os.getppid()
    if keeper := os.fork():
        return stand_in_for(keeper)
    os.setsid()
    tree = Tree()
    stderr, sink = os.pipe()
    failure = tree.start(command, given_environment(), lambda: os.dup2(sink, 2))
    os.close(sink)
    os.set_blocking(stderr, False)
    words = _follow(tree, stderr) + (_read_some(stderr) or b"")
    if len(words) > _TAIL_BYTES:  # a whole line goes, since half a secret could not be recognised
        words = words[-_TAIL_BYTES:].partition(b"\n")[2]
    if tree.status is not None:
        words = words.strip() + f"\n{failure or ending(tree.status)}".encode()
    with suppress(OSError), open(os.path.join(folder, "last-words"), "wb") as file:
        file.write(words)
    status = tree.end()
    try:
        os.kill(owner, 0)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
    return exit_code(status)


def _follow(tree: Tree, stderr: int) -> bytes:
    """The end of the server's stderr, once it has exited, we are told to stop, or it ignores the end of its input."""
    sources = {0: getattr(select, "POLLRDHUP", select.POLLHUP), stderr: select.POLLIN}
    words, deadline = b"", None
    while tree.running and (deadline is None or time.monotonic() < deadline):
        for source in tree.wait(sources, None if deadline is None else deadline - time.monotonic()):
            if source == 0:
                del sources[0]
                deadline = time.monotonic() + GRACE_SECONDS
            elif (data := _read_some(stderr)) == b"":
                del sources[stderr]
            else:
                words = (words + (data or b""))[-2 * _TAIL_BYTES :]
    return words


def _read_some(descriptor: int) -> bytes | None:
    with suppress(BlockingIOError):
        return os.read(descriptor, 65536)
    return None
