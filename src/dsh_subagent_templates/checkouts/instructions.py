"""Finds the instructions and skills that a user keeps out of Git, which a child in a checkout needs too."""

from collections.abc import Sequence
from pathlib import PurePosixPath

_FILES = {"AGENTS.md", "AGENTS.local.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"}
_SKILLS = (".agents/skills/", ".dsh/skills/", ".claude/skills/")


def among(ignored: Sequence[str]) -> list[str]:
    """Files, and folders with a final `/`. Other ignored folders are not searched: their files are not the user's."""
    found = [path for path in ignored if PurePosixPath(path).name in _FILES or path.startswith(_SKILLS)]
    return found + [skills for skills in _SKILLS if f"{PurePosixPath(skills).parent}/" in ignored]
