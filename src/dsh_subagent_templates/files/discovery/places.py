"""Where templates are looked for, in order of precedence."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...core.config.models import Config, ForeignFormat
from ..syntax.document import Format


@dataclass(frozen=True)
class Place:
    """A folder, or a single file. One that the user named is `expected` to exist."""

    path: str
    format: Format | None
    trusted: bool
    expected: bool = False


def places(home: Path, config: Config, cwd: Path | None) -> tuple[Place, ...]:
    """The project's folders, nearest first, and then the user's."""
    formats: list[Format] = ["dsh", *config.import_from]
    found = [place for folder in project_folders(cwd) for place in _of_project(folder, formats)]
    found.append(Place(str(home / "agents"), "dsh", trusted=True))
    found += [
        Place(os.path.normpath(home / os.path.expanduser(folder)), "dsh", trusted=True, expected=True)  # noqa: PTH111
        for folder in config.template_dirs
    ]
    found += [place for format_ in config.import_from for place in _of_user(format_)]
    # A folder of the user's stays trusted when it is also the project's, as when a session runs in `~`.
    return tuple({(place.path, place.format): place for place in found}.values())


def foreign_places(format_: ForeignFormat, cwd: Path | None) -> list[Place]:
    """The folders that `importFrom` would add for one tool."""
    return [*(p for folder in project_folders(cwd) for p in _of_project(folder, [format_])), *_of_user(format_)]


def project_folders(cwd: Path | None) -> list[Path]:
    """From `cwd` up to the root of its repository. Outside a repository, only `cwd`."""
    if cwd is None:
        return []
    folders = [cwd, *cwd.parents]
    for index, folder in enumerate(folders):
        if os.path.lexists(folder / ".git"):
            return folders[: index + 1]
    return [cwd]


def in_repository(cwd: Path | None) -> bool:
    """A `.git` file stands for a repository elsewhere. Some sandboxes leave an empty `.git` folder, which is none."""
    git = project_folders(cwd)[-1] / ".git" if cwd else None
    return git is not None and (os.path.isfile(git) or os.path.isfile(git / "HEAD"))  # noqa: PTH113 - cannot raise


def _of_project(folder: Path, formats: Collection[Format]) -> Iterator[Place]:
    for format_ in formats:
        root = folder / (".claude" if format_ == "claude-code" else f".{format_}")
        yield from _within(root, format_, trusted=False)


def _of_user(format_: ForeignFormat) -> Iterator[Place]:
    user = Path(os.path.expanduser("~"))  # noqa: PTH111 - unlike Path.home(), this cannot raise
    if format_ == "claude-code":
        root = Path(os.environ.get("CLAUDE_CONFIG_DIR") or user / ".claude")
    elif format_ == "codex":
        root = Path(os.environ.get("CODEX_HOME") or user / ".codex")
    else:
        root = Path(os.environ.get("XDG_CONFIG_HOME") or user / ".config") / "opencode"
    return _within(root, format_, trusted=True)


def _within(root: Path, format_: Format, *, trusted: bool) -> Iterator[Place]:
    for name in ("agents", "agent") if format_ == "opencode" else ("agents",):
        yield Place(str(root / name), format_, trusted)
