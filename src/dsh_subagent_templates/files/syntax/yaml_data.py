"""YAML from an untrusted file as plain JSON data, with the line of every key.

It is built from a parser's events, so a file that nests or expands without end is refused before it is built.
The parser is PyYAML's libyaml, although `profile/` uses ruamel.yaml: with ruamel's, which is pure Python, loading
a folder of templates takes three times the CPU time.
"""

import math
import re
from typing import Any

import yaml

from .document import MAX_DEPTH, MAX_VALUES, KeyPath, Unreadable

MAX_CHARS = 256 * 1024

_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
# YAML 1.2, as DSH reads it. In particular `off`, an effort, is text.
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?")
# The values of these keys are text whatever they look like: `model: 4.10` is not the number 4.1.
_TEXT_KEYS = {(key,) for key in ("id", "name", "description", "provider", "model", "pool", "preset")}
# Nor is the `true` of `CI: true` a boolean, or the `010` of an argument the number 10.
_TEXT_INSIDE = ("verify", "setup", "env", "hide", "protect")
_TAGS = (None, "tag:yaml.org,2002:str", "tag:yaml.org,2002:seq", "tag:yaml.org,2002:map")


def load(text: str, first_line: int, subject: str = "the front matter") -> tuple[Any, dict[KeyPath, int]]:
    """The data and its lines. Raises `YAMLError` for bad syntax, and `Unreadable` for YAML that no template needs."""
    builder = _Builder(text, first_line, subject)
    return builder.document(), builder.lines


class _Builder:
    def __init__(self, text: str, first_line: int, subject: str) -> None:
        self._subject = subject
        self.lines: dict[KeyPath, int] = {}
        self._events: Any = yaml.parse(text, _LOADER)
        self._first_line = first_line
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._values = self._chars = 0

    def document(self) -> Any:
        documents: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                if documents:
                    raise self._mistake(event, "a second YAML document starts here: remove the line above")
                documents.append(self._node(event, ()))
        return documents[0] if documents else None

    def _node(self, event: Any, path: KeyPath) -> Any:
        if len(path) > MAX_DEPTH:
            raise self._mistake(event, f"{self._subject} is nested more than {MAX_DEPTH} deep: flatten it")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag not in _TAGS:
            raise self._mistake(event, f"the tag `{event.tag}` is not supported: put the value in quotes")
        values, chars = self._values, self._chars
        self._spend(event, 1, len(getattr(event, "value", "")))
        value: Any
        if isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(path)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(path)
        else:
            value = event.value if event.style or event.tag else _plain(event.value, path)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - values, self._chars - chars)
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._mistake(event, f"`*{event.anchor}` is no known alias: if it is text, put it in quotes")
        value, values, chars = self._anchors[event.anchor]
        self._spend(event, values, chars)
        return value

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._mistake(event, "a key must be text: put a value with `{` or `[` in quotes")
            key = event.value
            if key == "<<":
                raise self._mistake(event, "`<<` is not supported: write the keys out")
            if key in mapping:
                raise self._mistake(event, f"`{key}` is also on line {self.lines[*path, key]}: keep only one")
            self._spend(event, 0, len(key))
            self.lines[*path, key] = self._line(event)
            mapping[key] = self._node(next(self._events), (*path, key))
        return mapping

    def _sequence(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            self.lines[*path, len(items)] = self._line(event)
            items.append(self._node(event, (*path, len(items))))
        return items

    def _spend(self, event: Any, values: int, chars: int) -> None:
        """Counts towards the limits. An alias counts as its whole value, since a few aliases can make gigabytes."""
        self._values += values
        self._chars += chars
        if self._values > MAX_VALUES or self._chars > MAX_CHARS:
            raise self._mistake(event, f"{self._subject} expands to too much data: use fewer values or aliases")

    def _line(self, event: Any) -> int:
        return self._first_line + int(event.start_mark.line)

    def _mistake(self, event: Any, message: str) -> Unreadable:
        return Unreadable(message, self._line(event))


def _plain(text: str, path: KeyPath) -> Any:
    if text in _NULLS:
        return None
    if path in _TEXT_KEYS or (len(path) == 2 and path[0] in _TEXT_INSIDE):
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text) and math.isfinite(number := float(text)):
        return number
    return _BOOLEANS.get(text, text)
