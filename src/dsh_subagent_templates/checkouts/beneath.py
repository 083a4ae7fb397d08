"""File operations that stay beneath one folder. None follows a link, even one that appears meanwhile."""

import contextlib
import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.ENOSYS)
UNREACHABLE = (FileNotFoundError, NotADirectoryError)


@dataclass(frozen=True)
class Spot:
    """A name in an open folder."""

    folder: int
    name: str

    def mode(self) -> int:
        """0 if nothing is there."""
        try:
            return os.stat(self.name, dir_fd=self.folder, follow_symlinks=False).st_mode
        except FileNotFoundError:
            return 0

    def fingerprint(self) -> str | None:
        """Differs if the content, the kind or the executable bit does."""
        mode = self.mode()
        if stat.S_ISLNK(mode):
            return f"link {os.readlink(self.name, dir_fd=self.folder)}"
        if not stat.S_ISREG(mode):
            return "other" if mode else None
        with os.fdopen(
            os.open(self.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self.folder), "rb"
        ) as file:
            return f"{'program' if mode & stat.S_IXUSR else 'file'} {hashlib.file_digest(file, 'sha256').hexdigest()}"

    def fill(self, source: Path, mode: int | None = None) -> None:
        """Make a copy of a file or link here."""
        if source.is_symlink():
            os.symlink(source.readlink(), self.name, dir_fd=self.folder)
            return
        descriptor = os.open(self.name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=self.folder)
        with os.fdopen(descriptor, "wb") as copy, source.open("rb") as original:
            shutil.copyfileobj(original, copy)
            os.fchmod(descriptor, (mode or source.stat().st_mode) & 0o777)

    def sync(self) -> None:
        """Wait until the content of a plain file is on the disk."""
        if stat.S_ISREG(self.mode()):
            with os.fdopen(os.open(self.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self.folder)) as file:
                os.fsync(file)

    def move(self, to: "Spot") -> None:
        os.rename(self.name, to.name, src_dir_fd=self.folder, dst_dir_fd=to.folder)

    def move_if_free(self, to: "Spot") -> bool:
        """A rename would replace what someone has just put there. A link does not."""
        try:
            os.link(self.name, to.name, src_dir_fd=self.folder, dst_dir_fd=to.folder, follow_symlinks=False)
        except FileExistsError:
            return False
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
            if to.mode():
                return False
            self.move(to)
        else:
            os.unlink(self.name, dir_fd=self.folder)
        return True

    def remove_empty_folders(self) -> None:
        """Remove what is here if it is a folder that holds nothing but folders."""
        if stat.S_ISDIR(self.mode()):
            with contextlib.suppress(OSError):
                for _, names, _, folder in os.fwalk(self.name, topdown=False, dir_fd=self.folder):
                    for name in names:
                        os.rmdir(name, dir_fd=folder)
                os.rmdir(self.name, dir_fd=self.folder)


@contextlib.contextmanager
def spot(top: Path, path: str, *, make_folders: bool = False) -> Iterator[Spot]:
    """Raises one of `UNREACHABLE` if a folder on the way is missing, or is a file or a link."""
    *folders, name = parts = path.split("/")
    if {"", ".", "..", ".git"} & {part.lower() for part in parts}:
        raise PermissionError(errno.EPERM, "not a working file", path)
    descriptor = os.open(top, _FOLDER)
    try:
        for folder in folders:
            if make_folders:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(folder, dir_fd=descriptor)
            if Spot(descriptor, folder).mode() & 0o170000 not in (0, stat.S_IFDIR):
                raise NotADirectoryError(errno.ENOTDIR, "a file or link stands where a folder is needed", folder)
            inner = os.open(folder, _FOLDER, dir_fd=descriptor)
            os.close(descriptor)
            descriptor = inner
        yield Spot(descriptor, name)
    finally:
        os.close(descriptor)


def fingerprint(top: Path, path: str) -> str | None:
    with contextlib.suppress(*UNREACHABLE), spot(top, path) as file:
        return file.fingerprint()
    return None


def mode(top: Path, path: str) -> int:
    with contextlib.suppress(*UNREACHABLE), spot(top, path) as file:
        return file.mode()
    return 0
