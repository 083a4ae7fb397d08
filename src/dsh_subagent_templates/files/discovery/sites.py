"""Finds the worktree and the repository that a folder belongs to, without running Git."""

import os
from pathlib import Path

from ...core.config.trust import Site
from .cache import read_bytes
from .places import project_folders


def site_of(cwd: Path) -> Site:
    top = _resolved(project_folders(cwd)[-1])
    return Site(str(_resolved(cwd)), str(top), str(_shared_repository(top / ".git") or top / ".git"))


def _shared_repository(pointer: Path) -> Path | None:
    """The repository of a linked worktree.

    An archive can bring a `.git` file that names any repository, so that repository must name the worktree in turn.
    """
    if own := _named_in(pointer, "gitdir: "):
        is_known = own.parent.name == "worktrees" and _named_in(own / "gitdir") == pointer
        return own.parent.parent if is_known else None
    return None


def _named_in(file: Path, prefix: str = "") -> Path | None:
    try:
        text = os.fsdecode(read_bytes(str(file))).rstrip("\r\n")
        return _resolved(file.parent / text.removeprefix(prefix)) if text and text.startswith(prefix) else None
    except (OSError, ValueError):
        return None


def _resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike `Path.resolve`, this does not raise on a loop of links
