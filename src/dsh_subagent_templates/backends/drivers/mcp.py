"""An MCP server with one tool, `ask_parent`. It runs in our process, at the far end of `relay.py`."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from ...core.tool_names import ASK_PARENT
from ..tools import ASK_DESCRIPTION, ASK_SCHEMA

Ask = Callable[[Any], Awaitable[tuple[str, bool]]]
_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")


async def serve(ask: Ask, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    async for line in reader:
        message = json.loads(line)
        if "id" in message and "method" in message:
            reply = {"jsonrpc": "2.0", "id": message["id"], **await _answer(ask, message)}
            writer.write(f"{json.dumps(reply)}\n".encode())
            await writer.drain()


async def _answer(ask: Ask, message: dict[str, Any]) -> dict[str, Any]:
    params = message.get("params") or {}
    match message["method"]:
        case "initialize":
            asked = params.get("protocolVersion")
            version = asked if asked in _VERSIONS else _VERSIONS[0]
            server = {"name": "parent", "version": "1"}
            return {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}}
        case "ping":
            return {"result": {}}
        case "tools/list":
            tool = {"name": ASK_PARENT, "description": ASK_DESCRIPTION, "inputSchema": ASK_SCHEMA}
            return {"result": {"tools": [tool]}}
        case "tools/call" if params.get("name") == ASK_PARENT:
            text, worked = await ask(params.get("arguments"))
            return {"result": {"content": [{"type": "text", "text": text}], "isError": not worked}}
    return {"error": {"code": -32601, "message": "Method not found"}}
