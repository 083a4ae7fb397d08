"""Turns what a caller hands to `work` into tasks and the name of a branch."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ...core.backlog.tasks import GivenTask, Task, checked_tasks, commands_of, located, slug
from ...core.errors import CallError, ConfigError
from ...files.task_files import read_tasks
from ...files.trust import require_trusted

Tasks = Iterable[GivenTask] | str | os.PathLike[str]


def from_file(home: Path, file: str | Path, prompt: str | None = None) -> list[Task]:
    """Commands on standard input are the caller's own, and those in a file may have come with a clone."""
    tasks = read_tasks(file, prompt)
    if str(file) != "-":
        require_trusted(home, Path(file), commands_of(tasks))
    return tasks


def from_program(home: Path, cwd: Path, given: Tasks) -> list[Task]:
    if isinstance(given, str | os.PathLike):
        try:
            return from_file(home, cwd / given)
        except (OSError, ValueError):
            raise CallError(
                f"`tasks` must be a list, or a file that can be read. {str(given)[:200]!r} is neither."
            ) from None
    if isinstance(given, Mapping | bytes) or not isinstance(given, Iterable):
        raise CallError(f"`tasks` must be a list of prompts or of mappings, or a file, not a {type(given).__name__}.")
    try:
        tasks = checked_tasks(given)
    except ConfigError as error:
        raise located(error.problems, None) from None
    if not tasks:
        raise CallError("`tasks` is empty. Give at least one task.")
    return tasks


def default_branch(name: str | None) -> str:
    """For a file's name without its ending, or a run id."""
    return f"work/{slug(name or '') or 'tasks'}"
