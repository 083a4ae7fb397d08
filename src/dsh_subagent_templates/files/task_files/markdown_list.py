"""The top-level items of a Markdown list, as people write one.

Nesting goes by indentation alone. CommonMark would make a task of its own of a detail that is indented by two spaces
under `1.`, and would join `-typo` to the task before it. Its parser is asked only which lines are code or comments.
"""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n\w[\w-]*:.*?\n(---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_INDENT = re.compile(r"^[ \t\xa0\u3000]+", re.MULTILINE)
_MARKER = re.compile(
    r" *(?:(?:[-*+–—]|\d{1,9}[.)])(?:\s+|$)|[•●▪◦]\s*|\d{1,9}[、．）]\s*|-(?=[^\W\d]|\[)|(?=\[[ xX]\]\s))"
)
_BOX = re.compile(r"\[(\s*|\s*[xX✓✔×-]\s*)\](?![(\[])\s*")
_STRUCK_OUT = re.compile(r"~~[^~]+~~\.?")
_ENDS_AN_ITEM = re.compile(r" *(#{1,6}\s|<!--|([-*_=])( *\2){2,}\s*$)")
_NESTED_FROM = 2
"""An item that is indented by only one space more than the last was meant to be level with it."""


@dataclass
class _Item:
    line: int
    indent: int
    first: str
    rest: list[str] = field(default_factory=list)

    @property
    def prompt(self) -> str | None:
        """None if it is ticked or struck out."""
        box = _BOX.match(self.first)
        first = self.first[box.end() if box else 0 :].strip()
        if (box and box[1].strip()) or _STRUCK_OUT.fullmatch(first):
            return None
        return "\n".join([first, textwrap.dedent("\n".join(self.rest))]).strip()


def items(text: str) -> Iterator[tuple[int, str | None]]:
    """The line and the text of each item that is not blank. The text of a ticked one is None."""
    return ((item.line, prompt) for item in _scan(text) if (prompt := item.prompt) != "")


def _scan(text: str) -> list[_Item]:
    text = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), text)
    lines = textwrap.dedent(text).split("\n")
    code, comments = _literal_lines("\n".join(lines))
    found: list[_Item] = []
    item: _Item | None = None
    for number, written in enumerate(lines):
        line = _INDENT.sub(lambda match: " " * len(match[0].expandtabs(4)), written).rstrip()
        indent = len(line) - len(line.lstrip())
        if number in code and number - 1 in code and code[number] == code[number - 1]:
            if item:  # the rest of a code block goes where its first line went
                item.rest.append(written.rstrip())
        elif item and (not line or indent >= item.indent + _NESTED_FROM):
            item.rest.append(line)
        elif number in comments or _ENDS_AN_ITEM.match(line):
            item = None
        elif marker := _MARKER.match(line):
            found.append(item := _Item(number + 1, indent, line[marker.end() :]))
        elif item and (indent > item.indent or not item.rest or item.rest[-1]):
            item.rest.append(line)  # a wrapped line need not be indented
        else:
            item = None
    return found


def _literal_lines(text: str) -> tuple[dict[int, int], set[int]]:
    """The lines of fenced code, each with the first line of its block, and the lines of comments."""
    code, comments = dict[int, int](), set[int]()
    for token in MarkdownIt("commonmark").disable("inline").parse(text):
        if token.map and token.type == "fence":
            code |= dict.fromkeys(range(*token.map), token.map[0])
        elif token.map and token.type == "html_block" and token.level == 0 and token.content.lstrip()[:4] == "<!--":
            comments.update(range(*token.map))
    return code, comments
