"""Decides which checks of one repository may run at the same time.

Two at once could share a port or a database, and one could then fail, or pass, on the other's code. So a check runs
alone, in all processes, unless it is a backlog's and nothing shows that it needs to.
"""

import asyncio
import contextlib
import ipaddress
import itertools
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path

import psutil

Reserve = Callable[[str], contextlib.AbstractAsyncContextManager[None]]
_FIRST_PASSING_PORT = 32768
"""From here on a system hands out ports to whoever asks, so no database waits there."""
_WEB_PORTS = (80, 443)
_CLOSE_WATCH_SECONDS, _WATCH_SECONDS = 0.05, 2


@dataclass(eq=False)
class Sharing:
    """The checks of one backlog."""

    width: int
    """How many may run at once."""
    on_alone: Callable[[str], None] | None = None
    """Is told why they run one at a time from now on. Without it the width is a person's choice, and stays."""
    tried: list[list[str]] = field(default_factory=list)
    """The commands that have passed on the starting commit."""

    def go_alone(self, reason: str) -> None:
        if self.on_alone and self.width > 1:
            self.width = 1
            self.on_alone(reason)

    @contextlib.asynccontextmanager
    async def watching(self, folder: Path, *, closely: bool = False) -> AsyncIterator[None]:
        """Look out for a process in `folder` that serves a port, or uses a service such as a database."""

        async def watch() -> None:
            pause = _CLOSE_WATCH_SECONDS if closely else _WATCH_SECONDS
            while self.on_alone and self.width > 1:
                await asyncio.sleep(pause)
                pause = min(pause * 1.1, _WATCH_SECONDS)  # each look reads every process of the machine
                if port := await asyncio.to_thread(_port_in_use, folder):
                    self.go_alone(f"the check uses the port {port}")

        watcher = asyncio.create_task(watch())
        try:
            yield
        finally:
            watcher.cancel()


@dataclass(eq=False)
class Turn:
    lane: int
    """No other check that runs now has this number."""
    sharing: Sharing | None
    had_company: bool = False


@dataclass
class _Room:
    """The checks that this process runs for one repository. While there are any, it holds the repository's lock."""

    turns: list[Turn] = field(default_factory=list)
    line: asyncio.Lock = field(default_factory=asyncio.Lock)
    left: asyncio.Event = field(default_factory=asyncio.Event)
    lock: contextlib.AsyncExitStack = field(default_factory=contextlib.AsyncExitStack)

    def admits(self, sharing: Sharing | None) -> bool:
        is_theirs = all(turn.sharing is sharing for turn in self.turns)
        return not self.turns or (sharing is not None and is_theirs and len(self.turns) < sharing.width)


class Turns:
    def __init__(self, reserve: Reserve) -> None:
        self._reserve, self._rooms = reserve, defaultdict[str, _Room](_Room)

    @contextlib.asynccontextmanager
    async def take(self, place: str, sharing: Sharing | None = None) -> AsyncIterator[Turn]:
        """In order of arrival. Whoever is next holds a lock of its own, so a busy process cannot keep others out."""
        room = self._rooms[place]
        async with room.line, self._reserve(f"check-{place}-next"):
            while not room.admits(sharing):
                room.left.clear()
                await room.left.wait()
            if not room.turns:
                await room.lock.enter_async_context(self._reserve(f"check-{place}"))
            taken = {turn.lane for turn in room.turns}
            room.turns.append(mine := Turn(next(lane for lane in itertools.count() if lane not in taken), sharing))
            for turn in room.turns if taken else ():
                turn.had_company = True
        try:
            yield mine
        finally:
            room.turns.remove(mine)
            if not room.turns:
                await room.lock.aclose()
            room.left.set()


def _port_in_use(folder: Path) -> int | None:
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error, OSError):
            # A keeper has only its leash, and for any socket psutil reads the whole table of the system.
            is_check = Path(process.cwd()).is_relative_to(folder) and process.ppid() != os.getpid()
            for it in process.net_connections("tcp") if is_check else ():
                if it.status == psutil.CONN_LISTEN:
                    return it.laddr.port
                if it.raddr and is_shared_service(it.raddr.ip, it.raddr.port):
                    return it.raddr.port
    return None


def is_shared_service(address: str, port: int) -> bool:
    """Whether checks could meet there. A website on another machine is taken for a source of packages."""
    return port < _FIRST_PASSING_PORT and (port not in _WEB_PORTS or ipaddress.ip_address(address).is_loopback)
