"""JSON with comments and trailing commas, as settings files have it, with the line of every key."""

import json
import re

from .document import Document, KeyPath, Unreadable, remedy_for

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*+|/\*(?:.|\n)*?(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")
_TOKEN = re.compile(rf"({_STRING})(?=\s*+:)|{_STRING}|[][{{}},\n]")
_LOCATED_DEPTH = 6


def parse(text: str) -> Document:
    plain = _TRAILING_COMMA.sub(_blanked, _COMMENT.sub(_blanked, text))
    try:
        fields = json.loads(plain) if plain.strip() else {}
    except RecursionError:
        raise Unreadable("the file is nested too deep: flatten it") from None
    except ValueError as error:
        line = getattr(error, "lineno", 1)
        remedy = remedy_for(text, line - 1, "check its commas, quotes and brackets", indented=False)
        raise Unreadable(f"is not valid JSON ({getattr(error, 'msg', error)}): {remedy}", line) from None
    if not isinstance(fields, dict):
        raise Unreadable("must be a JSON object: put its keys in `{` and `}`")
    return Document(fields, _lines(plain))


def _blanked(found: re.Match[str]) -> str:
    """Keeps a string as it is, and reduces any other match to its line breaks."""
    return found[1] or " " + "\n" * found[0].count("\n")


def _lines(text: str) -> dict[KeyPath, int]:
    """Finds the line of each key in a valid text, since the parser keeps no positions."""
    lines: dict[KeyPath, int] = {}
    path: list[str | int] = []
    line = 1
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token == "\n":
            line += 1
        elif token in ("{", "["):
            path.append("" if token == "{" else 0)
        elif token in ("}", "]"):
            path.pop()
        elif token == "," and isinstance(path[-1], int):
            path[-1] += 1
        elif found[1]:
            path[-1] = json.loads(token)
            if len(path) <= _LOCATED_DEPTH:
                lines[tuple(path)] = line
    return lines
