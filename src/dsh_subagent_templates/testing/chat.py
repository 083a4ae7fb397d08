"""OpenAI chat completions, which most providers that users add to DSH speak."""

import json
import time
from collections.abc import Iterator

from .conversation import Call, Message, Reply, Request, Tally
from .dialect import Conversation, Json, new_id, openai_tokens, openai_usage, texts

_USAGE_KEYS = ("prompt_tokens", "completion_tokens")


def parse(body: Json) -> Conversation:
    system: list[str] = []
    messages: list[Message] = []
    for entry in body["messages"]:
        parts = texts(entry.get("content"))
        if entry["role"] in ("system", "developer"):
            system += parts
        elif entry["role"] == "assistant":
            functions = [call["function"] for call in entry.get("tool_calls") or []]
            calls = (Call(function["name"], **json.loads(function["arguments"])) for function in functions)
            messages.append(Message("assistant", "".join(parts), tuple(calls)))
        elif entry["role"] == "tool":
            messages.append(Message("tool", "\n".join(parts)))
        else:
            messages += [Message("user", part) for part in parts]
    tools = tuple(tool["function"]["name"] for tool in body.get("tools") or [])
    return Conversation("\n".join(system), tools, tuple(messages))


def stream(request: Request, reply: Reply) -> Iterator[Json | str]:
    head = _head(request, "chat.completion.chunk")

    def chunk(delta: Json, finish_reason: str | None = None) -> Json:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk({"role": "assistant"})
    for piece in reply.pieces():
        yield chunk({"content": piece})
    for index, call in enumerate(reply.calls):
        yield chunk({"tool_calls": [{"index": index, **_tool_call(call)}]})
    yield {**chunk({}, _finish_reason(reply)), "usage": openai_usage(reply, *_USAGE_KEYS)}
    yield "[DONE]"


def whole(request: Request, reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": "".join(reply.pieces())}
    if reply.calls:
        message["tool_calls"] = [_tool_call(call) for call in reply.calls]
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply)}
    return {**_head(request, "chat.completion"), "choices": [choice], "usage": openai_usage(reply, *_USAGE_KEYS)}


def _head(request: Request, kind: str) -> Json:
    return {"id": new_id("chatcmpl"), "object": kind, "created": int(time.time()), "model": request.model}


def _tool_call(call: Call) -> Json:
    function = {"name": call.name, "arguments": json.dumps(call.arguments)}
    return {"id": new_id("call"), "type": "function", "function": function}


def _finish_reason(reply: Reply) -> str:
    return "length" if reply.max_tokens else "tool_calls" if reply.calls else "stop"


def usage_in(payload: Json) -> Tally | None:
    usage = payload.get("usage")
    return openai_tokens(usage, *_USAGE_KEYS) if usage else None
