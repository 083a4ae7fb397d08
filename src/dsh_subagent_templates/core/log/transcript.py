"""A session's conversation as text, from its log."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from .events import MESSAGE_SOURCE, NOTICE_SOURCE, PERSON_SOURCE, Event

FIELDS: dict[str, list[str]] = {
    "user/message": ["source.kind", "content.text"],
    "assistant/message": ["message.content"],
    "tool/result": ["message.content.text"],
    "turn/end": [],
}


@dataclass(frozen=True)
class Utterance:
    """One thing that was said. A `call` is a tool's name and arguments, and a `tool` is what one returned."""

    role: Literal["user", "assistant", "call", "tool"]
    text: str


def transcript(events: Iterable[Event]) -> Iterator[Utterance]:
    """Leaves out reasoning, and the context that DSH adds by itself."""
    for event in events:
        data = event["data"]
        match event["type"]:
            case "user/message" if data["source"]["kind"] in (PERSON_SOURCE, MESSAGE_SOURCE, NOTICE_SOURCE):
                yield Utterance("user", _text(data["content"]))
            case "tool/result":
                yield Utterance("tool", _text(data["message"]["content"]))
            case "assistant/message":
                for block in data["message"]["content"]:
                    if block["type"] == "text":
                        yield Utterance("assistant", block["text"])
                    elif block["type"] == "tool-call":
                        yield Utterance("call", f"{block['name']} {block['arguments']}")


def ended_turns(events: list[Event]) -> list[Event]:
    ends = [index for index, event in enumerate(events) if event["type"] == "turn/end"]
    return events[: ends[-1]] if ends else []


def _text(blocks: list[Event]) -> str:
    return "".join(block.get("text", "") for block in blocks)
