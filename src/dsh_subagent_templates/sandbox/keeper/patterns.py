"""Patterns of paths, which count from the root: what they find on the disk, and which paths they match."""

import os
import re
from fnmatch import translate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_ANY_FOLDERS = "**"
NOT_SEARCHED = (".git", "node_modules", "site-packages", "__pycache__")
"""Told by name alone, since a command could put any marker file in a folder."""
_SAMPLES = (".example", ".sample", ".template")
_MOST_FOLDERS = 100_000


def expand(patterns: "Iterable[str]") -> list[str]:
    """The existing paths that these patterns match, in one walk."""
    found: list[str] = []
    todo, searched = [("", {_parts(pattern) for pattern in patterns})], 0
    while todo:
        folder, wanted = todo.pop()
        if () in wanted:
            found.append(folder or "/")
            if not (wanted := wanted - {()}):
                continue
        deep = {parts for parts in wanted if parts[0] == _ANY_FOLDERS}
        steps: dict[str, set[tuple[str, ...]]] = {}
        for head, *rest in (wanted - deep) | {parts[1:] for parts in deep}:
            steps.setdefault(head, set()).add(tuple(rest))
        if (searched := searched + 1) > _MOST_FOLDERS:
            raise OSError(f"`hide` needs a search of over {_MOST_FOLDERS:,} folders: start its `**` further down")
        try:
            todo += [(f"{folder}/{name}", rests) for name, rests in _next(folder or "/", steps, deep).items()]
        except PermissionError:
            # A command can lock a folder of ours to stop the search, and the next one can unlock it.
            if os.stat(folder or "/").st_uid == os.geteuid():
                found.append(folder)
        except OSError:  # it is gone, or is no folder
            continue
    return sorted(found)


def nearest_folders(patterns: "Iterable[str]") -> set[str]:
    """The real folders in which a match, or a folder on the way to one, could be made. A `**` is not followed."""
    places, todo = set[str](), [("", {parts for parts in map(_parts, patterns) if parts and _ANY_FOLDERS not in parts})]
    while todo:
        folder, wanted = todo.pop()
        steps: dict[str, set[tuple[str, ...]]] = {}
        for head, *rest in wanted:
            steps.setdefault(head, set()).add(tuple(rest))
        try:
            names = _next(folder or "/", steps, set())
        except OSError:  # it is no folder, or is not ours to look at
            continue
        if any(head not in names or () in rests for head, rests in steps.items()):
            places.add(os.path.realpath(folder or "/"))
        for path, rests in ((f"{folder}/{name}", rests) for name, rests in names.items()):
            if os.path.islink(path) and (() in rests or not os.path.exists(path)):
                places.add(os.path.dirname(os.path.realpath(path)))
            todo += [(path, rests - {()})] * (rests != {()})
    return set(map(_existing, places))


def matches(patterns: "Iterable[str]", path: str) -> bool:
    """Whether a pattern matches `path` or a folder above it. The path need not exist."""
    wanted = {_parts(pattern) for pattern in patterns}
    for name in filter(None, path.split("/")):
        if () in wanted:
            break
        deep = {parts for parts in wanted if parts[0] == _ANY_FOLDERS}
        steps = (wanted - deep) | {parts[1:] for parts in deep}
        wanted = {parts[1:] for parts in steps if _matcher(parts[0]).match(name)}
        wanted |= set() if name in NOT_SEARCHED else deep
    return () in wanted


def _next(
    folder: str, steps: dict[str, set[tuple[str, ...]]], deep: set[tuple[str, ...]]
) -> dict[str, set[tuple[str, ...]]]:
    """The entries of `folder` that a pattern goes on to, each with the rests of those patterns."""
    wild = {head: _matcher(head) for head in steps if _is_wild(head)}
    names = {head: set(rests) for head, rests in steps.items() if head not in wild and _exists(f"{folder}/{head}")}
    if wild or deep:
        with os.scandir(folder) as entries:
            for entry in entries:
                for head, matcher in wild.items():
                    if matcher.match(entry.name):
                        names.setdefault(entry.name, set()).update(steps[head])
                if deep and entry.is_dir(follow_symlinks=False) and entry.name not in NOT_SEARCHED:
                    names.setdefault(entry.name, set()).update(deep)
    return names


def _matcher(name: str) -> "re.Pattern[str]":
    """A wildcard passes over the samples that projects commit, such as `.env.example`, unless it asks for them."""
    if not _is_wild(name) or name == "*" or name.endswith(_SAMPLES):
        return re.compile(translate(name))
    return re.compile(rf"(?!.*({'|'.join(map(re.escape, _SAMPLES))})\Z){translate(name)}")


def _is_wild(name: str) -> bool:
    return "*" in name or "?" in name or "[" in name


def _parts(pattern: str) -> tuple[str, ...]:
    parts: list[str] = []
    for part in os.path.normpath(pattern).split("/"):
        if part and not (part == _ANY_FOLDERS and parts[-1:] == [part]):
            parts.append(part)
    return tuple(parts[:-1] if parts[-1:] == [_ANY_FOLDERS] else parts)


def _existing(folder: str) -> str:
    return folder if os.path.isdir(folder) else _existing(os.path.dirname(folder))


def _exists(path: str) -> bool:
    """Unlike `os.path.lexists`, this raises if the folder is locked."""
    try:
        os.lstat(path)
    except FileNotFoundError:
        return False
    return True
