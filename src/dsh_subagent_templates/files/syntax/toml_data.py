"""TOML from an untrusted file, with the line of every key and table down to the second level."""

import re
import tomllib

from .document import Document, KeyPath, Unreadable, remedy_for

# The parser's time and memory grow with the square of a dotted key's length.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]{0,200}+')[ \t]*+){32}""")
_KEY_OR_LONG_TEXT = re.compile(
    r"""^[ \t]*+(?P<table>\[++)?[ \t]*+["']?(?P<key>[\w-]++)["']?[ \t]*+"""
    r"""(?:[=\]]|\.[ \t]*+["']?(?P<inner>[\w-]*+))|"{3}.*?"{3}|'{3}.*?'{3}""",
    re.MULTILINE | re.DOTALL,
)


def parse(text: str) -> Document:
    if endless := _ENDLESS_KEY.search(text):
        raise Unreadable("a key has too many dotted parts: shorten it", text.count("\n", 0, endless.start()) + 1)
    try:
        fields = tomllib.loads(text)
    except RecursionError:
        raise Unreadable("the file is nested too deep: flatten it") from None
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = int(place[1]) if place else text.rstrip().count("\n") + 1
        remedy = remedy_for(text, line - 1, 'write `key = "text"`, and each key only once')
        raise Unreadable(f"is not valid TOML ({str(error).partition(' (at ')[0]}): {remedy}", line) from None
    return Document(fields, _lines(text))


def _lines(text: str) -> dict[KeyPath, int]:
    """Finds the line of each key, since the parser keeps no positions."""
    lines: dict[KeyPath, int] = {}
    line, position = 1, 0
    table: KeyPath = ()
    for found in _KEY_OR_LONG_TEXT.finditer(text):
        line += text.count("\n", position, found.start())
        position = found.start()
        path = tuple(filter(None, (found["key"], found["inner"])))
        if found["table"]:
            table = path
        elif path:
            path = (*table, *path)
        for end in range(1, len(path) + 1):
            lines.setdefault(path[:end], line)
    return lines
