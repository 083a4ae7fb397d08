"""Puts back the comments that an edit took out of a YAML text along with their values."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.tokens import AliasToken, AnchorToken, ScalarToken, TagToken

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_COMMENT = re.compile(r"#[^\r\n]*")


class _Literal(NamedTuple):
    """A stretch of the text in which `#` starts no comment."""

    start: int
    end: int
    is_block: bool


def with_comments_of(old: str, new: str) -> str:
    """The text `new`, with each comment that only `old` has on a line of its own, where its value was."""
    if "#" not in old:
        return new
    before, after = _Text(old), _Text(new)
    lost = Counter(before.comments.values()) - Counter(after.comments.values())
    if not lost:
        return new
    newline = "\r\n" if "\r\n" in old else "\n"
    rescued = [""] * (len(after.lines) + 1)
    # The lines that changed come first, since another line may have the same comment.
    stretches = sorted(SequenceMatcher(None, before.lines, after.lines).get_opcodes(), key=lambda it: it[0] == "equal")
    for _, first, last, place, _ in stretches:
        for number in range(first, last):
            if (comment := before.comments.get(number)) and lost[comment]:
                lost[comment] -= 1
                indent = min(_indent(line) for line in before.lines[first : number + 1] if line.strip())
                at, indent = after.room_for_comment(place, indent)
                rescued[at] += " " * indent + comment + newline
    if rescued[-1] and not new.endswith("\n"):
        rescued[-1] = newline + rescued[-1]
    return "".join(comments + line for comments, line in zip(rescued, [*after.lines, ""], strict=True))


class _Text:
    def __init__(self, text: str) -> None:
        self._text = text
        self.lines: list[str] = _LINE.findall(text)
        self._starts = [0, *accumulate(map(len, self.lines))]
        self._literals = list(_literals(text))
        gaps = zip(
            [0, *(it.end for it in self._literals)], [*(it.start for it in self._literals), len(text)], strict=True
        )
        found = (match for start, end in gaps for match in _COMMENT.finditer(text, start, end))
        self.comments = {self._line_of(match.start()): match[0].rstrip() for match in found}
        """The comment of each line that has one, by the line's index."""

    def room_for_comment(self, line: int, indent: int) -> tuple[int, int]:
        """The first line from `line` on, and the indent, at which a comment becomes part of no value."""
        for literal in self._literals:
            at = self._starts[line]
            if literal.start < at < literal.end:
                line = self._line_of(literal.end - 1) + 1
                at = self._starts[line]
            if literal.is_block and literal.start < at and not self._text[literal.end : at].strip():
                indent = min(indent, _indent(self.lines[self._line_of(literal.start)]))
        return line, indent

    def _line_of(self, at: int) -> int:
        return bisect_right(self._starts, at) - 1


def _literals(text: str) -> Iterator[_Literal]:
    for token in YAML(typ="safe", pure=True).scan(text):
        start, end = token.start_mark.index, token.end_mark.index
        if isinstance(token, ScalarToken) and token.style in ("|", ">"):  # the line of the `|` may have a comment
            header_end = text.find("\n", start, end)
            yield _Literal(end if header_end < 0 else header_end, end, is_block=True)
        elif isinstance(token, ScalarToken | AnchorToken | AliasToken | TagToken):
            yield _Literal(start, end, is_block=False)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
