"""Points a Python that runs in a checkout at the checkout's code, wherever its editable installs point.

Each view gets a copy as `sitecustomize.py`, which ends with a call of `start`. That reaches environments outside the
project too, such as Conda's. It runs in the project's Python, which may be old, so its annotations are strings.
"""

import os
import sys

_PLACES = ("-packages", ".egg")
_TOOL_MARKS = ("pipx_metadata.json", "uv-receipt.toml", "install_state_v1", "install_state_v2")


def start(root: str, parents: "list[str]", code: "list[str]", projects: "list[str]") -> None:
    def moved(path: str) -> str:
        real = os.path.realpath(path) + "/"
        if os.path.isabs(path) and not real.startswith(root + "/"):
            for top in parents:
                rest = real[len(top) + 1 :]
                if real.startswith(top + "/") and (not rest or rest.partition("/")[0] in code):
                    is_installed = "/site-packages/" in real
                    return path if is_installed else os.path.normpath(os.path.join(root, rest))
        return path

    sys.path[:] = [moved(path) for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            for table in (getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})):
                for key, value in table.items():
                    table[key] = moved(value) if isinstance(value, str) else [moved(path) for path in value]
        elif name == "editables.redirector":  # Hatch and PDM
            table = getattr(getattr(module, "RedirectingFinder", None), "_redirections", {})
            table.update({key: moved(value) for key, value in table.items()})
    sys.meta_path.insert(0, _CopyGuard(root, parents, projects))
    _run_the_hidden_one()


class _CopyGuard:
    """Refuses to import a copy of the parent's code, as `pip install .` leaves in an outside environment."""

    def __init__(self, root: str, parents: "list[str]", projects: "list[str]") -> None:
        self._root, self._parents = root, parents
        # A tool in an environment of its own, such as a formatter, may rightly use a release of this very project.
        is_tool = "/archive-v" in sys.prefix or any(os.path.exists(f"{sys.prefix}/{it}") for it in _TOOL_MARKS)
        self._projects = [] if is_tool else projects
        self._copies: "dict[str, set[str]]" = {}  # noqa: UP037
        """For each folder of packages, the names at its top that were installed from the parent's files."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        folders = [it for it in sys.path if isinstance(it, str)] if path is None else []
        for number, folder in enumerate(folders):
            if folder.endswith(_PLACES) and name in self._copies_in(folder):
                if any(_has_module(it, name) for it in folders[:number] if not it.endswith(_PLACES)):
                    return
                # Not an `ImportError`, on which a test may skip itself.
                raise RuntimeError(
                    f"`{name}` in {folder} is a copy of the project's code from before this checkout's changes. "
                    "Install the project there as editable (`pip install -e .`), or use an environment in the checkout."
                )

    def _copies_in(self, folder: str) -> "set[str]":
        if folder not in self._copies:
            names = self._copies[folder] = set()
            if os.path.realpath(folder).startswith(self._root + "/"):
                return names
            entries = [folder] if folder.endswith(".egg") else []
            if not entries and os.path.isdir(folder):
                entries = [f"{folder}/{it}" for it in os.listdir(folder) if it.endswith((".dist-info", ".egg-info"))]
            for entry in filter(self._is_copy, entries):
                lists = (_text(f"{entry}/{it}") for it in ("RECORD", "top_level.txt", "EGG-INFO/top_level.txt"))
                files = "\n".join(lists).split() or [_package_of(entry)]
                names.update(it.partition("/")[0].partition(".")[0] for it in files)
        return self._copies[folder]

    def _is_copy(self, entry: str) -> bool:
        if is_copy_by_record(entry, self._parents):
            return True
        # What a command has installed since the checkout was made is built from the checkout.
        return is_copy_by_name(entry, self._projects) and os.path.getctime(entry) <= os.path.getmtime(__file__)


def is_copy_by_record(entry: str, parents: "list[str]") -> bool:
    """Whether the package with this folder of records says that it was copied from the parent's files."""
    origin, is_editable = _origin(entry)
    return not is_editable and any(origin.startswith(it + "/") for it in parents)


def is_copy_by_name(entry: str, projects: "list[str]") -> bool:
    """Whether that package is one of these projects, whatever installed it, and does not lead to their files."""
    if _package_of(entry) not in projects or not os.path.exists(entry):
        return False
    files = [line.partition(",")[0] for line in _text(f"{entry}/RECORD").splitlines()]
    leads_there = any(it.endswith(".pth") for it in files) and not any("/" in it and it.endswith(".py") for it in files)
    return not (_origin(entry)[1] or leads_there)


def plain_name(name: str) -> str:
    """A package's name as it starts the name of its folder of records."""
    return name.lower().replace("-", "_").replace(".", "_")


def _package_of(entry: str) -> str:
    return plain_name(os.path.basename(entry).rpartition(".")[0].partition("-")[0])


def _origin(entry: str) -> "tuple[str, bool]":
    """The folder that a package was installed from, with a final `/`, and whether as editable."""
    if '"dir_info"' not in (record := _text(f"{entry}/direct_url.json")):
        return "", False
    import json
    from urllib.parse import unquote, urlsplit

    try:
        fields = json.loads(record)
        origin = os.path.realpath(unquote(urlsplit(fields["url"]).path)) + "/"
        return origin, bool(fields["dir_info"].get("editable"))
    except (ValueError, LookupError, TypeError, AttributeError):
        return "", False


def _has_module(folder: str, name: str) -> bool:
    """A folder without `__init__.py` gives way to a package further down the path."""
    return any(os.path.isfile(os.path.join(folder, name + rest)) for rest in (".py", "/__init__.py"))


def _text(file: str) -> str:
    if not os.path.isfile(file):  # opening a pipe would wait for a writer
        return ""
    try:
        with open(file, encoding="utf-8", errors="replace") as source:
            return source.read(1 << 24)
    except OSError:
        return ""


def _run_the_hidden_one() -> None:
    """Imports the `sitecustomize` that Python would have found without this one."""
    here = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)
