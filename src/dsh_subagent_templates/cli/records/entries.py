"""A session's log as the entries of a transcript. Reasoning and the context that DSH adds are left out."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from ...core import wording
from ...core.log.events import MESSAGE_SOURCE, PERSON_SOURCE, Ending, Event, read_event
from ...core.log.fold import Fold
from ...core.tool_names import OUTSIDE_ACTIVITY
from .tree import Json

_NO_TOOLS = ("next message", "failed")
"""Steps that only carry an outside agent's words into the log."""


class Entries:
    def __init__(self) -> None:
        self._fold = Fold()
        self._tools: dict[str, str] = {}

    def of(self, events: Iterable[Event]) -> Iterator[Json]:
        """The events go on from those of the last call."""
        for event in events:
            for entry in self._entries(event):
                yield {"time": event["time"] / 1000, **entry}

    def _entries(self, event: Event) -> Iterator[Json]:
        data = event["data"]
        match event["type"]:
            case "user/message":
                yield from _heard(data)
            case "assistant/message":
                blocks = data["message"]["content"]
                calls = [block for block in blocks if block["type"] == "tool-call"]
                if (text := "".join(block["text"] for block in blocks if block["type"] == "text")).strip():
                    yield {"kind": "text" if calls or data.get("interrupted") else "answer", "text": text}
                for call in calls:
                    yield from self._call(call)
            case "tool/result":
                message = data["message"]
                if (tool := self._tools.pop(message["toolCallId"], "")) != OUTSIDE_ACTIVITY:
                    yield _result(message["toolCallId"], tool, message)
            case "tool/ptc-dispatch":  # a call that the model's code made
                yield {"kind": "call", "id": data["subCallId"], "tool": data["name"], "arguments": data["arguments"]}
                yield _result(data["subCallId"], data["name"], data)
            case "compaction/summary":
                yield {"kind": "compaction"}
            case "turn/start" | "turn/end":
                for fact in read_event(self._fold, event):
                    if isinstance(fact, Ending) and fact.kind != "completed":
                        yield {"kind": "end", "outcome": fact.outcome, "text": wording.cause_text(fact.cause)}

    def _call(self, call: Event) -> Iterator[Json]:
        tool, arguments = call["name"], _parsed(call["arguments"])
        self._tools[call["id"]] = tool
        if tool == OUTSIDE_ACTIVITY and isinstance(arguments, dict) and "tool" in arguments:
            tool, arguments = arguments["tool"], _parsed(str(arguments.get("detail", "")))
            if tool in _NO_TOOLS:
                return
        yield {"kind": "call", "id": call["id"], "tool": tool, "arguments": arguments}


def _heard(message: Event) -> Iterator[Json]:
    source, text = message["source"], _text(message)
    if "senderName" in source:
        yield {"kind": "message", "from": source["senderName"], "text": text}
    elif source["kind"] in (PERSON_SOURCE, MESSAGE_SOURCE):
        yield {"kind": "prompt", "from": "user" if source["kind"] == PERSON_SOURCE else "parent", "text": text}
    elif source.get("form") == "notice":
        yield {"kind": "notice", "text": text}


def _result(id_: str, tool: str, message: Event) -> Json:
    return {"kind": "result", "id": id_, "tool": tool, "error": bool(message.get("isError")), "text": _text(message)}


def _text(message: Event) -> str:
    return "\n".join(block.get("text", f"[{block['type']}]") for block in message["content"])


def _parsed(arguments: str) -> Any:
    """What is not a JSON object stays as the model wrote it."""
    try:
        value = json.loads(arguments)
        json.dumps(value, allow_nan=False)  # Python reads numbers that no JSON may hold
    except (ValueError, RecursionError):
        return arguments
    return value if isinstance(value, dict) else arguments
