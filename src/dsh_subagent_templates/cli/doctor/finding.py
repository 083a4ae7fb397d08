"""One line of `doctor`'s report."""

from typing import Literal, NamedTuple

Level = Literal["ok", "warning", "error"]


class Finding(NamedTuple):
    level: Level
    subject: str
    text: str
