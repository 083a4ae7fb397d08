"""OpenAI Responses, which Codex speaks."""

import json
import time
from collections.abc import Iterator

from .conversation import Call, Message, Reply, Request, Tally
from .dialect import Conversation, Json, new_id, openai_tokens, openai_usage, texts

_USAGE_KEYS = ("input_tokens", "output_tokens")


def parse(body: Json) -> Conversation:
    system: list[str] = texts(body.get("instructions"))
    messages: list[Message] = []
    items = body["input"]
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        kind, role = item.get("type"), item.get("role")
        if kind == "function_call":
            # The text and the calls of one answer are separate items here.
            said = messages.pop() if messages and messages[-1].role == "assistant" else Message("assistant", "")
            call = Call(".".join(filter(None, [item.get("namespace"), item["name"]])), **json.loads(item["arguments"]))
            messages.append(Message("assistant", said.text, (*said.calls, call)))
        elif kind == "function_call_output":
            messages.append(Message("tool", "\n".join(texts(item["output"]))))
        elif role in ("system", "developer"):
            system += texts(item.get("content"))
        elif role == "assistant":
            messages.append(Message("assistant", "".join(texts(item["content"]))))
        elif role == "user":
            messages += [Message("user", part) for part in texts(item["content"])]
    tools = tuple(tool.get("name", tool["type"]) for tool in body.get("tools") or [])
    return Conversation("\n".join(system), tools, tuple(messages))


def stream(request: Request, reply: Reply) -> Iterator[Json | str]:
    head = {"id": new_id("resp"), "object": "response", "created_at": int(time.time()), "model": request.model}
    yield {"type": "response.created", "response": {**head, "status": "in_progress", "output": []}}
    message = {"type": "message", "id": new_id("msg"), "role": "assistant", "status": "completed", "content": []}
    pieces: list[str] = []
    for piece in reply.pieces():
        if not pieces:
            yield {"type": "response.output_item.added", "output_index": 0, "item": message}
        pieces.append(piece)
        place = {"item_id": message["id"], "output_index": 0, "content_index": 0}
        yield {"type": "response.output_text.delta", **place, "delta": piece}
    text = {"type": "output_text", "text": "".join(pieces), "annotations": []}
    output = [*([{**message, "content": [text]}] if pieces else []), *map(_function_call, reply.calls)]
    for index, item in enumerate(output):
        if item["type"] == "function_call":
            yield {"type": "response.output_item.added", "output_index": index, "item": item}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    status = "incomplete" if reply.max_tokens else "completed"
    cut = {"reason": "max_output_tokens"} if reply.max_tokens else None
    response = {
        **head,
        "status": status,
        "incomplete_details": cut,
        "output": output,
        "usage": openai_usage(reply, *_USAGE_KEYS),
    }
    yield {"type": f"response.{status}", "response": response}


def whole(request: Request, reply: Reply) -> Json:
    *_, last = stream(request, reply)
    assert isinstance(last, dict)
    response: Json = last["response"]
    return response


def _function_call(call: Call) -> Json:
    ids = {"id": new_id("fc"), "call_id": new_id("call")}
    # Codex puts the tools of an MCP server in a namespace, which a script names as `mcp__server.tool`.
    namespace, _, name = call.name.rpartition(".")
    names = {"namespace": namespace, "name": name} if namespace else {"name": name}
    return {"type": "function_call", **ids, **names, "arguments": json.dumps(call.arguments)}


def usage_in(payload: Json) -> Tally | None:
    usage = payload.get("response", payload).get("usage")
    return openai_tokens(usage, *_USAGE_KEYS) if usage else None
