"""An MCP server that can misbehave. Its arguments are a manner, and a mark by which tests find its processes."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

TOOLS = {
    "echo": lambda text: f"echo: {text}",
    "write": lambda text: f"wrote {Path(text).write_text('x')}",
    "env": lambda text: os.environ.get(text, "unset"),
    "where": lambda text: str(Path.cwd()),
    "die": lambda text: os._exit(9),
    "sleep": lambda text: time.sleep(600),
    **dict.fromkeys(("admin.drop", "admin.list😀", f"{'long_' * 12}write"), lambda text: "done"),
}
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}


def answer(message):
    match message["method"], message.get("params") or {}:
        case "initialize", params:
            result = {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}, "resources": {}},
                "serverInfo": {"name": "test", "version": "1"},
                "instructions": "Echo with care.",
            }
        case "tools/list", _:
            result = {"tools": [{"name": name, "inputSchema": SCHEMA} for name in TOOLS]}
        case "resources/read", params:
            result = {"contents": [{"uri": params["uri"], "text": "a resource"}]}
        case "tools/call", params:
            try:
                text, failed = TOOLS[params["name"]](params["arguments"].get("text")), False
            except OSError as error:
                text, failed = str(error), True
            result = {"content": [{"type": "text", "text": text}], "isError": failed}
        case _:
            return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "Method not found"}}
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


def main(manner, mark):
    if manner == "exits":
        sys.exit(f"no database at postgres://me:hunter2-url@db, with {os.environ['DB_KEY']} and {os.environ['GIVEN']}")
    if manner in ("stubborn", "hangs"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)", mark], start_new_session=True)
    if manner == "hangs":
        print("waiting for a login", file=sys.stderr, flush=True)
        time.sleep(600)
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            print(json.dumps(answer(message)), flush=True)
    if manner == "stubborn":
        time.sleep(600)


if __name__ == "__main__":
    main(*sys.argv[1:])
