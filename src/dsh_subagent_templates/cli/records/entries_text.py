"""A transcript as text. Only our own headings begin at the margin, so nothing that was said can pass for one."""

import json
import sys
from typing import Any

from ..ages import local_time
from ..render.lines import Piece, coloured, say_line
from ..render.output import one_line, plain
from .tree import Json

_INDENT = " " * 4
_TERMINAL_LINES, _TERMINAL_CHARS = 12, 1200


def say_entry(entry: Json) -> None:
    kind = entry["kind"]
    if kind in ("prompt", "message", "answer"):
        say_line()
    say_line((local_time(entry["time"], "%H:%M:%S "), "dim"), *_heading(entry))
    body = plain(_arguments(entry["arguments"]) if kind == "call" else entry.get("text", "")).strip("\n")
    shown = body
    if kind in ("call", "result") and sys.stdout.isatty():
        shown = "\n".join(body[:_TERMINAL_CHARS].split("\n")[:_TERMINAL_LINES])
    if shown:
        say_line(("\n".join(_INDENT + line for line in shown.splitlines()), "dim" if kind == "result" else ""))
    if left := len(body) - len(shown):
        say_line((f"{_INDENT}… {left:,} more characters, which a pipe to `less` shows", "italic"))


def _heading(entry: Json) -> list[Piece]:
    match entry["kind"]:
        case "prompt":
            return [(f"prompt from the {entry['from']}", "bold cyan")]
        case "message":
            return [(f"message from {one_line(entry['from'], 60)}", "bold magenta")]
        case "call":
            return ["calls ", (one_line(entry["tool"], 60), "bold")]
        case "result":
            return [f"{one_line(entry['tool'], 60)} ", ("fails", "red") if entry["error"] else "returns"]
        case "answer":
            return [("answer", "bold green")]
        case "end":
            return ["turn ended: ", coloured(entry["outcome"])]
    return [{"text": "says", "notice": "notice", "compaction": "history compacted"}[entry["kind"]]]


def _arguments(arguments: Any) -> str:
    if not isinstance(arguments, dict):
        return str(arguments)
    texts = {key: it if isinstance(it, str) else json.dumps(it, ensure_ascii=False) for key, it in arguments.items()}
    return "\n".join(f"{key}: {text.rstrip()}".replace("\n", "\n  ") for key, text in texts.items())
