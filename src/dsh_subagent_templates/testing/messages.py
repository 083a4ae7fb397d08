"""Anthropic Messages, which DeepSeek's own route and Claude Code speak."""

import json
from collections.abc import Iterator

from .conversation import Call, Message, Reply, Request, Tally
from .dialect import Conversation, Json, new_id, texts


def parse(body: Json) -> Conversation:
    system = texts(body.get("system"))
    messages: list[Message] = []
    for entry in body["messages"]:
        content = entry["content"]
        blocks: list[Json] = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if entry["role"] == "system":
            system += texts(blocks)
        elif entry["role"] == "assistant":
            calls = (Call(block["name"], **block["input"]) for block in blocks if block["type"] == "tool_use")
            messages.append(Message("assistant", "".join(texts(blocks)), tuple(calls)))
        else:
            messages += _user_messages(blocks)
    tools = tuple(tool["name"] for tool in body.get("tools", []))
    return Conversation("\n".join(system), tools, tuple(messages))


def _user_messages(blocks: list[Json]) -> Iterator[Message]:
    for block in blocks:
        if block["type"] == "tool_result":
            yield Message("tool", "\n".join(texts(block.get("content"))))
        elif block["type"] == "text":
            yield Message("user", block["text"])


def stream(request: Request, reply: Reply) -> Iterator[Json]:
    usage = {**_input_usage(reply), "output_tokens": 0}
    yield {"type": "message_start", "message": _message(request, [], None, usage)}
    index = 0
    for piece in reply.pieces():
        if not index:
            yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
            index = 1
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": piece}}
    if index:
        yield {"type": "content_block_stop", "index": 0}
    for position, call in enumerate(reply.calls, index):
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
        yield {"type": "content_block_start", "index": position, "content_block": _tool_use(call.name, {})}
        yield {"type": "content_block_delta", "index": position, "delta": delta}
        yield {"type": "content_block_stop", "index": position}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": _stop_reason(reply), "stop_sequence": None},
        "usage": {"output_tokens": reply.output_tokens},
    }
    yield {"type": "message_stop"}


def whole(request: Request, reply: Reply) -> Json:
    text = "".join(reply.pieces())
    content = [{"type": "text", "text": text}] if text else []
    content += [_tool_use(call.name, call.arguments) for call in reply.calls]
    usage = {**_input_usage(reply), "output_tokens": reply.output_tokens}
    return _message(request, content, _stop_reason(reply), usage)


def usage_in(payload: Json) -> Tally | None:
    """A stream reports the input in its first event, and the output near its end."""
    usage = payload.get("message", payload).get("usage")
    keys = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
    return Tally(*(usage.get(key, 0) for key in keys)) if usage else None


def _input_usage(reply: Reply) -> Json:
    return {
        "input_tokens": reply.input_tokens,
        "cache_read_input_tokens": reply.cached_tokens,
        "cache_creation_input_tokens": reply.cache_write_tokens,
    }


def _message(request: Request, content: list[Json], stop_reason: str | None, usage: Json) -> Json:
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": None,
        "usage": usage,
    }


def _tool_use(name: str, arguments: Json) -> Json:
    return {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": arguments}


def _stop_reason(reply: Reply) -> str:
    return "max_tokens" if reply.max_tokens else "tool_use" if reply.calls else "end_turn"
