"""Our end of the socket that an agent's process tree lives by. The sandbox's keeper holds the other."""

import asyncio
import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from ...core import limits
from ...core.children.child import CHILD_VARIABLE
from ...sandbox.installation import PACKAGE, PYTHON

LAUNCHER = str(PACKAGE / "backends/process/launch")
_TAIL_BYTES = 1500
_MARK = {CHILD_VARIABLE: "1"}
"""Tells our MCP server that it runs below an agent. The keeper has it too, as an agent may hide its environment."""
Peer = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


def _temporary_folders() -> list[Path]:
    """The user's, and then the machine's."""
    return _short([Path(tempfile.gettempdir()), Path("/tmp"), Path("/var/tmp")])


def place_for_scripts(workspace: Path, spare: Path | None) -> Path | None:
    """A folder from which scripts can run, and in which no child of `workspace` can change them."""
    for folder in (*_temporary_folders(), *_short([spare] if spare else [])):
        if not folder.is_relative_to(workspace.resolve()):
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with tempfile.NamedTemporaryFile(dir=folder) as probe:
                    os.fchmod(probe.fileno(), 0o700)
                    if os.access(probe.name, os.X_OK):  # not on a `noexec` mount
                        return folder
    return None


def _short(folders: list[Path]) -> list[Path]:
    """The path of a socket may have only about 100 bytes."""
    return [it for it in map(Path.resolve, folders) if len(bytes(it)) <= 70]


class Leash:
    """Have an SDK start `LAUNCHER`, with what `hold` returns added to its environment."""

    def __init__(self, launcher: Sequence[str] = (), place: Path | None = None) -> None:
        self._launcher = launcher
        self.folder = Path(tempfile.mkdtemp(prefix="dsh-agent-", dir=place or _temporary_folders()[0]))
        """A private folder, which is removed with the process."""
        self.scratch = self.folder / "tmp"
        self.scratch.mkdir()
        self.address = str(self.folder / "leash")
        self.ended = asyncio.Event()
        """Set when the whole tree is gone."""
        self._tail = b""
        self._keeper: asyncio.StreamWriter | None = None
        self._server: asyncio.Server | None = None

    @property
    def last_words(self) -> str:
        """The end of the agent's stderr, then how it exited."""
        return "\n".join(filter(str.strip, self._tail.decode(errors="replace").splitlines()))

    def script(self, name: str, line: str) -> Path:
        """Saves a program that becomes the shell command `line`."""
        (path := self.folder / name).parent.mkdir(exist_ok=True)
        path.write_bytes(os.fsencode(f"#!/bin/sh\nexec {line}\n"))
        path.chmod(0o700)
        return path

    @property
    def relay(self) -> list[str]:
        """A command whose stdio reaches the `peer` given to `hold`."""
        return [PYTHON, "-I", "-S", str(PACKAGE / "backends/process/relay.py"), self.address]

    async def hold(
        self, command: Sequence[str], env: Mapping[str, str], *, inherit: Sequence[str] = (), peer: Peer | None = None
    ) -> dict[str, str]:
        """The agent gets `env` and, of all that the SDK hands down, only the variables in `inherit`."""
        order = json.dumps({"command": [*self._launcher, *command], "env": {**env, **_MARK}, "inherit": list(inherit)})

        async def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with contextlib.closing(writer), contextlib.suppress(ConnectionError):
                # Nothing else runs before the keeper has its order, so it is the first to connect.
                if self._keeper is None:
                    self._keeper = writer
                    writer.write(f"{order}\n".encode())
                    await self._listen(reader)
                elif peer:
                    await peer(reader, writer)

        self._server = await asyncio.start_unix_server(accept, self.address, limit=8 * limits.MESSAGE_BYTES)
        return {"DSH_SUBAGENTS_PYTHON": PYTHON, "DSH_SUBAGENTS_LEASH": self.address, **_MARK}

    async def cut(self) -> None:
        """Kill the tree, and wait until it is gone."""
        if self._server:
            self._server.close()
        if self._keeper and not self.ended.is_set():
            with contextlib.suppress(OSError):
                self._keeper.write_eof()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.ended.wait(), 15)
        shutil.rmtree(self.folder, ignore_errors=True)

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        try:
            while data := await reader.read(65536):
                self._tail = (self._tail + data)[-_TAIL_BYTES:]
        finally:
            self.ended.set()
