"""Keeps Claude Code from the transcripts of its other sessions. Its own long tool results lie in the same folder.

A rule in its settings can make no exception, and one rule for each session would not fit on a command line.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.hiding import literal
from ...sandbox import Found


@dataclass(frozen=True)
class Transcripts:
    folder: Path
    """A real path."""
    session: str
    cwd: Path

    @property
    def own_pattern(self) -> str:
        return f"{literal(str(self.folder))}/*/{self.session}"

    @property
    def own_folder(self) -> str:
        return str(self.folder / re.sub(r"[^a-zA-Z0-9]", "-", str(self.cwd.resolve())) / self.session)

    def left_out_of(self, found: Found) -> Found:
        marks = {path: hides for path, hides in found.marks.items() if path != str(self.folder)}
        return Found(marks, found.inodes, found.guarded)

    def forbid(self, tool: str, arguments: Mapping[str, Any], cwd: str) -> str | None:
        """Why a file tool may not make this call."""
        named = str(arguments.get("file_path") or arguments.get("notebook_path") or arguments.get("path") or "")
        written = Path(cwd, os.path.expanduser(named.strip()))  # noqa: PTH111 - cannot raise
        # Claude Code removes `..` from a path before it follows links.
        for path in (Path(os.path.realpath(it)) for it in (written, os.path.normpath(written))):
            if path.is_relative_to(self.folder) and path.relative_to(self.folder).parts[1:2] != (self.session,):
                return f"{named} is hidden from subagents. Go on without it, or tell your parent that you need it."
            if tool == "Grep" and self.folder.is_relative_to(path):
                return f"{self.folder} is hidden from subagents. Search a folder that does not hold it."
        return None
