"""Gives a checkout the packages that are installed in its parent's files: as layers if it can, or else as copies."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from ..sandbox import View, keeper_command, views
from . import ignored
from .beneath import UNREACHABLE, spot
from .disk import delete_tree, in_thread, is_folder
from .git import CheckoutError, explained
from .installed_copies import python_names
from .relocating import relocate
from .workbench import Layout, Workbench, opened

_GENERATED = "_version.py"
"""Installing a project writes this among its sources, and it cannot be imported without it."""
_MANIFESTS = ("package.json", "pyproject.toml", "requirements*.txt", "Cargo.toml", "go.mod", "go.work", "Gemfile")
_MANIFEST_BYTES = 1 << 20
_SIBLING = re.compile(r"(?<![\w./])\.\./(\w[\w.-]*)")
# Both clone a file where the file system can. Hard links would let a child change the user's files.
_COPY = ("cp", "-a", "--reflink=auto") if sys.platform == "linux" else ("cp", "-Rpc")


async def provide(layout: Layout, *, layered: bool) -> None:
    """Make the checkout's view, unless it has one. `layered` says that all its commands will get the view's layers."""
    with explained("The project's dependencies could not be put in the checkout"):
        async with opened(layout) as bench:
            if bench and bench.record.phase == "ready" and not views.has_view(layout.view):
                code, paths = await _survey(bench)
                await ignored.copy(bench, [path for path in paths if Path(path).name == _GENERATED])
                await in_thread(_make_view, bench, code, [path.removesuffix("/") for path in paths], layered)


def note_survey(layout: Layout, code: list[str], ignored_paths: list[str]) -> None:
    """Spare `provide` from asking Git for the names at the checkout's top, and for what the parent ignores."""
    layout.survey.write_text(json.dumps([code, ignored_paths]))


async def _survey(bench: Workbench) -> tuple[list[str], list[str]]:
    try:
        code, paths = json.loads(bench.layout.survey.read_bytes())
    except (FileNotFoundError, ValueError):  # a crash may have cut it off
        return await bench.shadow.git.fields("ls-tree", "--name-only", bench.record.base), await ignored.of_parent(
            bench
        )
    bench.layout.survey.unlink()
    return code, paths


def drop(layout: Layout) -> None:
    """Delete all that `provide` made, with what the child has installed there."""
    layout.survey.unlink(missing_ok=True)
    if view := views.stored_view(layout.view):
        for folder in (layout.root / path for path in view.copied):
            if folder.parent.resolve() == folder.parent:
                delete_tree(folder)
    delete_tree(layout.view)


def _make_view(bench: Workbench, code: list[str], ignored_paths: list[str], layered: bool) -> None:
    layout, top = bench.layout, bench.origin.top
    delete_tree(layout.view)  # what a crash left
    layout.view.mkdir()
    view = View(str(layout.view), stored=False)
    view.root, view.repository = str(layout.root), str(bench.origin.repository)
    view.parents = [str(it.top) for it in bench.origin.line]
    outer = None if bench.origin.git_dir else views.stored_view(Layout(top.parent, layout.journals).view)
    found = {path for path in ignored_paths if _holds_packages(top / path)} | set(outer.dependencies if outer else ())
    view.dependencies = sorted(
        path
        for path in found
        if (top / path).is_dir()
        and (bench.origin.git_dir or (top / path).resolve() == top / path)  # a child's link could lead anywhere
        and found.isdisjoint(map(str, Path(path).parents))
        and not layout.folder.is_relative_to(top / path)
    )
    view.code = sorted({*code, *(file.name for file in layout.root.iterdir())} - {".git", *view.dependencies})
    for path in view.dependencies:
        with contextlib.suppress(*UNREACHABLE):  # the checkout has a file or a link on the way
            _bring(view, top, path, outer, layered=layered)
    with (layout.shadow / "info" / "exclude").open("ab") as rules:  # whatever the child does to `.gitignore`
        rules.writelines(os.fsencode("\n/" + re.sub(r"[*?[\\ ]", r"\\\g<0>", it) + "/\n") for it in view.dependencies)
    _link_siblings(view, layout)
    if layered:
        views.layer_caches(view, map(Path, view.parents))
    users = Path(view.parents[-1])
    views.write_python_startup(view, python_names({users, users / bench.origin.subfolder}))
    view.save()


def _holds_packages(folder: Path) -> bool:
    return folder.name == "node_modules" or (folder / "pyvenv.cfg").is_file()


def _bring(view: View, top: Path, path: str, outer: View | None, *, layered: bool) -> None:
    source, target = (top / path).resolve(), Path(view.root, path)
    with spot(Path(view.root), path, make_folders=True) as place:
        if not place.mode():
            os.mkdir(place.name, dir_fd=place.folder)
    if not is_folder(target):
        return
    if any(target.iterdir()):  # `.worktreeinclude` has brought it
        relocate(view, path, target, target)
    # A helper gets copies, since its parent's layers change under it and may be removed before it.
    elif layered and not outer and views.can_layer(source, Path(view.folder)):
        relocate(view, path, source, Path(view.add_layer(str(source), str(target))))
    else:
        draft = Path(view.folder, "copy")
        within = [*keeper_command("view"), outer.folder] if outer and outer.layers else []
        done = subprocess.run([*within, *_COPY, source, draft], cwd="/", stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            raise CheckoutError(f"{source} could not be copied: {done.stderr.decode(errors='replace').strip()[-500:]}")
        relocate(view, path, draft, draft)
        draft.replace(target)
        view.copied.append(path)


def _link_siblings(view: View, layout: Layout) -> None:
    """Have each `../NAME` in a manifest lead where it does from the user's folder."""
    top, names = Path(view.parents[-1]), set[str]()
    for file in (file for pattern in _MANIFESTS for file in top.glob(pattern) if file.is_file()):
        with file.open(encoding="utf-8", errors="replace") as manifest:
            names.update(_SIBLING.findall(manifest.read(_MANIFEST_BYTES)))
    for name in sorted(names - {top.name}):
        if (sibling := top.parent / name).exists() and not layout.uses(name):
            with contextlib.suppress(FileExistsError):
                (layout.folder / name).symlink_to(sibling)
            view.siblings.append(str(sibling))
