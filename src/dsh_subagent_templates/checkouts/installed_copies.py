"""Finds copies of the parent's code among a checkout's packages, which a check may run in place of the child's.

All here blocks. Names are read from the user's manifests, which no child can edit.
"""

import contextlib
import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from ..sandbox import View
from ..sandbox.keeper.python_startup import is_copy_by_name, is_copy_by_record, plain_name
from ..sandbox.keeper.view import FILE

_TEXT_BYTES = 16 << 20
_OLD_STYLE_NAME = {"setup.cfg": r"(?m)^name\s*=\s*([\w.-]+)", "setup.py": r"""\bname\s*=\s*["']([\w.-]+)["']"""}
_RECORDS = (".dist-info", ".egg-info", ".egg")
_LOCAL = ("file:", "link:", "workspace:", "portal:", ".", "/")
_YARN_LOCAL = re.compile(r'"((?:@[\w.-]+/)?[\w.-]+)@(?:file:|\.)')


def installed_copies(view: View, changed: Iterable[str] = ()) -> Iterator[tuple[str, str]]:
    """Each as its package's name and its folder of packages. `changed` are the paths of the work that is checked.

    One that a command has installed in this checkout is made of the child's code, and does not count.
    """
    top = Path(view.parents[-1])
    folders = {top / folder for path in changed for folder in PurePosixPath(path).parents}
    for path in view.dependencies:
        packages = _Packages(view, path)
        if (packages.folder / "pyvenv.cfg").exists():
            found = _in_venv(packages.folder, view.parents, python_names([top, *folders]))
        else:
            manifest = _json(top / PurePosixPath(path).parent / "package.json")
            found = _in_node_modules(packages.folder, manifest, {_name(folder) for folder in folders} - {None})
        yield from ((name, path) for name, file in found if packages.is_as_given(file))


def python_names(folders: Iterable[Path]) -> list[str]:
    """Of the Python projects in these folders, as `plain_name` spells them."""
    names = list[object]()
    for folder in folders:
        with contextlib.suppress(ValueError, AttributeError):
            tables = tomllib.loads(_text(folder / "pyproject.toml"))
            names += (it.get("name") for it in (tables.get("project", {}), tables.get("tool", {}).get("poetry", {})))
        for file, pattern in _OLD_STYLE_NAME.items():
            names += re.findall(pattern, _text(folder / file).split("setup(", 1)[-1])[:1]
    return sorted({plain_name(name) for name in names if isinstance(name, str)})


class _Packages:
    """One folder of packages, as the checkout was given it."""

    def __init__(self, view: View, path: str) -> None:
        self.folder, self._upper = Path(view.root, path), None
        self._given = Path(view.folder, FILE).stat().st_mtime_ns
        for number, (source, target) in enumerate(view.layers):
            if target == f"{view.root}/{path}":
                self.folder, self._upper = Path(source), Path(view.upper(number))

    def is_as_given(self, file: Path) -> bool:
        """Whether no command has removed or replaced this file."""
        if self._upper is None:
            return file.stat().st_ctime_ns <= self._given
        place = self._upper
        for name in file.relative_to(self.folder).parts:
            if not os.path.lexists(place := place / name):
                return True
            if place.is_symlink() or not place.is_dir() or "user.overlay.opaque" in os.listxattr(place):
                return False
        return True


def _in_venv(folder: Path, parents: list[str], names: list[str]) -> Iterator[tuple[str, Path]]:
    for entry in (it for it in folder.glob("lib/*/site-packages/*") if it.suffix in _RECORDS):
        if is_copy_by_record(str(entry), parents) or is_copy_by_name(str(entry), names):
            marks = (entry / name for name in ("direct_url.json", "RECORD", "PKG-INFO", "EGG-INFO/PKG-INFO"))
            yield entry.name.partition("-")[0], next(filter(Path.exists, marks), entry)


def _in_node_modules(folder: Path, manifest: dict[str, Any], names: set[str | None]) -> Iterator[tuple[str, Path]]:
    """Those of the named packages that were copied from a folder. A release from a registry is a package like any."""
    if not names:
        return
    kinds = ("dependencies", "devDependencies", "optionalDependencies")
    local = {name for kind in kinds for name, it in _table(manifest, kind).items() if str(it).startswith(_LOCAL)}
    locked = _table(_json(folder / ".package-lock.json"), "packages")
    for path in (path for path in locked if str(_table(locked, path).get("resolved")).startswith("file:")):
        local.add(path.removeprefix("node_modules/"))
    for file in (".yarn-integrity", ".yarn-state.yml"):
        local.update(_YARN_LOCAL.findall(_text(folder / file)))
    stores = [store / "node_modules" for kind in (".pnpm", ".bun") for store in folder.glob(f"{kind}/*file+*")]
    for package in [folder / name for name in sorted(local)] + [it / str(name) for it in stores for name in names]:
        real = package.resolve()
        if real.is_relative_to(folder.resolve()) and (name := _name(real)) and name in names:
            yield name, folder / real.relative_to(folder.resolve()) / "package.json"


def _name(package: Path) -> str | None:
    name = _json(package / "package.json").get("name")
    return name if isinstance(name, str) else None


def _table(fields: dict[str, Any], key: str) -> dict[str, Any]:
    return table if isinstance(table := fields.get(key), dict) else {}


def _json(file: Path) -> dict[str, Any]:
    try:
        return _table({"": json.loads(_text(file))}, "")
    except ValueError:
        return {}


def _text(file: Path) -> str:
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open(encoding="utf-8", errors="replace") as source:
                return source.read(_TEXT_BYTES)
    return ""
