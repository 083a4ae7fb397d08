"""Finds other tools' agents that a session will not see, so that `check` can point them out."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from ...core import limits
from ...core.config.models import Config, ForeignFormat
from ...core.errors import Problem
from .places import foreign_places, project_folders
from .walk import Walk, shown
from .watch import Watch

_SETTINGS_FILES = {"opencode": ("opencode.json", "opencode.jsonc"), "codex": ("config.toml",)}
_INLINE_AGENTS = re.compile(rb'"agents?"\s*:\s*\{\s*["/]|^\[agents\.', re.MULTILINE)


def not_imported(config: Config, cwd: Path) -> Iterator[Problem]:
    """Agents of other tools that a session in `cwd` will not see."""
    for format_ in get_args(ForeignFormat):
        folders = list({place.path: place for place in foreign_places(format_, cwd)}.values())
        if format_ in config.import_from:
            yield from _in_settings(format_, [*(Path(place.path).parent for place in folders)], cwd)
            continue
        for place in folders:
            if count := sum(not isinstance(found, Problem) for found in Walk(place, Watch())):
                files = "1 file that is" if count == 1 else f"{count} files that are"
                message = f"holds {files} not read: add `{format_}` to `importFrom` to use these agents"
                yield Problem(message, "info", file=shown(place.path))


def _in_settings(format_: str, folders: list[Path], cwd: Path) -> Iterator[Problem]:
    for folder in dict.fromkeys([*folders, *(project_folders(cwd) if format_ == "opencode" else [])]):
        for name in _SETTINGS_FILES.get(format_, ()):
            if _mentions_agents(folder / name):
                message = "its agent settings are not read: put each agent, with its restrictions, in `agents/`"
                yield Problem(message, "warning", file=shown(str(folder / name)))


def _mentions_agents(file: Path) -> bool:
    try:
        small = file.is_file() and 0 < file.stat().st_size <= limits.TEMPLATE_FILE_BYTES
        return small and _INLINE_AGENTS.search(file.read_bytes()) is not None
    except OSError:
        return False
