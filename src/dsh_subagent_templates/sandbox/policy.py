"""What a confined command may write. It may read everything."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .keeper.rules import Rules

Access = Literal["write", "read", "private"]
"""A `private` folder starts empty, and what the command writes there is seen by nobody else."""


@dataclass(frozen=True)
class Policy:
    mode: Literal["read-only", "workspace-write"]
    workspace: Path
    places: Mapping[Path, Access] = field(default_factory=dict)
    """Other paths, each with all beneath it. The innermost decides."""
    temp: Path | None = None
    """The command's `TMPDIR`. Without one, `workspace-write` gets a folder that lasts as long as the command."""

    def arguments(self) -> list[str]:
        """For the keeper's `confine`, up to the command."""
        places = [word for path, access in self.places.items() for word in (f"--{access}", str(path))]
        return [self.mode, str(self.workspace), *places, *(["--temp", str(self.temp)] if self.temp else []), "--"]

    def needing_mounts(self) -> list[str]:
        """The paths that a machine without mounts cannot give their access."""
        return Rules(self.arguments()).needing_mounts()
