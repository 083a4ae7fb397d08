"""Problems, paths and counts as text."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...core.errors import Problem
from .output import one_line


def problem_lines(problems: Iterable[Problem]) -> Iterable[str]:
    """One line each, in the form that editors link: `file:line: severity: message`."""
    for problem in problems:
        message = f"{problem.severity}: {replace(problem, file=None)}"
        yield one_line(Problem(message, file=problem.file and short_path(problem.file), line=problem.line))


def short_path(file: str) -> str:
    """A path from the current folder, if it lies in it."""
    path = Path(file)
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else file


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
