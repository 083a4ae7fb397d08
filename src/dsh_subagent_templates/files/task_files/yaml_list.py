"""The entries of a YAML list of tasks. Every value is text as it was written, so `1.10` and `no` are ids."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from ..syntax.document import Unreadable, remedy_for

_NULLS = ("", "~", "null", "Null", "NULL")
_LOST_TEXT = re.compile(r"[ \t]+#\S")
_NOT_YAML = re.compile(r"\t|\\u[dD][89abAB]")
"""What JSON may have and YAML may not: tabs, and a character that is escaped in two halves."""
_SHAPE = "write a list, in which each task starts with `- id:` and has a `prompt:`"


def items(text: str) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """The line and the keys of each entry."""
    lines = text.split("\n")
    for document in _documents(text):
        if isinstance(document, yaml.MappingNode) and [key.value for key, _ in document.value] == ["tasks"]:
            document = document.value[0][1]
        if not (isinstance(document, yaml.SequenceNode) or _is_null(document)):
            raise Unreadable(f"is not a list of tasks: {_SHAPE}", _line(document))
        for entry in () if _is_null(document) else document.value:
            if isinstance(entry, yaml.MappingNode):
                yield _line(entry), _keys(entry, lines)
            elif not _is_null(entry):
                yield _line(entry), _text(entry, lines)


def _documents(text: str) -> list[Any]:
    """By the parser that is written in Python, since libyaml's crashes the process on deep nesting."""
    with contextlib.suppress(ValueError, RecursionError):
        text = json.dumps(json.loads(text), ensure_ascii=False, indent=1) if _NOT_YAML.search(text) else text
    try:
        return list(yaml.compose_all(text, yaml.BaseLoader))
    except RecursionError:
        raise Unreadable(f"is nested too deep: {_SHAPE}") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        remedy = remedy_for(text, line, "check the indentation, and put a text that has `: ` in quotes")
        raise Unreadable(f"is not valid YAML ({cause}): {remedy}", line + 1) from None


def _keys(entry: Any, lines: list[str]) -> dict[str, Any]:
    keys, seen = dict[str, Any](), set[str]()
    for key, value in entry.value:
        if (name := _text(key, lines)) in seen:
            raise Unreadable(f"this task has `{name}` twice: start the next task with `- `", _line(key))
        seen.add(name)
        if isinstance(value, yaml.SequenceNode):
            keys[name] = [_text(item, lines) for item in value.value]
        elif not _is_null(value):
            keys[name] = _text(value, lines)
    return keys


def _text(node: Any, lines: list[str]) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise Unreadable("a text is wanted here: put it in quotes if it has `: `, `[` or `{`", _line(node))
    end = node.end_mark
    if (
        node.style is None
        and " " in node.value
        and _LOST_TEXT.match("".join(lines[end.line : end.line + 1]), end.column)
    ):
        raise Unreadable("YAML would drop this text from its `#` on: put the text in quotes", end.line + 1)
    return str(node.value)


def _is_null(node: Any) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.style is None and node.value in _NULLS


def _line(node: Any) -> int:
    return int(node.start_mark.line) + 1
