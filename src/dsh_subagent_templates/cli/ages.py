"""Lengths of time, as people type them and read them."""

import re
import time

from ..core.errors import CallError
from .render.output import one_line

_UNITS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_SPELLINGS = {spelling: size for unit, size in _UNITS.items() for spelling in (unit[0], unit, f"{unit}s")}
_AGE = re.compile(r"(\d{1,9}(?:\.\d+)?) *([a-z]+)")


def moment_ago(option: str, age: str) -> float:
    """The moment that lies `age` back. `30` and `1M` are refused, since a wrong guess could prune too much."""
    match = _AGE.fullmatch(age.strip())
    if not match or match[2] not in _SPELLINGS:
        raise CallError(f"{option} takes a number and one of s, m, h, d or w, such as 30d, not `{one_line(age, 40)}`.")
    return time.time() - float(match[1]) * _SPELLINGS[match[2]]


def duration(seconds: float) -> str:
    """A length of time in its two largest units."""
    if seconds < 59.95:
        return f"{max(seconds, 0):.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    return f"{days}d {hours}h" if days else f"{hours}h {minutes}m" if hours else f"{minutes}m {rest}s"


def local_time(moment: float, form: str = "%Y-%m-%d %H:%M") -> str:
    return time.strftime(form, time.localtime(moment))
