"""Shows a command a read-only folder with the entries that it had at the start: an empty one, with a mount for each.

A mount on a file of the user's cannot hide it for long. Linux takes that mount off when the file is replaced, as it is
when an editor saves it or a login is renewed, and a file that does not exist yet can have no mount at all.
"""

import errno
import os

from . import linux
from .masks import Mounts, holder
from .rules import beneath, is_shared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

MOST_ENTRIES = 20_000
MOST_ENTRIES_BY_BUBBLEWRAP = 2_500
"""bubblewrap takes 9,000 arguments, and needs three for a mount."""

Listings = dict[str, "list[os.DirEntry[str]]"]
"""The entries of each folder, outer folders first."""


def listings(mounts: Mounts, folders: "Iterable[str]") -> Listings:
    """Of those folders that the command would see as they are, and could not write."""
    found = {}
    for folder in sorted(set(folders) - {"/"}):
        kind, source, *_ = mounts[place := holder(mounts, folder)]
        if kind == "--ro-bind" and source == place:
            try:
                found[folder] = list(os.scandir(folder))
            except OSError:  # it is gone, or is not ours to look at
                continue
    return found


def freeze(mounts: Mounts, folders: Listings, absent: "Collection[str]", program: str, *, can_mount: bool) -> list[str]:
    """Returns the folders that it has frozen, which are still to be made read-only. It leaves out `absent`.

    bubblewrap's time grows with the square of its mounts, and is two seconds for a thousand. So we make them ourselves,
    in a thirtieth of that, if this process `can_mount` in a namespace that no other command uses.
    """
    folders = _within(folders, MOST_ENTRIES if can_mount else MOST_ENTRIES_BY_BUBBLEWRAP)
    for path in [path for path in mounts if os.path.dirname(path) in folders]:
        if path in absent:
            del mounts[path]
        elif mounts[path][0] == "--ro-bind" and path not in folders:
            mounts[path][0] = "--ro-bind-try"  # its source may go before bubblewrap gets to it
    here = os.open(os.curdir, os.O_PATH)
    needed = [program, os.path.realpath(program), *(words[1] for words in mounts.values() if "bind" in words[0])]
    for folder, entries in folders.items():
        wanted = [it for it in entries if it.path not in absent]
        if can_mount:
            _mount(folder, [it for it in wanted if it.path not in mounts or _holds(it.path, needed)])
            _make_mount_points(mounts, folder)
        else:
            _plan(mounts, folder, [it.path for it in wanted if it.path not in mounts])
    os.fchdir(here)
    os.close(here)
    return list(folders)


def _within(folders: Listings, most: int) -> Listings:
    folders = {folder: entries for folder, entries in folders.items() if len(entries) < most or not is_shared(folder)}
    if (count := sum(map(len, folders.values()))) > most:
        largest = max(folders, key=lambda it: len(folders[it]))
        raise OSError(
            f"No command can run: the sandbox can guard {most:,} entries beside secrets and the user's code, and there "
            f"are {count:,}. The user can move some of the {len(folders[largest]):,} in {largest} to a subfolder."
        )
    return folders


def _holds(path: str, needed: list[str]) -> bool:
    return any(beneath(it, [path]) for it in needed)


def _plan(mounts: Mounts, folder: str, paths: list[str]) -> None:
    mounts[folder] = ["--tmpfs", folder]
    for path in paths:
        if os.path.islink(path):
            mounts[path] = ["--symlink", os.readlink(path), path]
        elif os.path.exists(path):  # a network drive that has lost its server would make bubblewrap fail
            mounts[path] = ["--ro-bind-try", path, path]


def _mount(folder: str, entries: "list[os.DirEntry[str]]") -> None:
    real = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    linux.call("mount", b"tmpfs", os.fsencode(folder), b"tmpfs", linux.NO_SUID_OR_DEVICES, b"mode=755")
    os.fchdir(real)  # from here on, a name alone leads to the entry under the new folder
    os.close(real)
    for entry in entries:
        try:
            if entry.is_symlink():
                os.symlink(os.readlink(entry.name), entry.path)
                continue
            _make_empty(entry.path, is_folder=entry.is_dir())
            linux.call("mount", os.fsencode(entry.name), os.fsencode(entry.path), None, linux.RECURSIVE_BIND, None)
        except OSError as error:  # it is gone, or is a network drive that has lost its server
            if error.errno in (errno.ENOSPC, errno.ENOMEM):
                raise


def _make_mount_points(mounts: Mounts, folder: str) -> None:
    """For bubblewrap's own mounts, since it finds the folder read-only."""
    for path, (kind, source, *_) in mounts.items():
        if os.path.dirname(path) == folder and not os.path.lexists(path):
            _make_empty(path, is_folder=kind == "--tmpfs" or os.path.isdir(source))


def _make_empty(path: str, *, is_folder: bool) -> None:
    (os.mkdir if is_folder else os.mknod)(path)
