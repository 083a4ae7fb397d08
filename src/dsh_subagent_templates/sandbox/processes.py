"""Starts a command under a keeper, so that none of its processes outlives it or us."""

import asyncio
import contextlib
import json
import socket
from asyncio.subprocess import DEVNULL, Process
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from .installation import PACKAGE, PYTHON

_END_SECONDS = 15


def keeper_command(
    program: Literal["agent", "command", "confine", "guard", "hide", "later", "layers", "server", "view"],
) -> list[str]:
    """The start of a command line that runs this module of `keeper/`."""
    return [PYTHON, "-I", "-S", str(PACKAGE / "sandbox/keep.py"), program]


class Kept:
    """A running command."""

    def __init__(self, keeper: Process, leash: asyncio.StreamReader) -> None:
        self.stdout = keeper.stdout
        self._keeper = keeper
        self._leash = leash

    async def wait(self) -> int:
        """The exit status, negative for a signal, once all its processes are gone. `OSError` if it never started."""
        if not (said := await self._leash.read()):
            return await self._keeper.wait() or 1
        outcome = json.loads(said)
        if outcome["failure"]:
            raise OSError(outcome["failure"])
        return int(outcome["status"])


@contextlib.asynccontextmanager
async def kept(
    command: Sequence[str], cwd: Path, env: Mapping[str, str], *, stdout: int, stderr: int
) -> AsyncIterator[Kept]:
    """Run `command` with no input. Leaving the block ends it, with all that it started."""
    confine = keeper_command("confine")
    # The keeper's own fork sets up our sandbox, since one more start of Python would take as long as all the rest.
    sandboxed = list(command[: len(confine)]) == confine
    order = {"confine": command[len(confine) :]} if sandboxed else {"command": command, "env": dict(env)}
    ours, theirs = socket.socketpair()
    with theirs:
        reader, writer = await asyncio.open_unix_connection(sock=ours)
        try:
            keeper = await asyncio.create_subprocess_exec(
                *keeper_command("command"),
                str(theirs.fileno()),
                cwd=cwd,
                env=env if sandboxed else None,
                stdin=DEVNULL,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        except BaseException:
            writer.close()
            raise
    try:
        writer.write(json.dumps(order).encode() + b"\n")
        yield Kept(keeper, reader)
    finally:
        writer.close()
        with contextlib.suppress(TimeoutError):  # on macOS, a process that left its group may hold a pipe open
            await asyncio.wait_for(keeper.communicate(), _END_SECONDS)
