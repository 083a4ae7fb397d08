"""Printing. Names, answers and errors come from users and models, so they never reach a terminal raw."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

# C0 and C1 controls, and the characters that reorder what follows them.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """The text with control codes spelt out. Line breaks and tabs stay."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text).replace("\r\n", "\n"))


def one_line(text: object, limit: int | None = None) -> str:
    line = " ".join(plain(text).split())
    return line if limit is None or len(line) <= limit else f"{line[: limit - 1]}…"


def say(text: object = "") -> None:
    print(plain(text), flush=True)


def warn(text: object = "") -> None:
    print(plain(text), file=sys.stderr, flush=True)


def say_json(value: object, *, on_one_line: bool = False) -> None:
    # Some readers also split lines at Unicode's own separators. Python's escapes for another encoding are not JSON.
    only_ascii = on_one_line or (sys.stdout.encoding or "").lower() != "utf-8"
    text = json.dumps(value, indent=None if on_one_line else 2, ensure_ascii=only_ascii)
    print(_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text), flush=True)


def say_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. Cells wrap on a terminal; elsewhere each row is one line, for grep."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(header, overflow="fold") for header in headers), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 1_000_000)
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()), flush=True)
