"""Problems, paths and counts as text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ...core.errors import Problem
from .output import one_line

_LARGEST_UNGROUPED = 3
_NAMES_SHOWN = 8
_QUOTED = re.compile(r"`[^`]*`")
# What differs between two reports of one kind: a list of names, a path, a number.
_PARTICULARS = re.compile(r"`[^`]*`(?:(?:,| and|, and) `[^`]*`)*(?: (?:is|are)\b)?|\S*/\S*|\d+")


def problem_lines(problems: Iterable[Problem]) -> Iterable[str]:
    """One line each, in the form that editors link: `file:line: severity: message`."""
    for problem in problems:
        message = f"{problem.severity}: {replace(problem, file=None)}"
        yield one_line(Problem(message, file=problem.file and short_path(problem.file), line=problem.line))


def grouped_lines(problems: Iterable[Problem]) -> Iterator[str]:
    """The same, but many warnings or notes of one kind take two lines: the first of them, and a count of the rest."""
    problems = list(problems)
    kinds = defaultdict[tuple[str, str], list[Problem]](list)
    for problem in problems:
        kinds[_kind(problem)].append(problem)
    for problem in problems:
        alike = kinds[_kind(problem)]
        if problem.severity == "error" or len(alike) <= _LARGEST_UNGROUPED:
            yield from problem_lines([problem])
        elif problem is alike[0]:
            yield from problem_lines([problem])
            yield f"  {one_line(_the_rest(alike[1:]))}"


def _kind(problem: Problem) -> tuple[str, str]:
    return problem.severity, problem.code or _PARTICULARS.sub("", problem.message)


def _the_rest(problems: list[Problem]) -> str:
    files = counted(len({problem.file for problem in problems}), "file")
    names = Counter(found[0] if (found := _QUOTED.search(it.message)) else f"`{it.key}`" for it in problems)
    shown = [f"{one_line(name, 60)} ({count:,})" for name, count in names.most_common(_NAMES_SHOWN) if name != "``"]
    about = f": {', '.join(shown)}{', …' * (len(names) > _NAMES_SHOWN)}" if shown else ""
    return f"and {len(problems):,} more like it in {files}{about}. `check --all` lists each."


def short_path(file: str) -> str:
    """A path from the current folder, if it lies in it."""
    path = Path(file)
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else file


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
