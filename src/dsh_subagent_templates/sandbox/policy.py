"""What a confined command may write, and what it may not read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .keeper.hidden import Hidden
from .keeper.rules import Rules

Access = Literal["write", "read", "private"]
"""A `private` folder starts empty, and what the command writes there is seen by nobody else."""


@dataclass(frozen=True)
class Policy:
    mode: Literal["read-only", "workspace-write", "danger-full-access"]
    """With full access, a command is only kept from `hidden` and from the parent's code."""
    workspace: Path
    places: Mapping[Path, Access] = field(default_factory=dict)
    """Other paths, each with all beneath it. The innermost decides."""
    temp: Path | None = None
    """The command's `TMPDIR`. Without one, `workspace-write` gets a folder that lasts as long as the command."""
    own: Path | None = None
    """A child's own folder, from `views.make_own_folder`. Its temporary files and private caches last there."""
    view: Path | None = None
    """The folder of a stored `View`."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables for the command, which the programs that confine it do not get."""
    hidden: Hidden | None = None

    def arguments(self) -> list[str]:
        """For the keeper's `confine`, up to the command."""
        return [self.mode, str(self.workspace), *self.options(), "--"]

    def options(self) -> list[str]:
        named = {"temp": self.temp, "own": self.own, "view": self.view, "hide": self.hidden}
        pairs = [*((access, path) for path, access in self.places.items()), *named.items()]
        variables = [("env", f"{name}={value}") for name, value in self.env.items()]
        return [word for name, value in (*pairs, *variables) if value for word in (f"--{name}", str(value))]

    def needing_mounts(self) -> list[str]:
        """The paths that a machine without mounts cannot give their access."""
        return Rules(self.arguments()).needing_mounts()
