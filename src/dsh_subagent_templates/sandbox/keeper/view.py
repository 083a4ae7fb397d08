"""How a child's commands see the machine: their layers, and which files of a checkout stand for the parent's.

As a program, `view FOLDER COMMAND...` runs a command with the layers of that view, and confines nothing.
"""

import json
import os
import re

from .rules import beneath

FILE = "view.json"
STARTUP = "python"
"""The folder of a view that holds its `sitecustomize.py`."""
_CACHE_VARIABLES = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "GOCACHE": "go-build",
    "CCACHE_DIR": "ccache",
    "NPM_CONFIG_CACHE": "npm",
    "YARN_CACHE_FOLDER": "yarn",
}


class View:
    """Kept in a folder that no child can write. The children that work in one checkout share one view."""

    def __init__(self, folder: str, *, stored: bool = True) -> None:
        self.folder = folder
        self.layers: list[tuple[str, str]] = []
        """Each is a folder of the user's, and where commands see it with their own writes on top."""
        self.caches: dict[str, str] = {}
        """The layered caches, by the variable that would otherwise name a private one."""
        self.root = ""
        """The checkout, if there is one. The fields below concern it."""
        self.parents: list[str] = []
        """The folders that the checkout stands for, from the parent's up to the user's."""
        self.repository = ""
        self.code: list[str] = []
        """The names at the top of the checkout when it was made."""
        self.dependencies: list[str] = []
        """The folders of installed packages, relative to the checkout."""
        self.copied: list[str] = []
        """Those of `dependencies` that were copied for this view."""
        self.siblings: list[str] = []
        if stored:
            with open(f"{folder}/{FILE}", "rb") as file:
                vars(self).update(json.load(file), folder=folder)

    def save(self) -> None:
        with open(draft := f"{self.folder}/draft", "w", encoding="utf-8") as file:
            json.dump(vars(self), file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, f"{self.folder}/{FILE}")

    def upper(self, number: int) -> str:
        """Holds all that commands have written to that layer."""
        return f"{self.folder}/layers/{number}/upper"

    def add_layer(self, source: str, target: str) -> str:
        """Returns its upper folder."""
        upper = self.upper(len(self.layers))
        os.makedirs(upper)
        os.mkdir(f"{os.path.dirname(upper)}/work")
        self.layers.append((source, target))
        return upper

    def translate(self, text: str) -> str:
        """`text`, with the checkout's path wherever it names a parent's file of which the checkout has its own."""
        tops = [top for top in sorted(self.parents, key=len, reverse=True) if top in text]
        if not tops:
            return text
        own = {*self.code, *(path.partition("/")[0] for path in self.dependencies)}

        def moved(found: re.Match[str]) -> str:
            rest = found.string[found.start() :]
            is_own = not found[1] or any(re.match(rf"/{re.escape(it)}(?![\w.-])", rest[len(found[0]) :]) for it in own)
            return self.root if is_own and not rest.startswith(self.root) else found[0]

        names = "|".join(map(re.escape, tops))
        return re.sub(rf"(?<![\w.-])(?:{names})(?![\w.+@~-])(?=(/[^\s:'\"])?)", moved, text)

    def variables(self, env: dict[str, str]) -> dict[str, str]:
        """The variables to change so that a command finds the checkout's programs and code, and not the parent's."""
        if not self.root:
            return {}
        changed = {name: moved for name, value in env.items() if (moved := self.translate(value)) != value}
        changed.pop("HOME", None)
        rest = changed.get("PYTHONPATH", env.get("PYTHONPATH"))
        return changed | {"PYTHONPATH": os.pathsep.join(filter(None, [f"{self.folder}/{STARTUP}", rest]))}

    def cache_variables(self, env: dict[str, str], private: str) -> dict[str, str]:
        """The variables that send each tool to the folder `private`, unless a layer makes its own cache writable."""
        layered = list(self.caches.values())
        wanted = {"XDG_CACHE_HOME": private, "npm_config_cache": f"{private}/npm"}
        changed = {name: path for name, path in wanted.items() if name not in self.caches}
        for name, tool in _CACHE_VARIABLES.items():
            if name in env and not beneath(os.path.realpath(env[name]), layered):
                changed[name] = f"{private}/{tool}"
        return changed

    def parents_code(self) -> dict[str, str | None]:
        """What no command may run: each entry at a parent's top, with the checkout's own, if it still has one."""
        if not self.root:
            return {}
        names = {*self.code, *os.listdir(self.root)} - {".git", *self.dependencies}
        needed, found = (self.root, self.folder, self.repository), dict[str, str | None]()
        # A repository of dotfiles shares its folders with the user's programs.
        for top in (top for top in self.parents if not beneath(os.path.realpath(os.path.expanduser("~")), [top])):
            for name in names:
                theirs, ours = f"{top}/{name}", f"{self.root}/{name}"
                if (kind := _kind(theirs)) and not any(beneath(path, [theirs]) for path in needed):
                    found[theirs] = ours if _kind(ours) == kind else None
        return found


def _kind(path: str) -> str | None:
    if os.path.islink(path):
        return None
    return "folder" if os.path.isdir(path) else "file" if os.path.isfile(path) else None


def main(arguments: list[str]) -> int:
    from . import layers

    folder, *command = arguments
    layers.enter(View(folder))
    os.execvp(command[0], command)
