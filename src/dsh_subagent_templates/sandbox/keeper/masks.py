"""The mounts with which bubblewrap hides files."""

import os

from .rules import Rules, beneath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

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
        return _holder(mounts, path) not in replaced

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
    for path in filter(is_in_sight, found.shut_sockets(full_access=rules.is_open)):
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


def steady(mounts: Mounts, covered: "Collection[str]") -> list[str]:
    """Makes the read-only folders of `covered` anew, and returns them, to be made read-only again.

    A mount on a file of the user's fails if the file has just gone, and falls off when they save the file.
    """
    rebuilt = []
    for folder in sorted({os.path.dirname(path) for path in covered}):
        if mounts[holder := _holder(mounts, folder)] == ["--ro-bind", holder, holder] and _anew(mounts, folder):
            rebuilt.append(folder)
            for path in covered:
                if os.path.dirname(path) == folder and mounts.get(path, [""])[0] == "--ro-bind":
                    mounts[path][0] = "--ro-bind-try"
    return rebuilt


def _holder(mounts: Mounts, path: str) -> str:
    """The place of the innermost mount that `path` lies in."""
    return max((it for it in mounts if beneath(path, [it])), key=len)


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
    return _anew(mounts, folder)


def _anew(mounts: Mounts, folder: str) -> bool:
    """Puts an empty folder over `folder`, with a mount for each entry. Says no if that would add too many mounts."""
    if not os.access(folder, os.R_OK):
        return False
    paths = [path for name in os.listdir(folder) if (path := f"{folder}/{name}") not in mounts]
    if len(paths) > _MOST_SIBLINGS:
        return False
    mounts[folder] = ["--tmpfs", folder]
    for path in paths:
        mounts[path] = ["--symlink", os.readlink(path), path] if os.path.islink(path) else ["--ro-bind-try", path, path]
    return True
