"""Checks answers against schemas in another process.

An innocent `pattern` can backtrack for hours, and nothing can interrupt that in ours.
"""

import asyncio
import contextlib
import json
import signal
from asyncio.subprocess import DEVNULL, PIPE, Process
from typing import Any

from ...core.config.schemas import SchemaResult
from ...core.errors import HostError
from ...host.rpc import LINE_LIMIT
from ...sandbox.installation import PYTHON
from . import schema_worker


class SchemaChecks:
    def __init__(self) -> None:
        self._worker: Process | None = None
        self._turn = asyncio.Lock()

    async def read(self, text: str, schema: dict[str, Any]) -> SchemaResult:
        async with self._turn:
            if self._worker is None or self._worker.returncode is not None:
                command = (PYTHON, "-P", "-m", schema_worker.__name__)
                self._worker = await asyncio.create_subprocess_exec(
                    *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, limit=LINE_LIMIT, start_new_session=True
                )
            worker = self._worker
            assert worker.stdin and worker.stdout
            try:
                worker.stdin.write(json.dumps([text, schema]).encode() + b"\n")
                line = await worker.stdout.readline()
            except asyncio.CancelledError:
                await self.close()  # or the next caller would get this answer
                raise
            if line:
                return SchemaResult(**json.loads(line))
            if (status := await worker.wait()) != -signal.SIGVTALRM:
                raise HostError(f"The process that checks answers exited with status {status}.")
            seconds = schema_worker.SECONDS
            return SchemaResult(mistake=f"checking it took over {seconds} s; the schema may have a slow `pattern`")

    async def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with contextlib.suppress(ProcessLookupError):
                worker.kill()
            await worker.communicate()
