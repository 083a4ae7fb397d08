"""The mounts with which bubblewrap hides files."""

import os

from .rules import Rules, beneath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from .hidden import Found

Mounts = dict[str, list[str]]
"""The arguments of each mount, by its place."""
_MOST_SIBLINGS = 400
"""The time that bubblewrap takes to start grows with the square of its mounts, and is half a second for so many."""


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
    # The folders of a project stay as they are, since a command must see the files that are saved there meanwhile.
    projects = [*rules.places, *(rules.hidden.projects if rules.hidden else ())]
    for path in hidden:
        if os.path.isdir(path):
            mounts[path] = _empty(path, path)
            sealed.append(path)
            continue
        if (folder := os.path.dirname(path)) not in sealed and not beneath(folder, projects) and _anew(mounts, folder):
            sealed.append(folder)
        if path in found.copies:
            mounts[path] = ["--ro-bind", found.copies[path], path]
        elif folder in sealed:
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
    """Makes the read-only folders of `covered` anew, and returns them, to be made read-only again."""
    rebuilt = []
    for folder in sorted({os.path.dirname(path) for path in covered}):
        if _anew(mounts, folder):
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


def _anew(mounts: Mounts, folder: str) -> bool:
    """Puts an empty folder over a read-only one, with a mount for each entry. Says whether it has.

    A mount on a file of the user's fails if the file has just gone. Linux also takes it off, even while a command
    runs, when the file is replaced, as it is when an editor saves it or a login is renewed.
    """
    kind, source, *_ = mounts[holder := _holder(mounts, folder)]
    if folder == "/" or not kind.startswith("--ro-bind") or source != holder or not os.access(folder, os.R_OK):
        return False
    paths = [path for name in os.listdir(folder) if (path := f"{folder}/{name}") not in mounts]
    if len(paths) > _MOST_SIBLINGS:
        return False
    mounts[folder] = ["--tmpfs", folder]
    for path in paths:
        if os.path.islink(path):
            mounts[path] = ["--symlink", os.readlink(path), path]
        elif os.path.exists(path):  # a network drive that has lost its server would make bubblewrap fail
            mounts[path] = ["--ro-bind-try", path, path]
    return True
