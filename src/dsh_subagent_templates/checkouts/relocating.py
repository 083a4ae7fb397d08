"""Makes a folder of installed packages name the checkout wherever it names the parent's files.

Installers write such paths in few places, so the bulk of the folder is never read.
"""

import os
from pathlib import Path

from ..sandbox import View
from ..sandbox.keeper.python_startup import is_copy_by_record

_TEXT_BYTES = 1 << 20
_SITE = "lib/*/site-packages"
_RECORDS = f"{_SITE}/*.dist-info/direct_url.json"
_EDITABLES = ("*.pth", "*.egg-link", "__editable__*.py", "_editable_impl_*.py", "_*_editable*.py")
_IN_VENV = ("pyvenv.cfg", "bin/*", _RECORDS, *(f"{_SITE}/{name}" for name in _EDITABLES))
_IN_NODE_MODULES = ("@*", ".bin", ".pnpm/node_modules", ".pnpm/node_modules/@*")


def relocate(view: View, path: str, source: Path, target: Path) -> None:
    """Write to `target` each file and link of `source` that must differ at `path` in the checkout."""
    for file in _candidates(source):
        inner = file.relative_to(source)
        if file.is_symlink():
            if (link := _moved_link(view, Path(path, inner), str(file.readlink()))) != str(file.readlink()):
                _vacated(target / inner).symlink_to(link)
        elif file.is_file() and (status := file.stat()).st_size < _TEXT_BYTES and not _is_frozen(view, file):
            text = os.fsdecode(file.read_bytes())
            if "\0" not in text and (moved := view.translate(text)) != text:
                _vacated(target / inner).write_bytes(os.fsencode(moved))
                (target / inner).chmod(status.st_mode & 0o777)
                for compiled in _bytecode_of(file):  # emptied, since a layer cannot delete
                    _vacated(target / compiled.relative_to(source)).touch()


def _bytecode_of(file: Path) -> list[Path]:
    """Python judges it by the source's size and whole seconds, which a rewrite for another checkout may both keep."""
    cache = file.with_name("__pycache__")
    if file.suffix != ".py" or cache.is_symlink():
        return []
    return [it for it in _non_folders(cache) if it.name.startswith(f"{file.stem}.")]


def _candidates(folder: Path) -> list[Path]:
    """None is reached through a link."""
    if (folder / "pyvenv.cfg").exists():
        files = {file for pattern in _IN_VENV for file in folder.glob(pattern)}
    else:
        files = {file for pattern in _IN_NODE_MODULES for inner in folder.glob(pattern) for file in _non_folders(inner)}
        files.update(_non_folders(folder))
    plain = {it for it in {file.parent for file in files} if it.resolve() == folder.resolve() / it.relative_to(folder)}
    return sorted(file for file in files if file.parent in plain)


def _non_folders(folder: Path) -> list[Path]:
    """The files and links in a folder. Its other entries, the packages, are many and cost no system call this way."""
    try:
        with os.scandir(folder) as entries:
            return [Path(entry.path) for entry in entries if not entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []


def _moved_link(view: View, place: Path, link: str) -> str:
    """A relative link that stays in the project already leads to the checkout's files."""
    if link.startswith("/") or os.path.normpath(place.parent / link).startswith("../"):
        return view.translate(os.path.normpath(view.parents[0] / place.parent / link))
    return link


def _is_frozen(view: View, file: Path) -> bool:
    """The record of a copy of the parent's code must go on saying so."""
    return file.name == "direct_url.json" and is_copy_by_record(str(file.parent), view.parents)


def _vacated(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    return file
