"""YAML from an untrusted file as plain JSON data, with the line of every key."""

import math
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from .document import KeyPath, Unreadable

MAX_DEPTH = 32
MAX_VALUES = 10_000
MAX_CHARS = 256 * 1024

_CORE = "tag:yaml.org,2002:"
_TYPED = {f"{_CORE}{name}" for name in ("null", "bool", "int", "float")}
_TEXTUAL = {f"{_CORE}{name}" for name in ("str", "timestamp", "value", "merge")}
# These are text whatever they look like: `model: 4.10` is not the number 4.1.
_TEXT_KEYS = {(key,) for key in ("id", "name", "description", "provider", "model", "pool", "preset")}


def load(text: str, first_line: int) -> tuple[Any, dict[KeyPath, int]]:
    """Raises ruamel's `YAMLError` for bad syntax, and `Unreadable` for YAML that no template needs."""
    yaml = YAML(typ="safe", pure=True)
    yaml.composer.warn_double_anchors = False
    try:
        root = yaml.compose(text)
    except RecursionError:
        raise Unreadable(f"the front matter is nested more than {MAX_DEPTH} deep: flatten it") from None
    except (ValueError, OverflowError, AssertionError) as error:
        raise Unreadable(f"the front matter is not valid YAML: {error}") from None
    builder = _Builder(yaml, first_line)
    return (None if root is None else builder.build(root, ())), builder.lines


class _Builder:
    """Counts what it builds, because aliases let a few lines stand for gigabytes."""

    def __init__(self, yaml: YAML, first_line: int) -> None:
        self.lines: dict[KeyPath, int] = {}
        self._yaml = yaml
        self._first_line = first_line
        self._values = 0
        self._chars = 0

    def build(self, node: Node, path: KeyPath) -> Any:
        self._values += 1
        if len(path) > MAX_DEPTH:
            raise self._mistake(node, f"the front matter is nested more than {MAX_DEPTH} deep: flatten it")
        if self._values > MAX_VALUES or self._chars > MAX_CHARS:
            raise self._mistake(node, "the front matter expands to too much data: remove its `*` aliases")
        if isinstance(node, MappingNode):
            return self._mapping(node, path)
        if isinstance(node, SequenceNode):
            self.lines.update({(*path, index): self._line(item) for index, item in enumerate(node.value)})
            return [self.build(item, (*path, index)) for index, item in enumerate(node.value)]
        return self._scalar(node, path)

    def _mapping(self, node: Node, path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, ScalarNode):
                raise self._mistake(key_node, "a key must be text: put a value with `{` or `[` in quotes")
            key = self._text(key_node)
            if key == "<<":
                raise self._mistake(key_node, "`<<` is not supported: write the keys out")
            if key in mapping:
                first = self.lines[(*path, key)]
                raise self._mistake(key_node, f"`{key}` is also on line {first}: keep one of the two")
            self.lines[(*path, key)] = self._line(key_node)
            mapping[key] = self.build(value_node, (*path, key))
        return mapping

    def _scalar(self, node: Node, path: KeyPath) -> Any:
        text = self._text(node)
        if node.tag in _TEXTUAL or (path in _TEXT_KEYS and node.tag in _TYPED - {f"{_CORE}null"}):
            return text
        if node.tag not in _TYPED:
            raise self._mistake(node, f"the tag `{node.tag}` is not supported: put the value in quotes")
        try:
            value = self._yaml.constructor.construct_object(node)
        except (ValueError, LookupError):
            return text
        return text if isinstance(value, float) and not math.isfinite(value) else value

    def _text(self, node: Node) -> str:
        text: str = node.value
        self._chars += len(text)
        try:
            # Joins the surrogate pairs that JSON writers use for emoji.
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise self._mistake(node, "a `\\u` escape is half of a character: remove it") from None

    def _line(self, node: Node) -> int:
        return self._first_line + int(node.start_mark.line)

    def _mistake(self, node: Node, message: str) -> Unreadable:
        return Unreadable(message, self._line(node))
