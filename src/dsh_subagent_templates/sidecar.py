"""The process that the bridge starts. It speaks on stdin and stdout, and ends when they close."""

import asyncio
import logging
import os
import select
import signal
import sys
import threading

from .app import App
from .host.rpc import LINE_LIMIT, Peer

_GOODBYE_SECONDS = 5


def _follow_host(pipe: int) -> None:
    """However stuck the event loop is, this process must not outlive its host."""
    hang_up = select.poll()
    hang_up.register(pipe, select.POLLHUP)
    hang_up.poll()
    signal.alarm(_GOODBYE_SECONDS)


async def _serve() -> None:
    # The protocol moves to private descriptors, out of reach of a provider's print() or input().
    source, sink = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb", 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_follow_host, args=(os.dup(source.fileno()),), daemon=True).start()
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader(LINE_LIMIT)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), source)
    writer, _ = await loop.connect_write_pipe(asyncio.Protocol, sink)
    await App(Peer(reader, writer)).serve()


if __name__ == "__main__":
    logging.basicConfig(stream=sys.stderr, format="subagent-templates: %(message)s")
    asyncio.run(_serve())
