"""What the server needs from each wire format. A module with these functions is a dialect."""

import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from .conversation import Message, Reply, Request, Tally

Json = dict[str, Any]


class Conversation(NamedTuple):
    system: str
    tools: tuple[str, ...]
    messages: tuple[Message, ...]


class Dialect(Protocol):
    def parse(self, body: Json) -> Conversation: ...

    def stream(self, request: Request, reply: Reply) -> Iterator[Json | str]:
        """Server-sent events. One with a `type` is named after it, and a string is sent as it is."""

    def whole(self, request: Request, reply: Reply) -> Json:
        """The answer to a request that did not ask for a stream."""

    def usage_in(self, payload: Json) -> Tally | None:
        """What one event, or a whole answer, reports."""


def texts(content: str | list[Json] | None) -> list[str]:
    """The text blocks of a message's content."""
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content or [] if "text" in block]


def openai_usage(reply: Reply, input_key: str, output_key: str) -> Json:
    """OpenAI's input count includes the cached tokens, which a detail then names."""
    whole_input = reply.input_tokens + reply.cached_tokens + reply.cache_write_tokens
    return {
        input_key: whole_input,
        f"{input_key}_details": {"cached_tokens": reply.cached_tokens, "cache_write_tokens": reply.cache_write_tokens},
        output_key: reply.output_tokens,
        "total_tokens": whole_input + reply.output_tokens,
    }


def openai_tokens(usage: Json, input_key: str, output_key: str) -> Tally:
    details = usage[f"{input_key}_details"]
    read, written = details["cached_tokens"], details["cache_write_tokens"]
    return Tally(usage[input_key] - read - written, read, written, usage[output_key])


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"
