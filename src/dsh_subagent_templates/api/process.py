"""A DSH process that belongs to us."""

import asyncio
import collections
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from ..core.errors import HostError
from ..host.rpc import LINE_LIMIT, Handler, Peer

_GRACE_SECONDS = 8  # DSH gives itself five


class Process:
    """With `notifications`, its standard streams speak to DSH's SDK server.

    The SDK's own client blocks, and keeps DSH in our process group, where a Ctrl-C would reach it first.
    """

    def __init__(self, process: asyncio.subprocess.Process, notifications: Mapping[str, Handler] | None) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process = process
        self._stdin = process.stdin
        self._tail: collections.deque[bytes] = collections.deque(maxlen=20)
        self._peer = Peer(process.stdout, process.stdin.transport)
        output = _discard(process.stdout) if notifications is None else self._peer.serve(notifications)
        self._output = asyncio.create_task(output)
        self._errors = asyncio.create_task(self._keep_tail(process.stderr))
        self.ended = asyncio.create_task(self._wait())

    @classmethod
    async def start(
        cls, command: Sequence[str], cwd: Path, env: Mapping[str, str], notifications: Mapping[str, Handler] | None
    ) -> Self:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env, limit=LINE_LIMIT, start_new_session=True
        )
        return cls(process, notifications)

    async def call(self, method: str, **params: Any) -> Any:
        return await self._peer.call(method, params)

    def failure(self, what: str) -> HostError:
        """The error, with the end of what DSH wrote to standard error."""
        return HostError(f"{what}\n{b''.join(self._tail).decode(errors='replace')[-3000:]}".strip())

    async def stop(self) -> None:
        """Let it save its sessions and exit. The end of its input does the same if we are killed."""
        try:
            with suppress(ProcessLookupError):
                self._process.terminate()
            await asyncio.wait([self.ended], timeout=_GRACE_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                self._process.kill()
            self._stdin.close()
        await asyncio.wait([self.ended], timeout=_GRACE_SECONDS)

    async def _keep_tail(self, stream: asyncio.StreamReader) -> None:
        async for line in stream:
            self._tail.append(line)

    async def _wait(self) -> None:
        await asyncio.gather(self._output, return_exceptions=True)
        await asyncio.wait([self._errors], timeout=1)
        await self._process.wait()


async def _discard(stream: asyncio.StreamReader) -> None:
    """The web app prints its login token here, which must not end up in an error message."""
    while await stream.read(65536):
        pass
