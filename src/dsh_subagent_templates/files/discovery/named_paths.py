"""Reads only the files and folders that the user names, for `check PATH`."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import get_args

from ...core.config.catalog import Catalog
from ...core.config.models import Config, ForeignFormat
from ..syntax.document import Format
from .cache import FileCache
from .places import Place, places
from .scan import Scan

_FOLDER_FORMATS: dict[str, Format] = {
    ".dsh": "dsh",
    ".claude": "claude-code",
    ".opencode": "opencode",
    "opencode": "opencode",
    ".codex": "codex",
    ".github": "copilot",
    ".copilot": "copilot",
    ".gemini": "gemini",
    ".cursor": "cursor",
}


def read_paths(paths: Iterable[Path], format_: Format | None, home: Path, config: Config, cwd: Path) -> Catalog:
    """Reads only these files and folders, with the format, trust and settings that their location gives them."""
    everything = config.model_copy(update={"import_from": list(get_args(ForeignFormat))})
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - a link's location, not its target's
    found = [_place(path, format_, _known(path, home, everything, cwd)) for path in absolute]
    return Scan(home, config, cwd, found, FileCache(), whole=False).catalog


def _known(path: Path, home: Path, config: Config, cwd: Path) -> Iterator[Place]:
    """The places of a session here, and then the places of a session in the project that `path` is part of."""
    yield from sorted(places(home, config, cwd), key=lambda place: not place.trusted)
    root = next((folder.parent for folder in path.parents if folder.name in _FOLDER_FORMATS), path.parent)
    yield from places(home, config, root)


def _place(path: Path, format_: Format | None, known: Iterable[Place]) -> Place:
    for place in known:
        if not path.is_relative_to(place.path):
            continue
        if format_ in (None, place.format):
            return replace(place, path=str(path), expected=True, is_settings=place.is_settings and path.is_file())
        return Place(str(path), format_, place.trusted, expected=True)
    for parent, child in reversed(list(zip(path.parts, path.parts[1:], strict=False))):
        if parent in _FOLDER_FORMATS and child in ("agents", "agent"):
            return Place(str(path), format_ or _FOLDER_FORMATS[parent], trusted=False, expected=True)
    return Place(str(path), format_, trusted=True, expected=True)
