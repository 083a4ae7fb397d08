"""Where templates are looked for, in order of precedence."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.config.models import Config, ForeignFormat
from ..syntax.document import Format
from .layers import Layer, layers_of

_MERGING = ("opencode", "codex")


@dataclass(frozen=True)
class Place:
    """A folder, or a single file. A place that the user named is `expected` to exist."""

    path: str
    format: Format | None
    trusted: bool
    expected: bool = False
    layers: tuple[Layer, ...] = ()
    """Every layer that the tool of this format reads. Empty unless this place is one of those layers."""
    is_settings: bool = False

    @property
    def merges(self) -> bool:
        """Whether an agent here can have definitions elsewhere too."""
        return self.format in _MERGING and bool(self.layers)


def places(home: Path, config: Config, cwd: Path | None) -> tuple[Place, ...]:
    """The project's folders, nearest first, and then the user's."""
    folders = project_folders(cwd)
    foreign = [pair for format_ in config.import_from for pair in _foreign(format_, folders)]
    found = []
    for folder in folders:
        found.append(Place(str(folder / ".dsh" / "agents"), "dsh", trusted=False))
        found += [place for project, place in foreign if project is folder]
    found.append(Place(str(home / "agents"), "dsh", trusted=True))
    listed = [Path(os.path.normpath(home / os.path.expanduser(it))) for it in config.template_dirs]  # noqa: PTH111
    found += [Place(str(it), "dsh", trusted=True, expected=True) for it in listed if _applies(it, home, folders)]
    found += [place for project, place in foreign if project is None]
    # A folder of the user's stays trusted when it is also the project's, as when a session runs in `~`.
    return tuple({(place.path, place.format): place for place in found}.values())


def foreign_places(format_: ForeignFormat, cwd: Path | None) -> list[Place]:
    """What `importFrom` would add for one tool."""
    return [place for _, place in _foreign(format_, project_folders(cwd))]


def project_folders(cwd: Path | None) -> list[Path]:
    """The folders from `cwd` up to the root of its repository. Outside a repository, only `cwd`."""
    if cwd is None:
        return []
    folders = [cwd, *cwd.parents]
    for index, folder in enumerate(folders):
        if os.path.lexists(folder / ".git"):
            return folders[: index + 1]
    return [cwd]


def in_repository(cwd: Path | None) -> bool:
    """Whether `cwd` is in a repository. A `.git` file counts, but the empty `.git` folder of a sandbox does not."""
    git = project_folders(cwd)[-1] / ".git" if cwd else None
    return git is not None and (os.path.isfile(git) or os.path.isfile(git / "HEAD"))  # noqa: PTH113 - cannot raise


def _applies(listed: Path, home: Path, folders: Sequence[Path]) -> bool:
    """A repository's own `.dsh/agents` holds that repository's commands, so it applies nowhere else."""
    project = listed.parent.parent
    is_the_users = listed.parent == home or str(project) == os.path.expanduser("~")  # noqa: PTH111
    if listed.parts[-2:] != (".dsh", "agents") or is_the_users or not in_repository(project):
        return True
    return os.path.realpath(project) in map(os.path.realpath, folders)


def _foreign(format_: ForeignFormat, folders: Sequence[Path]) -> Iterator[tuple[Path | None, Place]]:
    """Each place that can define an agent, strongest first, with the project folder that it belongs to."""
    layers = layers_of(format_, folders)
    for layer in reversed(layers):
        if not layer.is_settings or format_ in _MERGING:
            yield layer.project, Place(layer.path, format_, layer.trusted, layers=layers, is_settings=layer.is_settings)
