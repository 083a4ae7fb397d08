"""What the server needs from each wire format. A module with these three functions is a dialect."""

import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from .conversation import Message, Reply, Request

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


def texts(content: str | list[Json] | None) -> list[str]:
    """The text blocks of a message's content."""
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content or [] if "text" in block]


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"
