"""A file that only takes up space. On a full disk SQLite cannot even be opened, so this is deleted first."""

import contextlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

_BYTES = 1 << 20


@dataclass(frozen=True)
class SpareRoom:
    _folder: Path

    def set_aside(self) -> None:
        with contextlib.suppress(OSError), (self._folder / "spare-room").open("xb") as file:
            file.write(os.urandom(_BYTES))  # which no file system can compress

    def free_if_needed(self) -> None:
        with contextlib.suppress(OSError):
            if shutil.disk_usage(self._folder).free < _BYTES:
                (self._folder / "spare-room").unlink()
