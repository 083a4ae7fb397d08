"""DSH with the plugin's core in this process: the bridge connects to our socket, and starts no Python."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ..app import App
from ..backends import Registry, Tool
from ..core.errors import HALF_WRITTEN_PROFILE, HostError, SubagentError
from ..host.rpc import LINE_LIMIT, Handler, Peer
from ..service.facade import Service
from .events import Events
from .process import Process

T = TypeVar("T")

_START_SECONDS = 60
_LONGEST_SOCKET_FOLDER = 60  # the whole path may have about 100 bytes


@dataclass(frozen=True)
class Runtime:
    process: Process
    service: Service
    events: Events
    serving: asyncio.Task[None]

    async def guard(self, work: Coroutine[Any, Any, T]) -> T:
        """The result of `work`, or `HostError` as soon as DSH is gone."""
        task = asyncio.create_task(work)
        try:
            if not self.serving.done():
                await asyncio.wait([task, self.serving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
        if not task.cancelled() and not (task.exception() and self.serving.done()):
            return task.result()
        await asyncio.wait([self.process.ended], timeout=1)
        raise self.process.failure("DSH has stopped.")


@asynccontextmanager
async def start(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    *,
    registry: Registry | None = None,
    overrides: Mapping[str, Any] | None = None,
    functions: Mapping[str, Tool] | None = None,
    notifications: Mapping[str, Handler] | None = None,
) -> AsyncIterator[Runtime]:
    """Enters once the plugin is configured. On leaving, DSH and every backend have stopped."""
    connected: asyncio.Future[Peer] = asyncio.get_running_loop().create_future()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        stack.callback(writer.close)
        if not connected.done():
            connected.set_result(Peer(reader, writer.transport))

    async def launch(path: str) -> Process:
        process = await Process.start(command, cwd, {**env, "DSH_SUBAGENTS_SOCKET": path}, notifications)
        stack.push_async_callback(process.stop)
        await _during_start(process, connected)
        return process

    async with AsyncExitStack() as stack:
        # Only we can enter the folder, and it is gone before any agent runs.
        with _private_folder() as folder:
            path = f"{folder}/socket"
            server = await asyncio.start_unix_server(accept, path, limit=LINE_LIMIT)
            try:
                process = await launch(path)
            except HostError as error:
                if HALF_WRITTEN_PROFILE not in str(error):
                    raise
                process = await launch(path)
            finally:
                server.close()
        app = App(connected.result(), registry, overrides, functions=functions)
        serving = asyncio.create_task(app.serve())
        stack.push_async_callback(_stop, process, serving)
        await _during_start(process, app.ready)
        if isinstance(service := app.ready.result(), SubagentError):
            raise process.failure(str(service)) if isinstance(service, HostError) else service
        # Before DSH stops, or a round in flight would report that as a fault.
        stack.push_async_callback(service.quiesce)
        events = Events(service.views)
        service.listen(events.on_update)
        serving.add_done_callback(lambda _: events.close())
        yield Runtime(process, service, events, serving)


def _private_folder() -> tempfile.TemporaryDirectory[str]:
    too_long = len(tempfile.gettempdirb()) > _LONGEST_SOCKET_FOLDER
    return tempfile.TemporaryDirectory(prefix="dsh-subagents-", dir="/tmp" if too_long else None)


async def _during_start(process: Process, step: asyncio.Future[Any]) -> None:
    await asyncio.wait([step, process.ended], timeout=_START_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    if not step.done():
        ended = process.ended.done()
        raise process.failure("DSH could not start." if ended else "DSH started, but did not load the plugin.")


async def _stop(process: Process, serving: asyncio.Task[None]) -> None:
    """The end of DSH closes the connection, which ends the core and its backends."""
    await process.stop()
    await serving
