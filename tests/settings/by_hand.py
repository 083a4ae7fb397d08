"""Writes patch files as people do, and knows which value each line belongs to."""

import json
import re
from dataclasses import dataclass, field

from dsh_subagent_templates.files.patch import Expression

TEXTS = [
    "plain",
    "a: b # c",
    "12",
    "null",
    "审查 ✓",
    "two\nlines\n",
    "no end\nof line",
    " edge ",
    "- x",
    "it's",
    "*a",
    "a, b]",
]


def comments(text):
    """The comments that a `Writer` put into the text, in any order."""
    return sorted(re.findall(r"# (?:above|beside) \d+", text))


@dataclass
class Line:
    text: str
    paths: list = field(default_factory=list)
    """The values that it holds, wholly or in part."""
    inside: tuple | None = None
    """For a line that holds no value, the mapping or list that it is a line of."""


class Writer:
    """Chooses a style for each value: blocks or brackets, quotes, comments, anchors and aliases."""

    def __init__(self, random, commented=0.3):
        self.random, self.lines, self._anchors, self._commented = random, [], {}, commented
        self._step, self._dash = random.choice([(2, 2), (2, 0), (4, 4)])

    def write(self, rows):
        self.lines.append(Line("# Kept by hand."))
        self._items(rows, (), 0)
        newline = self.random.choice(["\n", "\r\n"])
        return self.random.choice(["", "\ufeff"]) + newline.join(line.text for line in self.lines) + newline

    def _items(self, items, path, column):
        for index, item in enumerate(items):
            self._aside(path, column)
            if isinstance(item, dict) and item and (len(path) < 4 or self.random.random() < 0.5):
                self._pairs(item, (*path, index), column + 2, lead=" " * column + "- ")
            else:
                self._line(" " * column + "- ", item, (*path, index))

    def _pairs(self, mapping, path, column, lead=None):
        for key, value in mapping.items():
            if not lead:
                self._aside(path, column)
            head, at, lead = f"{lead or ' ' * column}{key}:", (*path, key), None
            if isinstance(value, str) and "\n" in value and self.random.random() < 0.7:
                self.lines.append(Line(f"{head} |{'' if value.endswith(chr(10)) else '-'}{self._comment()}", [at]))
                self.lines += [Line(" " * (column + 2) + line, [at]) for line in value.splitlines()]
            elif not (isinstance(value, dict | list) and value) or self._stays_inline(value, at):
                self._line(f"{head} ", value, at)
            else:
                anchor = self._anchor(value, at)
                line = Line(f"{head} {anchor}".rstrip() + self._comment(), [at] * bool(anchor), inside=at)
                self.lines.append(line)
                if isinstance(value, dict):
                    self._pairs(value, at, column + self._step)
                else:
                    self._items(value, at, column + self._dash)

    def _stays_inline(self, value, path):
        return len(path) > 3 and (repr(value) in self._anchors or self.random.random() < 0.4)

    def _line(self, head, value, path):
        name, source = self._anchors.get(repr(value), (None, None))
        text = f"*{name}" if name else self._anchor(value, path) + self._inline(value)
        self.lines.append(Line(head + text + self._comment(), [path, *[source] * bool(name)]))

    def _anchor(self, value, path):
        if len(path) < 4 or not isinstance(value, dict | list) or self.random.random() < 0.4:
            return ""
        self._anchors[repr(value)] = name, _ = f"a{len(self._anchors)}", path
        return f"&{name} "

    def _inline(self, value):
        if isinstance(value, Expression):
            return f"!!js {json.dumps(value)}"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key}: {self._inline(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ",  ".join(map(self._inline, value)) + "]"
        if isinstance(value, str) and value.isalpha() and value != "null":
            return self.random.choice([value, f"'{value}'"])
        return json.dumps(value, ensure_ascii=False)

    def _comment(self):
        return f"   # beside {len(self.lines)}" if self.random.random() < self._commented else ""

    def _aside(self, path, column):
        if self.random.random() < 0.1:
            self.lines.append(Line("", inside=path))
        if self.random.random() < self._commented:
            self.lines.append(Line(f"{' ' * column}# above {len(self.lines)}", inside=path))
