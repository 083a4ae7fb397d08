"""Writes that a running DSH, or a second installer, never sees half done."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ..files.atomic import locked, write_file

__all__ = ["Files", "locked", "read_folder", "remove_folder", "write_file", "write_folder"]

Files = Mapping[str, bytes]


def read_folder(folder: Path) -> dict[str, bytes]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_folder(folder: Path, files: Files) -> bool:
    """Make the folder hold exactly these files, and say whether that changed anything."""
    if not folder.is_symlink() and read_folder(folder) == files:
        return False
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".staging-") as staging:
        for name, content in files.items():
            path = Path(staging, "new", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        if os.path.lexists(folder):
            folder.rename(Path(staging, "old"))
        Path(staging, "new").rename(folder)
    return True


def remove_folder(folder: Path) -> bool:
    """Remove the folder, or only the link if it is a link, and say whether it was there."""
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)
    else:
        return False
    return True
