"""What one command may read and write, as `confine` reads it from its arguments. Both sandboxes start from this."""

import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .hidden import Found, Hidden
    from .view import View

WRITE, READ, PRIVATE = "write", "read", "private"
FULL_ACCESS = "danger-full-access"
FAILURE = "dsh-sandbox: "
"""Starts the line by which DSH learns that a command never ran."""
FAILURE_STATUS = 127
# Root keeps these, to work on files of any owner, change user, and serve on any port. Others would lift the sandbox.
KEPT_CAPABILITIES = {
    "CHOWN": 0,
    "DAC_OVERRIDE": 1,
    "FOWNER": 3,
    "KILL": 5,
    "SETGID": 6,
    "SETUID": 7,
    "NET_BIND_SERVICE": 10,
}


class Rules:
    """Parses `MODE WORKSPACE [OPTION VALUE]... -- COMMAND...`, as `Policy.arguments` writes it."""

    def __init__(self, arguments: list[str]) -> None:
        mode, workspace, *rest = arguments
        self.workspace = os.path.realpath(workspace)
        self.places: dict[str, str] = {}
        """The access to each path and to all beneath it. Any other path can only be read."""
        self.temp: str | None = None
        """A temporary folder that the caller provides, and removes."""
        self.own: str | None = None
        """A child's folder, whose `tmp` and `cache` last between its commands."""
        self.view: View | None = None
        self.env: dict[str, str] = {}
        self.hidden: Hidden | None = None
        while (option := rest.pop(0)) != "--":
            if option == "--env":
                name, _, self.env[name] = rest.pop(0).partition("=")
                continue
            if option == "--hide":
                from . import hidden

                self.hidden = hidden.Hidden(rest.pop(0))
                continue
            path = os.path.realpath(rest.pop(0))
            if option == "--view":
                from . import view

                self.view = view.View(path)
            elif option == "--own":
                self.own = path
                self.places |= {f"{path}/tmp": WRITE, f"{path}/cache": WRITE}
            else:
                self.places[path] = {"--write": WRITE, "--read": READ, "--private": PRIVATE, "--temp": WRITE}[option]
                self.temp = path if option == "--temp" else self.temp
        self.places[self.workspace] = {"read-only": READ, "workspace-write": WRITE, FULL_ACCESS: WRITE}[mode]
        self.is_open = mode == FULL_ACCESS
        """The command may write anywhere, and is only kept from reading some files."""
        self.found: Found | None = self.hidden.find() if self.hidden else None
        for path in self.found.guarded_in([self.workspace]) if self.found and not self.is_open else ():
            self.places.setdefault(path, READ)
        self.needs_temp = mode == "workspace-write" and self.temp is None
        self.command = rest

    @property
    def writable(self) -> list[str]:
        return [path for path, access in self.places.items() if access == WRITE]

    def environment(self) -> dict[str, str]:
        """The variables of this process that the sandbox's program, and so the command, may have."""
        env = given_environment()
        return self.hidden.scrubbed(env, self.found) if self.hidden and self.found else env

    def variables(self, env: dict[str, str]) -> dict[str, str]:
        """What the command gets in place of `env`. No program that runs outside the sandbox may get these."""
        changed = self.view.cache_variables(env, f"{self.own}/cache") if self.view and self.own else {}
        if temp := self.temp or (self.own and f"{self.own}/tmp"):
            changed["TMPDIR"] = temp
        return changed | self.env | (self.view.variables(env | changed | self.env) if self.view else {})

    def watched(self) -> list[str]:
        """The folders in which a hidden file may be saved while the command runs. It must read no new file there."""
        if self.is_open or not (self.hidden and self.found):
            return []
        folders = {folder for folder in self.hidden.folders() if not (is_shared(folder) or self.found.hides(folder))}
        folders |= {os.path.dirname(path) for path in self.found.hidden if not os.path.isdir(path)}
        return self.outside_projects(folders)

    def outside_projects(self, folders: set[str]) -> list[str]:
        """A command must see the files that are saved in its project while it runs."""
        live = [*self.places, *(self.hidden.projects if self.hidden else ())]
        return [folder for folder in folders if not beneath(folder, live)]

    def needing_mounts(self) -> list[str]:
        """The paths that only a mount can set apart from their surroundings."""
        apart = [path for path, access in self.places.items() if access == READ]
        apart += self.found.hidden if self.found and not self.is_open else []
        private = [path for path, access in self.places.items() if access == PRIVATE]
        return private + [path for path in apart if beneath(path, self.writable)]


def beneath(path: str, folders: list[str]) -> bool:
    """Whether `path` is one of `folders`, or lies in one. All are real paths."""
    return any(f"{path}/".startswith(folder.rstrip("/") + "/") for folder in folders)


def is_shared(folder: str) -> bool:
    """Whether every user makes files there, as in `/tmp` or the store of Nix."""
    return os.path.exists(folder) and bool(os.stat(folder).st_mode & stat.S_ISVTX)


def given_environment() -> dict[str, str]:
    """The variables that this process was started with. Python adds one of its own where no locale is set."""
    try:
        with open("/proc/self/environ", "rb") as source:
            entries = [os.fsdecode(entry).partition("=") for entry in source.read().split(b"\0")]
    except OSError:
        return dict(os.environ)
    return {name: value for name, equals, value in entries if name and equals}
