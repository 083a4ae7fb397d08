"""The folders in which one run of `setup` can write, and what it starts from. All here blocks."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...sandbox import View

Listing = dict[str, os.stat_result]
"""By the path within a folder."""
CHECKOUT = "checkout"


@dataclass(frozen=True)
class Site:
    """A checkout in which no command has run."""

    view: View
    own: Path
    """The folder of its temporary files and private caches."""
    terms: str
    """The command, and all else that differs between templates and can change what it does."""

    @property
    def root(self) -> Path:
        return Path(self.view.root)

    @property
    def areas(self) -> dict[str, Path]:
        """All that a confined command can write, by names that are the same for each checkout."""
        layers = {f"layer-{number}": Path(self.view.upper(number)) for number in range(len(self.view.layers))}
        return {CHECKOUT: self.root, "tmp": self.own / "tmp", "cache": self.own / "cache", **layers}

    @property
    def project_areas(self) -> list[str]:
        """Those of `areas` that commands see inside the checkout."""
        layers = enumerate(self.view.layers)
        return [CHECKOUT, *(f"layer-{number}" for number, (_, at) in layers if Path(at).is_relative_to(self.root))]

    def files(self) -> Listing:
        """The checkout's own, without the packages that were copied from the user's."""
        return listing(self.root, self.view.copied)

    def outline(self, files: Listing) -> str:
        """A digest of what the command can learn without opening a file, apart from exact sizes and times."""
        view, root = self.view, self.root
        layers = [(source, target.removeprefix(view.root)) for source, target in view.layers]
        names = [
            (path, it.st_mode, str((root / path).readlink()) if stat.S_ISLNK(it.st_mode) else it.st_size > 0)
            for path, it in sorted(files.items())
        ]
        return _digest((self.terms, view.parents, view.copied, layers, names))

    def borrowed(self) -> str:
        """A digest that changes when the user installs a package, or edits a folder that a manifest points to."""
        view = self.view
        folders = [*(Path(view.parents[0], path) for path in view.dependencies), *map(Path, view.siblings)]
        return _digest([_stamps(folder) for folder in folders])


def listing(top: Path, closed: Collection[str] = ()) -> Listing:
    """Follows no link, and does not look inside the folders in `closed`."""
    return dict(_walk(str(top), "", closed, ()))


def content(file: Path) -> bytes:
    with file.open("rb") as source:
        return hashlib.file_digest(source, "sha256").digest()


def _walk(
    folder: str, prefix: str, closed: Collection[str], skipped: Collection[str]
) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(folder) as found:
        entries = [entry for entry in found if entry.name not in skipped]
    for entry in entries:
        yield (path := prefix + entry.name), entry.stat(follow_symlinks=False)
        if entry.is_dir(follow_symlinks=False) and path not in closed:
            yield from _walk(entry.path, f"{path}/", closed, skipped)


def _stamps(folder: Path) -> list[tuple[str, int, int, int]]:
    entries = _walk(str(folder), "", (), (".git", "__pycache__")) if folder.is_dir() else [("", folder.stat())]
    return sorted((path, it.st_size, it.st_mtime_ns, it.st_ino) for path, it in entries if not stat.S_ISDIR(it.st_mode))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
