"""Configuration as a file holds it: plain data that may be invalid, and may hold expressions."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from ..errors import ConfigError
from .problems import Path, is_unknown_key
from .validation import parse_config


class Expression(str):
    """The source of a `!!js` value, which only DSH can evaluate."""


def walk(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The value and all that it holds."""
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(item, (*path, key))


def expressions(value: Any) -> set[Path]:
    return {path for path, item in walk(value) if isinstance(item, Expression)}


def checkable(raw: Any) -> Any:
    """A form that can be validated: an expression stays as its source where text fits, and is removed elsewhere."""
    while present := expressions(raw):
        try:
            parse_config(raw)
        except ConfigError as error:
            if unknowable := present & {found.path for found in error.problems if not is_unknown_key(found)}:
                raw = _without(raw, unknowable)
                continue
        break
    return raw


def same(one: Any, other: Any) -> bool:
    """Whether two values are equal. Unlike `==`, this tells `true` from 1 and an expression from its text."""
    return fingerprint(one) == fingerprint(other)


def pair_up(old: Sequence[Any], new: Sequence[Any]) -> list[int | None]:
    """For each item of `new`, the index of the item of `old` that it is most like, or else whose place it takes."""
    pairs = pair_by(old, new, [fingerprint, _id])
    free = dict.fromkeys(sorted({*range(len(old))} - {*pairs}))
    for index in [index for index, pair in enumerate(pairs) if pair is None]:
        best = max(free, key=lambda at: (_likeness(old[at], new[index]), -abs(at - index)), default=None)
        place = next((pair + 1 for pair in reversed(pairs[:index]) if pair is not None), 0)
        # Where two templates went and one came, nothing says whose place it has.
        is_clear = _id(new[index]) is None or place + 1 not in free or pairs[index + 1 : index + 2] == [None]
        if best is not None and ((alike := _likeness(old[best], new[index]) >= 0.5) or (place in free and is_clear)):
            pairs[index] = taken = best if alike else place
            del free[taken]
    return pairs


def pair_by(old: Sequence[Any], new: Sequence[Any], marks: Sequence[Callable[[Any], Hashable]]) -> list[int | None]:
    """For each item of `new`, the index of an item of `old` with the same mark. The first of `marks` counts most."""
    pairs: list[int | None] = [None] * len(new)
    free = dict.fromkeys(range(len(old)))
    for mark in marks:
        marked = defaultdict[Hashable, deque[int]](deque)
        for index in free:
            marked[mark(old[index])].append(index)
        for index, pair in enumerate(pairs):
            if pair is None and (found := mark(new[index])) is not None and marked[found]:
                pairs[index] = taken = marked[found].popleft()
                del free[taken]
    return pairs


def _id(item: Any) -> str | None:
    return item["id"] if isinstance(item, dict) and isinstance(item.get("id"), str) else None


def _likeness(one: Any, other: Any) -> float:
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return 0
    return sum(one[key] == other[key] for key in one.keys() & other.keys()) / max(len(one), len(other), 1)


def fingerprint(value: Any) -> str:
    """A text that two values share only if they are the `same`."""

    def plain(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: plain(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return [plain(inner) for inner in item]
        if isinstance(item, Expression):
            return {"!!js": item}
        # A browser sends 1.0 back as 1.
        return int(item) if isinstance(item, float) and item.is_integer() else item

    return json.dumps(plain(value), sort_keys=True, default=repr)


def _without(value: Any, paths: set[Path], at: Path = ()) -> Any:
    if isinstance(value, dict):
        return {k: _without(item, paths, (*at, k)) for k, item in value.items() if (*at, k) not in paths}
    if isinstance(value, list):
        return [_without(item, paths, (*at, i)) for i, item in enumerate(value) if (*at, i) not in paths]
    return None if at in paths else value
