"""Reads only the files and folders that the user names, for `check PATH`."""

import os
from collections.abc import Iterable
from pathlib import Path

from ...core.config.catalog import Catalog
from ...core.config.models import Config
from ..syntax.document import Format
from .places import Place, places
from .scan import FileCache, Scan

_FOLDER_FORMATS: dict[str, Format] = {
    ".dsh": "dsh",
    ".claude": "claude-code",
    ".opencode": "opencode",
    "opencode": "opencode",
    ".codex": "codex",
}


def read_paths(paths: Iterable[Path], format_: Format | None, home: Path, config: Config, cwd: Path) -> Catalog:
    """Only these files and folders, with the format and trust that their location gives them."""
    known = places(home, config, cwd)
    return Scan(config, [_place(path, format_, known) for path in paths], FileCache(), row=False).catalog


def _place(path: Path, format_: Format | None, known: Iterable[Place]) -> Place:
    path = Path(os.path.abspath(path))  # noqa: PTH100 - a link's own location counts, not its target's
    for place in sorted(known, key=lambda place: not place.trusted):
        if path.is_relative_to(place.path):
            return Place(str(path), format_ or place.format, place.trusted, expected=True)
    for parent, child in reversed(list(zip(path.parts, path.parts[1:], strict=False))):
        if parent in _FOLDER_FORMATS and child in ("agents", "agent"):
            return Place(str(path), format_ or _FOLDER_FORMATS[parent], trusted=False, expected=True)
    return Place(str(path), format_, trusted=True, expected=True)
