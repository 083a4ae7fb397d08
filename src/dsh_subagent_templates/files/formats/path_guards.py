"""Other tools' rules about paths: what may not be read becomes `hide`, and what may not be written a sandbox."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePath

from ...core import hiding
from ..syntax.document import KeyPath
from . import guards
from .draft import Draft

IGNORE_KEY = "patterns"
"""The key under which the lines of an ignore file are read."""
_DEPENDENCIES = ("node_modules", ".venv", "venv", "__pycache__")
_CHOICES = re.compile(r"\{([^{}]*+)\}")
_MAX_CHOICES = 64


def hide(draft: Draft, key: str | KeyPath, paths: Iterable[str]) -> None:
    """Hides paths, which are written as for `hide` but may hold `{a,b}`."""
    for entry in (entry for path in paths for entry in _expanded(path)):
        if fault := hiding.fault(entry):
            draft.refuse(key, f"`{entry}` must be hidden here, but an entry of `hide` {fault}")
        else:
            draft.hide(entry)


def protect(draft: Draft, key: str | KeyPath, paths: Iterable[str]) -> None:
    """Keeps paths from being written. Call this after `hide`, since a hidden path cannot be written either."""
    exposed = [path for path in paths if not all(map(draft.hides, _expanded(path)))]
    if inside := [path for path in exposed if _may_be_in_project(draft, path)]:
        draft.confine("read-only")
        why = f"DSH cannot keep only {guards.some(inside)} from being written"
        draft.warn(key, f"runs read-only, because {why}: forbid reading that too, {guards.OWN_TEMPLATE}")
    elif exposed:
        draft.confine("workspace-write")


def below(draft: Draft, folder: PurePath | None, path: str) -> list[str]:
    """The entries for a path below `folder`. Inside the workspace it is relative, and so holds in checkouts too."""
    workspace = draft.definition.project_folders[-1:]
    if folder is None or not workspace:
        return [f"./{path}" if folder is None else f"{_literal(folder)}/{path}"]
    whole = PurePath(os.path.normpath(f"{_literal(folder)}/{path}"))
    if whole.is_relative_to(start := _literal(workspace[0])):
        return [f"./{whole.relative_to(start)}"]
    return [str(whole), *([path] if path.startswith("**/") and workspace[0].is_relative_to(folder) else ())]


def hide_ignored(draft: Draft) -> None:
    """Hides what an ignore file keeps from the agent."""
    patterns = guards.texts(draft, IGNORE_KEY)
    # Dependencies are ignored for their bulk. The tool's own commands use them, and no test would run without.
    bulky = [it for it in patterns if it.removeprefix("**/").strip("/*") in _DEPENDENCIES]
    exceptions = [it for it in patterns if it.startswith("!")]
    for pattern in (it for it in patterns if it not in bulky and it not in exceptions):
        is_anchored = "/" in pattern.rstrip("/") and not pattern.startswith("**/")
        anchored = below(draft, draft.definition.project, pattern.lstrip("/"))
        hide(draft, (), anchored if is_anchored else [pattern.rstrip("/")])
    if bulky:
        draft.say("info", (), f"{guards.some(bulky)} is not hidden, because commands need it")
    if exceptions:
        draft.warn((), f"{guards.some(exceptions)} is hidden too, because `hide` has no exceptions")


def _literal(folder: PurePath) -> str:
    return hiding.literal(str(folder)).rstrip("/")


def _expanded(path: str) -> list[str]:
    """Each choice of `{a,b}`. Past a limit a group becomes `*`, which hides more."""
    paths = [path]
    while found := _CHOICES.search(paths[0]):
        choices = found[1].split(",")
        choices = choices if len(paths) * len(choices) <= _MAX_CHOICES else ["*"]
        paths = [it.replace(found[0], choice, 1) for it in paths for choice in choices]
    return paths


def _may_be_in_project(draft: Draft, path: str) -> bool:
    if not path.startswith(("/", "~")) or not draft.definition.project_folders or "{" in path:
        return True
    parts = PurePath(os.path.normpath(os.path.expanduser(path))).parts  # noqa: PTH111 - cannot raise
    top = draft.definition.project_folders[0]
    return any(_may_meet(form, top.parts) for form in (parts, PurePath(os.path.realpath(PurePath(*parts))).parts))


def _may_meet(pattern: tuple[str, ...], folder: tuple[str, ...]) -> bool:
    """Whether a pattern can match the folder, something in it, or a folder above it."""
    for wanted, name in zip(pattern, folder, strict=False):
        if "**" in wanted:
            break
        if not fnmatchcase(name, wanted):
            return False
    return True
