"""Which files and variables are kept from a command. The files are looked for anew each time."""

import json
import os
import re
import stat

from .passwords import without_passwords
from .patterns import NOT_SEARCHED, expand, matches, nearest_folders
from .rules import beneath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

PLACEHOLDERS = (".gitkeep", ".keep", ".gitignore")
"""These stay in sight in a hidden folder, or Git would take them for deleted."""
SSH_AGENT = "SSH_AUTH_SOCK"
_MOST_FILES = 2000
"""Of one hidden folder, only so many are looked at for links."""
_LOGS = (
    *("sessions", "storages", "projects", "file-history", "debug", "archived_sessions"),
    *("tmp", "history", "storage", "snapshot", "session-state", "chats"),
)
"""These folders of DSH's and of other agents are not looked at for links at all, since they grow without end."""


class Found:
    """The files that are hidden at one moment."""

    def __init__(
        self, marks: dict[str, bool], inodes: set[tuple[int, int]] | None = None, guarded: "Iterable[str]" = ()
    ) -> None:
        self.marks: dict[str, bool] = {}
        """Whether each real path is hidden, with all beneath it. The innermost decides, and outer ones come first."""
        for path in sorted(marks):
            if marks[path] != self.hides(path):
                self.marks[path] = marks[path]
        self.inodes = inodes or set()
        """The device and number of each hidden file that has more than one name."""
        self.guarded = list(guarded)
        """The real paths of the folders that may be read, but not written."""
        self.copies: dict[str, str] = {}
        """For a hidden file of settings, the copy without credentials that a mount can put in its place."""
        self.plain_copies: dict[str, str] = {}
        """The same for a file that has no credential yet. A login may write one into it while a command runs."""
        self.variables: dict[str, str] = {}
        """These send tools to such copies where there are no mounts."""
        self.sockets: list[str] = []
        """The real path of the SSH agent's socket, if a command may not use it."""
        self.services: list[str] = []
        """The real paths of the sockets that only a command with full access may use."""

    @property
    def hidden(self) -> list[str]:
        return [path for path, hides in self.marks.items() if hides]

    @property
    def shown(self) -> list[str]:
        """Each lies in a hidden folder."""
        return [path for path, hides in self.marks.items() if not hides]

    def hides(self, path: str) -> bool:
        while path not in self.marks and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return self.marks.get(path, False)

    def shut_sockets(self, *, full_access: bool) -> list[str]:
        return list(filter(os.path.exists, self.sockets if full_access else [*self.sockets, *self.services]))

    def without_exceptions(self) -> list[str]:
        """The hidden paths, for rules that take no exception. A folder that has one is given entry by entry."""
        opened = self.opened()
        inner = (it for folder in sorted(opened) for it in _entries(folder))
        paths = [it.path for it in inner if it.is_dir(follow_symlinks=False) or it.is_file(follow_symlinks=False)]
        return [path for path in (*self.hidden, *paths) if path not in opened and self.hides(path)]

    def opened(self) -> set[str]:
        """The hidden folders on the way to a path that is shown."""
        above = {path[:end] for path in self.shown for end, letter in enumerate(path) if letter == "/" and end}
        return set(filter(self.hides, above))

    def movable(self, writable: list[str]) -> list[str]:
        """The folders whose renaming would carry a hidden file or a guarded folder out of the reach of its rule."""
        paths = [*self.hidden, *self.guarded]
        above = {path[:end] for path in paths for end, letter in enumerate(path) if letter == "/" and end}
        inner = (it for it in above if beneath(it, writable) and it not in writable)
        return sorted(it for it in inner if not (self.hides(it) or beneath(it, self.guarded_in(writable))))

    def guarded_in(self, writable: list[str]) -> list[str]:
        return [path for path in self.guarded if beneath(path, writable)]


class Hidden:
    """What to hide, as patterns from the root. It travels to the keeper as one argument."""

    def __init__(self, text: str = "{}") -> None:
        self.secrets: list[str] = []
        """Keys and logins."""
        self.stand_ins: list[tuple[str, str, str]] = []
        """Each is a file of settings, a copy without credentials, and any variable that should name the copy."""
        self.settings: dict[str, str | None] = {}
        """The paths of the user's files of settings, whether they exist or not, each with its tool's `empty`."""
        self.ssh_agents: list[tuple[str, str]] = []
        """Each is a socket that signs with the user's keys, and the folder whose `reveal` gives it back."""
        self.services: list[str] = []
        """Paths, not patterns, of the sockets of services that would act for a command outside its sandbox."""
        self.public: list[str] = []
        """What a folder of `secrets` has besides."""
        self.written: list[str] = []
        """What a `hide` adds."""
        self.code: list[str] = []
        """Paths, not patterns, of the parent's copy of the code, which nothing gives back."""
        self.guarded: list[str] = []
        """Real paths of folders that stay in sight, and are read-only even inside the workspace."""
        self.revealed: list[str] = []
        self.needed: list[str] = []
        """Folders, not patterns, that the child works in. They stay in sight inside a hidden one."""
        self.projects: list[str] = []
        """Folders in which a child may make links, and in which other names of a hidden file are looked for."""
        self.env_files: list[str] = []
        """DSH makes variables of these files' lines, which must go if the file is hidden."""
        self.variables: list[str] = []
        """The names of the variables that pass whatever they hold."""
        vars(self).update(json.loads(text))

    def __str__(self) -> str:
        return json.dumps({key: value for key, value in vars(self).items() if value}, separators=(",", ":"))

    def adding(self, **more: "Iterable[str]") -> "Hidden":
        copy = Hidden(str(self))
        for key, values in more.items():
            getattr(copy, key).extend(values)
        return copy

    def find(self) -> Found:
        """Raises `OSError` if a pattern would need a search of too many folders."""
        revealed, written = self._revealed(), _with_targets(expand(self.written), [])
        public = [path for path in map(_placed, expand(self.public)) if not beneath(path, written)]
        secrets = [
            path for path in (*expand(self.secrets), *self._logged_in_since()) if not beneath(_placed(path), revealed)
        ]
        hidden = [path for path in _with_targets(secrets, [*public, *revealed]) if not beneath(path, revealed)]
        shown = [*public, *revealed, *map(os.path.realpath, self.needed)]
        shown += [it for top in written for name in PLACEHOLDERS if not os.path.islink(it := f"{top}/{name}")]
        marks = dict.fromkeys([*hidden, *written], True) | dict.fromkeys(filter(os.path.exists, shown), False)
        found = Found(marks)
        tops = (top for top in found.hidden if top in written or os.path.basename(top) not in _LOGS)
        inodes = {inode for top in tops for path, inode in _linked(top, _MOST_FILES) if found.hides(path)}
        for project in self.projects if inodes else ():
            marks |= {path: True for path, inode in _linked(project, None) if inode in inodes}
        found = Found(marks | dict.fromkeys(self.code, True), inodes, self.guarded)
        for path, copy, variable in self.stand_ins:
            if beneath(real := os.path.realpath(path), written) or not os.path.isfile(copy):
                continue
            if found.hides(real):
                (found.variables if variable else found.copies)[variable or real] = copy
            elif not (variable or beneath(real, revealed)):
                found.plain_copies[real] = copy
        for socket, keys in () if SSH_AGENT in self.variables else self.ssh_agents:
            found.sockets += [os.path.realpath(socket)] * (not beneath(_placed(keys), revealed))
        present = map(os.path.realpath, filter(os.path.exists, self.services))
        found.services = [socket for socket in present if not beneath(socket, revealed)]
        return found

    def folders(self) -> list[str]:
        """The real folders in which a file to hide could be saved."""
        settings = (re.sub(r"[*?[]", r"[\g<0>]", path) for path in self.settings)
        revealed = self._revealed()
        return [it for it in nearest_folders([*self.secrets, *settings, *self.written]) if not beneath(it, revealed)]

    def missing_settings(self) -> list[str]:
        """The real paths at which a login may yet make a file."""
        missing = [os.path.realpath(path) for path in self.settings if not os.path.exists(path)]
        return [path for path in missing if not matches(self.revealed, path)]

    def scrubbed(self, env: dict[str, str], found: Found) -> dict[str, str]:
        """`env` without the variables that hold a password, or that come from a hidden file."""
        texts = [_text(file) for file in self.env_files if found.hides(os.path.realpath(file))]

        def is_from_file(name: str, value: str) -> bool:
            line = rf"(?m)^\s*(export\s+)?{re.escape(name)}\s*="
            return any(name in text and value.partition("\n")[0] in text and re.search(line, text) for text in texts)

        kept = {name: it for name, it in env.items() if name.lower().endswith("_proxy") or not is_from_file(name, it)}
        if found.sockets:
            kept.pop(SSH_AGENT, None)
        return without_passwords(kept) | {name: env[name] for name in self.variables if name in env} | found.variables

    def _logged_in_since(self) -> "Iterator[str]":
        """The files of settings that have got a credential since these lists were made, as an agent's are only once."""
        copies = {path: copy for path, copy, variable in self.stand_ins if not variable}
        for path, empty in self.settings.items():
            if path in self.secrets or not (text := _text(path)) or text in (empty, _text(copies.get(path, ""))):
                continue
            from .credentials import without_credentials  # slow to import, and seldom needed

            if empty is not None or without_credentials(text) != text:
                yield path

    def _revealed(self) -> list[str]:
        """A link that a child has made in a project gives back nothing outside it."""
        paths = []
        for path in expand(self.revealed):
            forms = (_placed(path), os.path.realpath(path))
            paths += [it for it in forms if beneath(it, self.projects) or not beneath(path, self.projects)]
        return paths


def _placed(path: str) -> str:
    """The real path of the entry itself, which may be a link."""
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _with_targets(paths: list[str], spared: list[str]) -> list[str]:
    """The real paths, and the files that links at the top of these folders lead to, as a dotfile manager makes them."""
    real = [os.path.realpath(path) for path in paths]
    for folder in list(filter(os.path.isdir, real)):
        links = (it.path for it in _entries(folder) if it.is_symlink() and it.path not in spared)
        real += filter(os.path.isfile, map(os.path.realpath, links))
    return [path for path in real if os.path.isfile(path) or os.path.isdir(path)]


def _linked(top: str, most: int | None) -> "Iterator[tuple[str, tuple[int, int]]]":
    """The files at or beneath `top` that have another name too."""
    todo, seen = [top], 0
    while todo and (most is None or (seen := seen + 1) <= most):
        try:
            status = os.lstat(path := todo.pop())
        except OSError:
            continue
        if stat.S_ISDIR(status.st_mode):
            if os.path.basename(path) not in (*NOT_SEARCHED, "spills"):
                todo += [entry.path for entry in _entries(path)]
        elif status.st_nlink > 1:
            yield path, (status.st_dev, status.st_ino)


def _entries(folder: str) -> "list[os.DirEntry[str]]":
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _text(file: str) -> str:
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return ""
    with open(file, "rb") as source:
        return os.fsdecode(source.read(1 << 20))
