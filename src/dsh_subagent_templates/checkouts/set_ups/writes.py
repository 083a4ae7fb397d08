"""Carries what a command wrote in one folder over to another. All here blocks."""

import mmap
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from ..disk import delete_tree, is_folder
from .site import Listing


def differing(before: Listing, after: Listing) -> set[str]:
    """The paths that were made, changed or removed."""
    return {path for path in before.keys() | after.keys() if _stamp(before.get(path)) != _stamp(after.get(path))}


def changed(before: Listing, after: Listing) -> list[str]:
    """The paths that differ, each after all the folders above it."""
    found = differing(before, after)
    for path in list(found):
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    # What lay in a folder that is gone goes with it, and must not be looked for through a link of the same name.
    folders = {"", *(path for path, it in after.items() if stat.S_ISDIR(it.st_mode))}
    return sorted(path for path in found if path.rpartition("/")[0] in folders)


def carry(paths: Iterable[str], source: Path, target: Path) -> None:
    """Make each of these paths, as `changed` lists them, the same in `target` as in `source`. Follows no link."""
    folders = []
    for theirs, ours in ((source / path, target / path) for path in paths):
        status = theirs.lstat() if os.path.lexists(theirs) else None
        is_kept = status and stat.S_ISDIR(status.st_mode) and is_folder(ours)
        if not is_kept and os.path.lexists(ours):
            delete_tree(ours) if is_folder(ours) else ours.unlink()
        if status is None:
            continue
        if stat.S_ISDIR(status.st_mode):
            ours.mkdir(exist_ok=True)
            folders.append((theirs, ours))
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            shutil.copy2(theirs, ours, follow_symlinks=False)
        else:  # a layer marks a deleted file with a device
            os.mknod(ours, status.st_mode, status.st_rdev)
    # Last, since a folder may be read-only. Its extended attributes say whether it hides the one below a layer.
    for theirs, ours in reversed(folders):
        shutil.copystat(theirs, ours)


def mentions(file: Path, word: str) -> bool:
    """Whether a file's content, or the text of a link, has this word."""
    if file.is_symlink():
        return word in str(file.readlink())
    if not (file.is_file() and file.stat().st_size):
        return False
    with file.open("rb") as source, mmap.mmap(source.fileno(), 0, prot=mmap.PROT_READ) as data:
        return data.find(os.fsencode(word)) >= 0


def can_move(file: Path, root: Path) -> bool:
    """Whether `move` leaves a sound file, with no trace of that checkout. Other binary files may have checksums."""
    data = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
    is_plain = b"\0" not in data or file.suffix == ".pyc"
    return is_plain and os.fsencode(root.parent.name) not in data.replace(os.fsencode(root), b"")


def move(file: Path, old: Path, new: Path) -> None:
    """Make a file name one checkout in place of another. Their paths are equally long."""
    if file.is_symlink():
        link = str(file.readlink()).replace(str(old), str(new))
        file.unlink()
        file.symlink_to(link)
        return
    status = file.stat()
    file.chmod(0o600)
    file.write_bytes(file.read_bytes().replace(os.fsencode(old), os.fsencode(new)))
    file.chmod(status.st_mode)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def _stamp(status: os.stat_result | None) -> tuple[int, ...] | None:
    return (status.st_ino, status.st_mode, status.st_size, status.st_ctime_ns) if status else None
