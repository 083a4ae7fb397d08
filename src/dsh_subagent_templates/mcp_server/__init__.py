"""`dsh-subagents mcp`: the tools over MCP on standard input and output, with the client as the parent."""
