"""The files of another tool that define no agent, but restrict all of them."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..formats.definition import Definition
from .cache import read_bytes
from .layers import Layer
from .places import Place
from .watch import Stamp, Watch

# Each path starts from the folder that holds the tool's `agents`.
_EVERYWHERE = {
    "codex": ("hooks.json", "rules/*.rules"),
    "gemini": ("policies/*.toml",),
    "cursor": ("hooks.json", "cli.json", "cli-config.json"),
    "copilot": ("hooks/*.json",),
}
_IGNORE_FILES = {"gemini": ".geminiignore", "cursor": ".cursorignore"}


def guard_files(place: Place, watch: Watch) -> Iterator[Layer]:
    """Where the tool of this place keeps hooks, rules and ignore files. Most of them will not exist."""
    format_ = place.format or ""
    for layer in (it for it in place.layers if Path(it.path).name == "agents"):
        for name in _EVERYWHERE.get(format_, ()):
            folder, _, suffix = name.partition("/*")
            path = Path(layer.path).parent / folder
            for file in _files_in(path, suffix, watch) if suffix else [path]:
                yield Layer(str(file), layer.project, is_settings=True)
        if layer.project and format_ in _IGNORE_FILES:
            yield Layer(str(layer.project / _IGNORE_FILES[format_]), layer.project, is_settings=True)
        if layer.project and format_ == "claude-code" and (main := _main_checkout(layer.project, watch)):
            yield Layer(str(main / ".claude" / "settings.local.json"), layer.project, is_settings=True)


def named_policies(settings: Sequence[Definition], watch: Watch) -> Iterator[Layer]:
    """The further policy files that Gemini CLI's settings name."""
    for file in settings:
        project = Path(file.project) if file.project else None
        lists = (file.fields.get(key) for key in ("policyPaths", "adminPolicyPaths"))
        for name in (name for names in lists if isinstance(names, list) for name in names[:100]):
            start = file.project_folders[-1] if file.project_folders else Path(file.file).parent
            path = Path(start, os.path.expanduser(str(name).replace("\0", "")))  # noqa: PTH111 - cannot raise
            for found in [path] if path.suffix == ".toml" else _files_in(path, ".toml", watch):
                yield Layer(str(found), project, is_settings=True)


def _files_in(folder: Path, suffix: str, watch: Watch) -> list[Path]:
    watch.add(str(folder))
    try:
        return sorted(path for path in folder.iterdir() if path.suffix == suffix)
    except (OSError, ValueError):  # then the tool itself finds nothing there
        return []


def _main_checkout(project: Path, watch: Watch) -> Path | None:
    """The main checkout, if `project` is a linked worktree. Claude Code keeps its local settings there."""
    found = watch.add(str(project / ".git"))
    if isinstance(found, Stamp) and stat.S_ISREG(found.mode):
        with suppress(OSError, ValueError):
            own = project / os.fsdecode(read_bytes(str(project / ".git"))).removeprefix("gitdir:").strip()
            common = Path(os.path.realpath(own / os.fsdecode(read_bytes(str(own / "commondir"))).strip()))
            return common.parent if common.name == ".git" else None
    return None
