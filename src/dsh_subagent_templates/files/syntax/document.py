"""A definition as its file spells it, before any format gives the keys a meaning."""

import io
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ...core.config.catalog import Entry
from ...core.config.models import ForeignFormat
from ...core.errors import Problem

Format = Literal["dsh", ForeignFormat]
KeyPath = tuple[str | int, ...]

MAX_DEPTH = 32
MAX_VALUES = 10_000

# Keys by which some agent tool limits an agent. Mistaking one for prose or for a harmless extra would
# hand out every tool.
_RESTRICTION = re.compile(
    r"(?:(?:dis)?allow(?:ed)?|den(?:y|ied)|disabled|exclude|blocked)(?:tools?)?|(?:enabled)?tools?(?:filter)?"
    r"|(?:default)?permissions?(?:mode)?|sandbox(?:mode)?|readonly|max(?:turns|steps)|budget"
)

_TAB = r"^ *\t"
_TYPING_MISTAKES = {
    _TAB: "indent with spaces, not tabs",
    r"^\s*```": "remove the code fence",
    r"[\x00-\x08\x0b-\x1f\x7f]": "remove the control character",
    r"[\xa0\u3000]": "replace the no-break or wide space with a plain one",
    r"^\s*[\w-]+\s*：": "replace the full-width colon with `: `",
    r"^\s*[\w-]+\s*[:=]\s*[“”‘’]": "replace the curly quotes with straight ones",
    r"^\s*[\w-]+:\S": "put a space after the colon",
}


class Unreadable(Exception):
    """A file's syntax is wrong."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Document:
    """A file's keys, the line of each, its Markdown body, and remarks on how it was read."""

    fields: dict[str, Any]
    lines: Mapping[KeyPath, int]
    body: str = ""
    remarks: list[tuple[Literal["warning", "info"], str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Unaliased:
    """A model that has no alias, with its possible names in lower case and the warning that was given."""

    names: tuple[str, ...]
    warning: Problem


@dataclass(frozen=True)
class FileEntry(Entry):
    """An entry that knows where in its file each key is."""

    format: Format = "dsh"
    lines: Mapping[KeyPath, int] = field(default_factory=dict, compare=False)
    unaliased: Unaliased | None = None


def decode(content: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise Unreadable("is not UTF-8 text: save it as UTF-8", content.count(b"\n", 0, error.start) + 1) from None


def line_of(lines: Mapping[KeyPath, int], path: KeyPath) -> int:
    """The line of a key, or of the nearest key around it."""
    return next((lines[path[:end]] for end in range(len(path), 0, -1) if path[:end] in lines), 1)


def remedy_for(text: str, index: int, otherwise: str, *, indented: bool = True) -> str:
    """Names a typing or pasting mistake on the line where a parser stopped, or on the one before."""
    near = text.split("\n")[max(index - 1, 0) : index + 1]
    mistakes = [(sign, remedy) for sign, remedy in _TYPING_MISTAKES.items() if indented or sign != _TAB]
    found = (remedy for line in reversed(near) for sign, remedy in mistakes if re.search(sign, line[:500]))
    return next(found, otherwise)


def bare_key(key: str) -> str:
    """A key without its letter case, width and punctuation, so that its spellings compare equal."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", key)).casefold()


def restricts(key: str) -> bool:
    """Whether a key, however spelled, is meant to limit an agent."""
    return _RESTRICTION.fullmatch(bare_key(key)) is not None
