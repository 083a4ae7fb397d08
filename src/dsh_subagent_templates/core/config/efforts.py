"""Reasoning efforts, which every provider names a little differently."""

from collections.abc import Sequence

_RANKS = {"off": 0, "none": 0, "minimal": 1, "low": 2, "medium": 3, "high": 4, "xhigh": 5, "max": 6, "ultra": 7}

EFFORTS = tuple(_RANKS)


def nearest_effort(wanted: str, offered: Sequence[str]) -> str | None:
    """The offered effort closest to `wanted`, or None if they cannot be compared. Ties go up."""
    for effort in offered:
        if effort.casefold() == wanted.casefold():
            return effort
    rank = _RANKS.get(wanted.casefold())
    if rank is None:
        return None
    ranks = {effort: _RANKS[effort.casefold()] for effort in offered if effort.casefold() in _RANKS}
    return min(ranks, key=lambda effort: (abs(ranks[effort] - rank), -ranks[effort]), default=None)
