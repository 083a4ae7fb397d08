"""Compares two subjects on a machine whose speed varies."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from statistics import quantiles
from typing import TypeVar

import psutil

T = TypeVar("T")
Figures = dict[str, float]
Rows = Iterator[str]

_TRIES = 2
_STOLEN_SHARE = 0.05

samples: Counter[str] = Counter()
"""How many were `taken`, and how many of those were `taken again`."""


def _stolen_seconds() -> float:
    """From the average core."""
    return getattr(psutil.cpu_times(), "steal", 0) / (psutil.cpu_count() or 1)


def _undisturbed(sample: Callable[[T], Figures], subject: T) -> Figures:
    """A hypervisor that gives our cores to another guest can double a time, so such a sample is taken again."""
    tries = []
    for _ in range(_TRIES):
        start, stolen = time.monotonic(), _stolen_seconds()
        figures = sample(subject)
        share = (_stolen_seconds() - stolen) / (time.monotonic() - start)
        tries.append((share, figures))
        if share <= _STOLEN_SHARE:
            break
    samples.update({"taken": 1, "taken again": len(tries) > 1})
    return min(tries, key=lambda it: it[0])[1]


def compare(pair: tuple[T, T], sample: Callable[[T], Figures], count: int, warm_up: int = 0) -> Rows:
    """Both medians, and the median ratio of samples taken back to back: a machine's speed drifts."""
    found: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for number in range(warm_up + count):
        for side in (0, 1) if number % 2 else (1, 0):
            for figure, value in _undisturbed(sample, pair[side]).items():
                found[figure][side].append(value)
    for figure, (first, second) in found.items():
        yield row(figure, first[warm_up:], second[warm_up:])


def row(figure: str, first: list[float], second: list[float]) -> str:
    ratios = [b / a for a, b in zip(first, second, strict=True)] if all(first) else []
    cells = [_spread(first, _number), _spread(second, _number), _spread(ratios, "{:.2f}".format) if ratios else ""]
    return f"| {figure} | {' | '.join(cells)} |"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _spread(values: list[float], show: Callable[[float], str]) -> str:
    """The median and the quartiles."""
    if len(values) == 1:
        return show(values[0])
    low, middle, high = map(show, quantiles(values, method="inclusive"))
    return middle if low == high else f"{middle} ({low}–{high})"
