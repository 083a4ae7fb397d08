"""The peer, on a real pair of sockets."""

import asyncio
import json
import socket

import pytest

from dsh_subagent_templates.core.errors import HostError
from dsh_subagent_templates.host.rpc import LINE_LIMIT, Peer


@pytest.fixture
async def linked():
    """A serving peer, and the other side's streams."""
    ours, theirs = socket.socketpair()
    reader, writer = await asyncio.open_connection(sock=ours, limit=LINE_LIMIT)
    other = await asyncio.open_connection(sock=theirs)
    peer = Peer(reader, writer.transport)
    serving = asyncio.create_task(peer.serve({"echo": lambda params: params}))
    yield peer, *other
    other[1].close()
    await serving


@pytest.mark.parametrize(
    "line",
    [
        b"secret words",
        b'{"method": "echo", "params": "secret',
        b"\xff secret",
        b'"secret"',
        b'{"secret": 1}',
        b'{"id": ["secret"], "result": 1}',
        b'{"id": {}, "method": "echo", "params": "secret"}',
        b'{"method": ["secret"]}',
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
async def test_a_line_that_is_no_frame_is_logged_without_its_content_and_skipped(linked, caplog, line):
    _, reader, writer = linked
    writer.write(line + b'\n{"id": 1, "method": "echo", "params": "next"}\n')
    assert json.loads(await reader.readline())["result"] == "next"
    assert f"ignored a line of {len(line) + 1} bytes" in caplog.text and "secret" not in caplog.text


async def test_a_malformed_error_fails_only_its_own_call(linked):
    peer, reader, writer = linked
    first, second = (asyncio.create_task(peer.call("ask")) for _ in range(2))
    ids = [json.loads(await reader.readline())["id"] for _ in range(2)]
    writer.write(b'{"id": %d, "error": null}\n{"id": %d, "result": 7}\n' % tuple(ids))
    with pytest.raises(HostError, match="refused"):
        await first
    assert await second == 7
