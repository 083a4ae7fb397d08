"""Runs the command that checks a child's work."""

import asyncio
import contextlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..sandbox import kept

TAIL_BYTES = 4000
_MOUNT_FAILURE = re.compile(r"bwrap: Can't [^\n]+")
_TRIES = 3


@dataclass(frozen=True)
class Verdict:
    passed: bool
    ending: str
    """Completes "The command ...", as in "exited with status 1"."""
    output: str = ""
    """The end of its stdout and stderr."""


class _Tail(asyncio.Protocol):
    def __init__(self) -> None:
        self.data = b""
        self.closed = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.data = (self.data + data)[-TAIL_BYTES:]

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


async def verify(command: Sequence[str], cwd: Path, env: Mapping[str, str], seconds: float) -> Verdict:
    """`command` is run as it is, without a shell, so it must already be wrapped in the child's sandbox.

    The sandbox fails before the command if a file of the user's goes in the very moment in which it is mounted.
    """
    for _ in range(_TRIES):
        verdict = await _once(command, cwd, env, seconds)
        if verdict.passed or not _MOUNT_FAILURE.fullmatch(verdict.output):
            break
    return verdict


async def _once(command: Sequence[str], cwd: Path, env: Mapping[str, str], seconds: float) -> Verdict:
    # A pipe of our own: asyncio would wait for its own until all that the command left running had closed it.
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb") as sink:
        pipe, tail = await asyncio.get_running_loop().connect_read_pipe(_Tail, source)
        with contextlib.closing(pipe):
            passed, ending = await _run(command, cwd, env, seconds, sink.fileno())
            sink.close()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(tail.closed.wait(), 1)
    return Verdict(passed, ending, tail.data.decode(errors="replace").strip())


async def _run(
    command: Sequence[str], cwd: Path, env: Mapping[str, str], seconds: float, output: int
) -> tuple[bool, str]:
    try:
        async with kept(command, cwd, env, stdout=output, stderr=output) as check:
            status = await asyncio.wait_for(check.wait(), seconds)
    except TimeoutError:
        return False, f"did not finish within {seconds:g} s"
    except (OSError, ValueError) as error:
        return False, f"could not be started: {error}"
    return status == 0, f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
