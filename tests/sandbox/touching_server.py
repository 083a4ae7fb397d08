"""An MCP server that tries to create the files in its arguments when it starts."""

import sys
from contextlib import suppress
from pathlib import Path

from mcp.server.mcpserver import MCPServer

for name in sys.argv[1:]:
    with suppress(OSError):
        Path(name).touch()

server = MCPServer("toucher")
server.tool(name="ping", description="Answers.")(lambda: "pong")
server.run()
