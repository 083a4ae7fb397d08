"""Lines and columns that have colour on a terminal, and are plain and whole anywhere else."""

import sys
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from rich.cells import cell_len

from .output import plain

if TYPE_CHECKING:
    from rich.console import Console

Piece = str | tuple[str, str]
"""A text, or a text and its style."""

_COLOURS = {
    **dict.fromkeys(("running", "working"), "cyan"),
    **dict.fromkeys(("failed", "died", "budget", "restart", "max-tokens"), "red"),
    **dict.fromkeys(("interrupted", "stopped", "stalled", "needs"), "yellow"),
    "completed": "green",
}


def coloured(outcome: str) -> Piece:
    return outcome, _COLOURS.get(outcome.partition(" ")[0], "")


def say_line(*pieces: Piece, crop: bool = False) -> None:
    styled = [_styled(piece) for piece in pieces]
    if not sys.stdout.isatty():
        return print("".join(text for text, _ in styled).rstrip(" "), flush=True)
    from rich.text import Text

    return _console().print(
        Text.assemble(*styled), soft_wrap=not crop, no_wrap=True, overflow="ellipsis" if crop else None
    )


def say_columns(headers: Sequence[str], rows: Iterable[Sequence[Piece]], right: Collection[str] = ()) -> None:
    """Prints a table, each row on one line and cut at a terminal's edge. The `right` columns align right."""
    table = [[(header, "bold") for header in headers], *([_styled(cell) for cell in row] for row in rows)]
    widths = [max(cell_len(text) for text, _ in column) for column in zip(*table, strict=True)]
    for row in table:
        pieces: list[Piece] = []
        for header, width, cell in zip(headers, widths, row, strict=True):
            gap = " " * (width - cell_len(cell[0]))
            pieces += [gap, cell, "  "] if header in right else [cell, f"{gap}  "]
        say_line(*pieces[:-1], crop=True)


def _styled(piece: Piece) -> tuple[str, str]:
    return (plain(piece), "") if isinstance(piece, str) else (plain(piece[0]), piece[1])


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(highlight=False)
