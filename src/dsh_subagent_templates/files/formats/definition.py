"""What goes into a format's reader, and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from ...core.errors import Problem
from ..syntax.document import Document, FileEntry, KeyPath


@dataclass(frozen=True)
class Definition:
    """A parsed file, or one table of it."""

    document: Document
    file: str
    trusted: bool
    rank: int = 0
    """Where a tool merges definitions, the higher rank wins."""
    at: KeyPath = ()
    """Where in the file the table is."""
    project: PurePath | None = None
    """The project folder that a settings file belongs to. None for the user's own."""
    project_folders: tuple[PurePath, ...] = ()
    """For a settings file, the folders from the repository's top down to the session's."""

    @property
    def fields(self) -> dict[str, Any]:
        return self.document.fields

    def table(self, *keys: str) -> "Definition":
        """The table under these keys. A missing table reads as empty."""
        value: Any = self.fields
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        document = Document(value if isinstance(value, dict) else {}, self.document.lines)
        return replace(self, document=document, at=(*self.at, *keys))


Include = Callable[[Definition, str], tuple[str, bytes]]
"""The path and content of a file that a definition names. Raises `Unreadable`."""


@dataclass(frozen=True)
class Reading:
    entry: FileEntry | None
    problems: tuple[Problem, ...]

    @classmethod
    def failed(cls, file: str, message: str, line: int | None = None) -> "Reading":
        return cls(None, (Problem(message, file=file, line=line),))

    @classmethod
    def crashed(cls, file: str, error: Exception) -> "Reading":
        return cls.failed(file, f"could not be read ({type(error).__name__}): simplify it")
