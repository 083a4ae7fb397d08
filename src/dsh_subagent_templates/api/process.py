"""A DSH process, spoken to through the SDK server on its standard streams."""

import asyncio
import collections
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, cast

from ..core.errors import HostError
from ..host.rpc import LINE_LIMIT, Handler, Peer

_GRACE_SECONDS = 8  # DSH gives itself five


class Process:
    """The official client blocks, and shares our process group, so a Ctrl-C would reach DSH before us."""

    def __init__(self, process: asyncio.subprocess.Process, handlers: Mapping[str, Handler]) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process = process
        self._stdin = process.stdin
        self._peer = Peer(process.stdout, cast(asyncio.WriteTransport, process.stdin.transport))
        self._stderr: collections.deque[bytes] = collections.deque(maxlen=20)
        self.ended = asyncio.gather(self._peer.serve(handlers), self._drain(process.stderr))

    @classmethod
    async def start(
        cls, command: Sequence[str], cwd: Path, env: Mapping[str, str], handlers: Mapping[str, Handler]
    ) -> Self:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env, limit=LINE_LIMIT, start_new_session=True
        )
        return cls(process, handlers)

    async def call(self, method: str, **params: Any) -> Any:
        try:
            return await self._peer.call(method, params)
        except HostError:
            if not self._stdin.is_closing():
                raise
            await asyncio.wait([self.ended], timeout=1)
            raise self.failure("DSH has stopped.") from None

    def failure(self, what: str) -> HostError:
        """The error, with the end of what DSH wrote to standard error."""
        return HostError(f"{what}\n{b''.join(self._stderr).decode(errors='replace')[-3000:]}".strip())

    async def stop(self) -> None:
        """DSH saves its sessions and exits at the end of its input, which is also what our death gives it."""
        self._stdin.close()
        try:
            await asyncio.wait([self.ended], timeout=_GRACE_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                if not self.ended.done():
                    self._process.kill()
        await self._process.wait()

    async def _drain(self, stderr: asyncio.StreamReader) -> None:
        async for line in stderr:
            self._stderr.append(line)
