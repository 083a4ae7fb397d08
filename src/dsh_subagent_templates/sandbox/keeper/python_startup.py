"""Points a Python that runs in a checkout at the checkout's code, wherever its editable installs point.

Each view gets a copy as `sitecustomize.py`, which ends with a call of `start`. That reaches environments outside the
project too, such as Conda's. It runs in the project's Python, which may be old, so its annotations are strings.
"""

import os
import sys


def start(root: str, parents: "list[str]", code: "list[str]") -> None:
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
    sys.meta_path.insert(0, _CopyGuard(root, parents))
    _run_the_hidden_one()


class _CopyGuard:
    """Refuses to import a copy of the parent's code, as `pip install .` leaves in an outside environment."""

    def __init__(self, root: str, parents: "list[str]") -> None:
        self._root, self._parents = root, parents
        self._copies: "dict[str, set[str]]" = {}  # noqa: UP037
        """For each folder of packages, the names at its top that were installed from the parent's files."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        for folder in sys.path if path is None else ():
            if not isinstance(folder, str):
                continue
            if folder.endswith("-packages") and name in self._copies_in(folder):
                # Not an `ImportError`, on which a test may skip itself.
                raise RuntimeError(
                    f"`{name}` in {folder} is a copy of the project's code from before this checkout's changes. "
                    "Install the project there as editable (`pip install -e .`), or use an environment in the checkout."
                )
            if not folder.endswith("-packages") and _has_module(folder, name):
                return

    def _copies_in(self, folder: str) -> "set[str]":
        if folder not in self._copies:
            names = self._copies[folder] = set()
            is_outside = os.path.isdir(folder) and not os.path.realpath(folder).startswith(self._root + "/")
            for entry in os.listdir(folder) if is_outside else ():
                if entry.endswith(".dist-info") and self._is_copy(_text(f"{folder}/{entry}/direct_url.json")):
                    files = _text(f"{folder}/{entry}/RECORD").splitlines()
                    names.update(it.partition("/")[0].partition(".")[0] for it in files)
        return self._copies[folder]

    def _is_copy(self, record: str) -> bool:
        if '"dir_info"' not in record:
            return False
        import json
        from urllib.parse import unquote, urlsplit

        try:
            fields = json.loads(record)
            origin = os.path.realpath(unquote(urlsplit(fields["url"]).path)) + "/"
            return not fields["dir_info"].get("editable") and any(origin.startswith(it + "/") for it in self._parents)
        except (ValueError, LookupError, TypeError, AttributeError):
            return False


def _has_module(folder: str, name: str) -> bool:
    """A folder without `__init__.py` gives way to a package further down the path."""
    return any(os.path.isfile(os.path.join(folder, name + rest)) for rest in (".py", "/__init__.py"))


def _text(file: str) -> str:
    try:
        with open(file, encoding="utf-8", errors="replace") as source:
            return source.read()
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
