"""The entries of `hide` and `reveal`: what they may be, and which paths they stand for."""

import re
from collections.abc import Iterable, Sequence

_LONGEST = 1024


def fault(entry: str) -> str | None:
    """Why an entry of `hide` could not do what its writer meant, with the remedy."""
    if len(entry) > _LONGEST or re.search(r"[\x00-\x1f]", entry) or entry != entry.strip():
        return f"must be a path of at most {_LONGEST} characters, on one line and with no space at either end"
    if entry.startswith("!"):
        return "cannot make an exception with `!`: list only what to hide"
    if entry.startswith("$"):
        return "cannot name a variable: write the path, with `~/` for the home folder"
    if entry.startswith("~") and entry.partition("/")[0] != "~":
        return "cannot name a user after `~`: write `~/` or the full path"
    if re.search(r"\{[^{}]*,[^{}]*\}", entry):
        return "cannot hold `{a,b}`: give each choice an entry of its own"
    return None


def literal(path: str) -> str:
    """The pattern that matches only this path."""
    return re.sub(r"[*?[]", r"[\g<0>]", path)


def is_relative(entry: str) -> bool:
    return entry.partition("/")[0] not in ("", "~")


def within_project(entry: str) -> str:
    """A relative entry as a pattern from the project's top. As in `.gitignore`, a bare name matches at any depth."""
    name = entry.rstrip("/")
    return name.removeprefix("./") if "/" in name or name in (".", "..") else f"**/{name}"


def anchored(entries: Iterable[str], home: str, projects: Sequence[str]) -> list[str]:
    """The entries as patterns from the root, each relative one once for each project."""
    patterns = []
    for entry in entries:
        if is_relative(entry):
            patterns += [f"{literal(project)}/{within_project(entry)}" for project in projects]
        else:
            patterns.append(literal(home) + entry[1:] if entry.startswith("~") else entry)
    return patterns
