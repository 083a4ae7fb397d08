"""What a child might run in its shell: starts the server given as arguments, and asks it for a child."""

import json
import subprocess
import sys

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "probe", "version": "1"}}
ORDER = {"name": "below", "template": "worker", "prompt": "<below>", "run_in_background": False}

with subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
    for number, (method, params) in enumerate(
        [("initialize", HELLO), ("tools/list", {}), ("tools/call", {"name": "subagent", "arguments": ORDER})]
    ):
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        print(json.dumps(request), file=server.stdin, flush=True)
        answer = json.loads(server.stdout.readline())["result"]
        if number:
            print(json.dumps(answer))
