"""An MCP server with our tools. It runs in our process, at the far end of `relay.py`."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ..base import Tool

Call = Callable[[object, Any], Awaitable[tuple[str, bool]]]
_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")


def listed(tools: Mapping[str, Tool]) -> list[dict[str, Any]]:
    return [{"name": it.name, "description": it.description, "inputSchema": it.parameters} for it in tools.values()]


async def serve(
    tools: Mapping[str, Tool], call: Call, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    async for line in reader:
        message = json.loads(line)
        if "id" in message and "method" in message:
            reply = {"jsonrpc": "2.0", "id": message["id"], **await _answer(tools, call, message)}
            writer.write(f"{json.dumps(reply)}\n".encode())
            await writer.drain()


async def _answer(tools: Mapping[str, Tool], call: Call, message: dict[str, Any]) -> dict[str, Any]:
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
            return {"result": {"tools": listed(tools)}}
        case "tools/call":
            text, worked = await call(params.get("name"), params.get("arguments"))
            return {"result": {"content": [{"type": "text", "text": text}], "isError": not worked}}
    return {"error": {"code": -32601, "message": "Method not found"}}
