"""Finds and reads a project's `.dsh/subagents.yaml`."""

import os
from dataclasses import replace
from pathlib import Path

from ...core.config.models import PROJECT_FILE, ProjectConfig
from ...core.errors import ConfigError, Problem
from ...core.text import well_formed
from ..syntax.document import Unreadable
from .cache import FileCache
from .disk import Disk
from .places import project_folders

_MISSPELT = (".dsh/subagents.yml", ".dsh/subagent.yaml", ".dsh/subagent.yml")


def read_project_file(cwd: Path, disk: Disk) -> ProjectConfig | None:
    """None if the project has no such file. Raises `ConfigError`, also for a file that is not where it belongs."""
    folders = project_folders(cwd)
    file = str(folders[-1] / PROJECT_FILE)
    for stray in (str(folder / name) for folder in folders for name in (PROJECT_FILE, *_MISSPELT)):
        if stray != file and _exists(stray, disk):
            message = f"is not read, and may hold guards: move its keys to {well_formed(file)}"
            raise ConfigError([Problem(message, file=well_formed(stray))])
    return _read(file, folders[-1], disk) if _exists(file, disk) else None


def is_project_file(path: Path) -> bool:
    return path.name == Path(PROJECT_FILE).name


def project_file_problems(path: Path) -> tuple[Problem, ...]:
    """What is wrong with a file that the user names, wherever it lies and whether or not it is trusted."""
    try:
        _read(str(path.absolute()), None, Disk(FileCache()))
    except ConfigError as error:
        return error.problems
    return ()


def _read(file: str, within: Path | None, disk: Disk) -> ProjectConfig:
    from ..formats.project import parse_project  # here, so that a project with no file does not pay for the parser

    try:
        return parse_project(disk.include(file, within))
    except Unreadable as error:
        raise ConfigError([Problem(str(error), file=well_formed(file), line=error.line)]) from None
    except ConfigError as error:
        raise ConfigError(replace(problem, file=well_formed(file)) for problem in error.problems) from None


def _exists(path: str, disk: Disk) -> bool:
    disk.watch.add(path)
    return os.path.lexists(path)
