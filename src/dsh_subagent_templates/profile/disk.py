"""Writes that a running DSH, or a second installer, never sees half done."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

Files = Mapping[str, bytes]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def read_folder(folder: Path) -> dict[str, bytes]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_file(path: Path, text: str) -> None:
    """Replace the content, keeping the file's mode and any link that leads to it."""
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".staging-") as staging:
        fresh = Path(staging, path.name)
        fresh.write_text(text, encoding="utf-8")
        if path.exists():
            shutil.copymode(path, fresh)
        fresh.replace(path)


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
    """Remove it, or only the link if it is one, and say whether it was there."""
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)
    else:
        return False
    return True
