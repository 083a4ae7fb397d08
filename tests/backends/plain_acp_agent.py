"""An ACP agent with the parts of the protocol that DSH's lacks. With `load`, it can reload a session."""

import json
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def say(text):
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    send(method="session/update", params={"sessionId": "only", "update": update})


for line in sys.stdin:
    request = json.loads(line)
    method, params, result = request["method"], request["params"], {}
    if method == "initialize":
        result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": "load" in sys.argv}}
    elif method == "session/new":
        place, result = params, {"sessionId": "only"}
    elif method == "session/load":
        place = params
        say("Something said long ago.")
    elif method == "session/prompt":
        say(json.dumps([place["cwd"], len(place["mcpServers"]), params["prompt"][0]["text"]]))
        result = {"stopReason": "end_turn", "usage": {"inputTokens": 8, "outputTokens": 2, "totalTokens": 10}}
    send(id=request["id"], result=result)
