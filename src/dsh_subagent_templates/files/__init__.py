"""Templates kept as files, in our own format and in those of Claude Code, OpenCode and Codex."""

from .library import Library

__all__ = ["Library"]
