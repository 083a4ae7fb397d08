"""An ACP agent with the quirks of Gemini CLI and Qwen Code. Its prompt is JSON that says what it should do."""

import json
import os
import subprocess
import sys

QUIRKS = os.environ.get("QUIRKS", "").split()
MODELS = [{"modelId": "auto", "name": "Auto"}, {"modelId": "flash-9", "name": "Flash"}]
CHOICES = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
heard = []


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "only", "update": {"sessionUpdate": kind, **fields}})


def say(text, **fields):
    update("agent_message_chunk", content={"type": "text", "text": text}, **fields)


def ask(call):
    call = {"toolCallId": "call", **call}
    update("tool_call", **call)
    send(id=0, method="session/request_permission", params={"sessionId": "only", "toolCall": call, "options": CHOICES})
    return json.loads(sys.stdin.readline())["result"]["outcome"]["optionId"]


def prompt(text):
    orders = json.loads(text[text.rindex("\n") + 1 :] if "\n" in text else text)
    answers = [ask(call) for call in orders.get("ask", [])]
    subprocess.run(orders.get("run", ""), shell=True, stdin=subprocess.DEVNULL, capture_output=True)
    if "cost" in orders:
        update("usage_update", used=1, size=9, cost={"amount": orders["cost"], "currency": "USD"})
    say("The start of a stream that drops")
    say(json.dumps({"heard": heard, "answers": answers, "argv": sys.argv[1:]}), _meta={"retry": True, "reset": True})
    return {"stopReason": "end_turn", **orders.get("reply", {})}


def open_session(params):
    for server in params["mcpServers"] if "untrusting" not in QUIRKS else []:
        ping = '{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'
        relay = subprocess.Popen([server["command"], *server["args"]], stdin=-1, stdout=-1, text=True, bufsize=1)
        relay.stdin.write(ping)
        relay.stdout.readline()
    return {"sessionId": "only", "models": {"availableModels": MODELS, "currentModelId": "auto"}}


def answer(method, params):
    if method == "initialize":
        able = {"loadSession": "no-load" not in QUIRKS, "sessionCapabilities": {"resume": {}}}
        logins = [{"id": name, "name": name} for name in ("oauth-personal", "gemini-api-key")]
        return {"result": {"protocolVersion": 1, "agentCapabilities": able, "authMethods": logins}}
    if method == "session/load" and "forgetful" in QUIRKS:
        return {"error": {"code": -32603, "message": "No such session"}}
    if method == "session/load" and "authenticate gemini-api-key" not in heard:
        return {"error": {"code": -32000, "message": "Authentication required"}}
    if method in ("session/new", "session/load"):
        return {"result": open_session(params)}
    if method == "session/prompt":
        return {"result": prompt(params["prompt"][0]["text"])}
    if method in ("authenticate", "session/set_model"):
        return {"result": {}}
    return {"error": {"code": -32601, "message": "Method not found"}}


while line := sys.stdin.readline():
    request = json.loads(line)
    method, params = request["method"], request["params"]
    heard.append(f"{method} {params.get('methodId') or params.get('modelId') or ''}".strip())
    send(id=request["id"], **answer(method, params))
