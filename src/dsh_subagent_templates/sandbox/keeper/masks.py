"""The mounts with which bubblewrap hides files."""

import os

from .rules import Rules, beneath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .hidden import Found

Mounts = dict[str, list[str]]
"""The arguments of each mount, by its place."""


def add(mounts: Mounts, rules: Rules, found: "Found") -> list[str]:
    """Returns the new folders, which must be made read-only once all that is in them is mounted."""
    for path in [path for path in mounts if path != "/" and found.hides(path)]:
        del mounts[path]
    # Beneath these places a command does not see the machine's own files.
    replaced = {path: words for path, words in mounts.items() if words[0] == "--tmpfs" or words[1] != path}

    def is_in_sight(path: str) -> bool:
        return holder(mounts, path) not in replaced

    hidden = list(filter(is_in_sight, found.hidden))
    writable = [path for path, words in mounts.items() if words[0] == "--bind" and path not in replaced]
    for path in hidden:
        mounts[path] = ["--ro-bind", found.copies[path], path] if path in found.copies else empty(path, path)
    for path in filter(is_in_sight, found.shut_sockets(full_access=rules.is_open)):
        mounts[path] = empty(path, path)
    for folder in {os.path.dirname(copy) for copy in found.variables.values()}:
        if not is_in_sight(folder):
            mounts[folder] = ["--ro-bind", folder, folder]
    for path in found.shown:
        if beneath(path, hidden) and not found.hides(real := os.path.realpath(path)):
            mounts.setdefault(path, ["--bind" if rules.is_open or beneath(path, writable) else "--ro-bind", real, path])
    # The project's own path shows the files of the checkout, its hidden ones too.
    for place, (kind, source, *_) in replaced.items():
        for path in (path for path in hidden if kind == "--ro-bind" and beneath(path, [source])):
            twin = place + path.removeprefix(source)
            mounts[twin] = empty(path, twin)
    return [path for path in hidden if mounts[path][0] == "--tmpfs"]


def pins(mounts: Mounts, found: "Found") -> list[str]:
    """The mounts that keep the folders above hidden files from being renamed. They go right after that of the root.

    A mount point cannot be renamed, even if a later mount covers it. So these need no more access than the root has,
    and a link that a running command puts in a folder's place opens nothing.
    """
    writable = [path for path, words in mounts.items() if words == ["--bind", path, path]]
    kind = "--bind-try" if "/" in writable else "--ro-bind-try"
    return [word for folder in found.movable(writable) for word in (kind, folder, folder)]


def holder(mounts: Mounts, path: str) -> str:
    """The place of the innermost mount that `path` lies in."""
    return max((it for it in mounts if beneath(path, [it])), key=len)


def empty(path: str, place: str) -> list[str]:
    """A device cannot be opened on such a mount, so a hidden file fails to be read, and does not seem empty."""
    return ["--tmpfs", place] if os.path.isdir(path) else ["--ro-bind", os.devnull, place]
