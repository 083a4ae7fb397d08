"""The mounts with which bubblewrap hides files."""

import os

from .rules import Rules, beneath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .hidden import Found

Mounts = dict[str, list[str]]
"""The arguments of each mount, by its place."""
_MOST_SIBLINGS = 60


def add(mounts: Mounts, rules: Rules, found: "Found") -> list[str]:
    """Returns the new folders, which must be made read-only once all that is in them is mounted."""
    for path in [path for path in mounts if path != "/" and found.hides(path)]:
        del mounts[path]
    # Beneath these places a command does not see the machine's own files.
    replaced = {path: words for path, words in mounts.items() if words[0] == "--tmpfs" or words[1] != path}

    def is_in_sight(path: str) -> bool:
        return max((it for it in mounts if beneath(path, [it])), key=len) not in replaced

    hidden, sealed = list(filter(is_in_sight, found.hidden)), list[str]()
    writable = [path for path, words in mounts.items() if words[0] == "--bind" and path not in replaced]
    for folder in found.movable(writable):  # a mount point cannot be renamed
        mounts.setdefault(folder, ["--bind", folder, folder])
    for path in hidden:
        if os.path.isdir(path):
            mounts[path] = _empty(path, path)
            sealed.append(path)
        elif path in found.copies:
            mounts[path] = ["--ro-bind", found.copies[path], path]
        elif (folder := os.path.dirname(path)) in sealed or _rebuild(mounts, folder, rules):
            sealed += [folder] * (folder not in sealed)
            mounts.pop(path, None)
        else:
            mounts[path] = _empty(path, path)
    sockets = found.sockets if rules.is_open else [*found.sockets, *found.services]
    for path in filter(is_in_sight, filter(os.path.exists, sockets)):
        mounts[path] = _empty(path, path)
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
            mounts[twin] = _empty(path, twin)
    return sealed


def _empty(path: str, place: str) -> list[str]:
    """A device cannot be opened on such a mount, so a hidden file fails to be read, and does not seem empty."""
    return ["--tmpfs", place] if os.path.isdir(path) else ["--ro-bind", os.devnull, place]


def _rebuild(mounts: Mounts, folder: str, rules: Rules) -> bool:
    """Makes a small read-only folder anew from its entries, so that one can be left out. Says whether it has.

    Linux takes the mount off a file that is replaced, as a login is when it is renewed, even while a command runs.
    """
    projects = [*rules.places, *(rules.hidden.projects if rules.hidden else ())]
    if rules.is_open or folder in mounts or beneath(folder, projects) or folder == os.path.expanduser("~"):
        return False
    if not os.access(folder, os.R_OK) or len(names := os.listdir(folder)) > _MOST_SIBLINGS:
        return False
    mounts[folder] = ["--tmpfs", folder]
    for path in (f"{folder}/{name}" for name in names):
        source = ["--symlink", os.readlink(path)] if os.path.islink(path) else ["--ro-bind-try", path]
        mounts.setdefault(path, [*source, path])
    return True
