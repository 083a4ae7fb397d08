"""Keeps Claude Code's file tools from what the rules in its settings cannot cover.

The rules are written once, at the start, so they lack a login that is saved later. They also make no exception, and
Claude Code's own long tool results lie among the transcripts of its other sessions.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.hiding import literal
from ...sandbox import Found, Hidden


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

    def hides(self, path: Path) -> bool:
        return path.is_relative_to(self.folder) and path.relative_to(self.folder).parts[1:2] != (self.session,)


@dataclass(frozen=True)
class FileGuard:
    hidden: Hidden
    transcripts: Transcripts
    banned: list[str]
    """The paths that the rules cover."""

    def forbid(self, tool: str, arguments: Mapping[str, Any], cwd: str) -> str | None:
        """Why a file tool may not make this call. Blocks."""
        try:
            found = self.hidden.find()
        except OSError as error:
            return f"{error}."
        unbanned = {*self.transcripts.left_out_of(found).without_exceptions()} - {*self.banned}
        later = [Path(path) for path in sorted(unbanned)]
        transcripts = [self.transcripts.folder] * found.hides(str(self.transcripts.folder))
        named = str(arguments.get("file_path") or arguments.get("notebook_path") or arguments.get("path") or "")
        written = Path(cwd, os.path.expanduser(named.strip()))  # noqa: PTH111 - cannot raise
        # Claude Code removes `..` from a path before it follows links.
        for path in (Path(os.path.realpath(it)) for it in (written, os.path.normpath(written))):
            if (transcripts and self.transcripts.hides(path)) or any(map(path.is_relative_to, later)):
                return f"{named} is hidden from subagents. Go on without it, or tell your parent that you need it."
            if tool == "Grep" and (held := [it for it in (*transcripts, *later) if it.is_relative_to(path)]):
                return f"{held[0]} is hidden from subagents. Search a folder that does not hold it."
        return None
