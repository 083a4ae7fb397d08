"""Finds the instructions and skills that a user keeps out of Git, which a child in a checkout needs too."""

from pathlib import PurePosixPath

from .workbench import Workbench

_FILES = {"AGENTS.md", "AGENTS.local.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"}
_SKILLS = (".agents/skills/", ".dsh/skills/", ".claude/skills/")


async def ignored(bench: Workbench) -> list[str]:
    """Files, and folders with a final `/`. Other ignored folders are not searched: their files are not the user's."""
    entries = await bench.parent.git.fields("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    found = [path for path in entries if PurePosixPath(path).name in _FILES or path.startswith(_SKILLS)]
    return found + [skills for skills in _SKILLS if f"{PurePosixPath(skills).parent}/" in entries]
