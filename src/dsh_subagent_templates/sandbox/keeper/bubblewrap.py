"""Holds a command with bubblewrap: mounts, and a process namespace of its own."""

import _signal  # type: ignore[import-not-found]  # `signal` would double the time that this program takes
import os
import sys

from . import masks
from .rules import KEPT_CAPABILITIES, PRIVATE, READ, WRITE, Rules, beneath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_TMP = os.path.realpath("/tmp")


def become(program: str, rules: Rules) -> "NoReturn":
    """Replace this process with bubblewrap."""
    env, places = rules.environment(), dict(rules.places)
    variables = rules.variables(env)
    watched = rules.watched()
    if rules.view and rules.view.layers:
        from . import layers

        # A layer in the checkout has the checkout's access.
        checkout = (f"{rules.view.root}/",) if rules.view.root else ()
        missing = rules.hidden.missing_settings() if rules.hidden else []
        for cache in (path for path in layers.enter(rules.view) if not path.startswith(checkout)):
            places[cache] = WRITE
            for path in (path for path in missing if path.startswith(f"{cache}/")):
                layers.reserve(cache, path)
    if hides_tmp := rules.needs_temp and not beneath(_TMP, rules.writable):
        places = {_TMP: PRIVATE, **dict.fromkeys(_needed_from_tmp(rules, env), READ), **places}
    if rules.needs_temp and "TMPDIR" not in rules.env:
        variables["TMPDIR"] = _TMP
    mounts = {"/": ["--dev-bind" if rules.is_open else "--ro-bind", "/", "/"]}
    for path, access in () if rules.is_open else places.items():
        mounts[path] = (
            ["--tmpfs", path] if access == PRIVATE else ["--bind" if access == WRITE else "--ro-bind", path, path]
        )
    if hides_tmp and rules.own:
        mounts[_TMP] = ["--bind", f"{rules.own}/tmp", _TMP]
        _clear_mount_points(f"{rules.own}/tmp", places)
    code = rules.view.parents_code() if rules.view else {}
    for theirs, ours in code.items():
        empty = ["--tmpfs", theirs, "--remount-ro", theirs] if os.path.isdir(theirs) else None
        mounts[theirs] = ["--ro-bind", ours, theirs] if ours else empty or ["--ro-bind", os.devnull, theirs]
    pins = masks.pins(mounts, rules.found) if rules.found else []
    sealed = masks.add(mounts, rules, rules.found) if rules.found else []
    if folders := {*watched, *map(os.path.dirname, code)}:
        sealed += _freeze(mounts, folders, rules, program)
    if not rules.is_open:
        mounts |= {"/dev": ["--dev", "/dev"], "/proc": ["--proc", "/proc"]}
    # Outer folders first, so that a writable folder does not open up a read-only one inside it.
    options = [*mounts.pop("/"), *pins, *(word for path in sorted(mounts) for word in mounts[path])]
    options += [word for path in sealed for word in ("--remount-ro", path)]
    options += [*["--unshare-pid"] * (not rules.is_open), "--die-with-parent", "--cap-drop", "ALL"]
    options += [word for name, value in variables.items() for word in ("--setenv", name, value)]
    if os.geteuid() == 0:
        options += [word for name in KEPT_CAPABILITIES for word in ("--cap-add", f"CAP_{name}")]
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the command would inherit that
        _signal.signal(number, _signal.SIG_DFL)
    os.execve(program, [program, *options, "--", *rules.command], env)


def _freeze(mounts: masks.Mounts, folders: set[str], rules: Rules, program: str) -> list[str]:
    """Returns the folders that are still to be made read-only."""
    from . import freezing, linux

    if not (listings := freezing.listings(mounts, folders)):
        return []
    absent = set[str]()
    if found := rules.found:
        for path, copy in found.plain_copies.items():
            if os.path.dirname(path) in listings:
                mounts.setdefault(path, ["--ro-bind", copy, path])
        absent = {path for path in found.hidden if path not in found.copies and not os.path.isdir(path)}
    if has_layers := bool(rules.view and rules.view.layers):
        from . import layers

        layers.leave()
    if can_mount := has_layers or linux.can_unshare_mounts():
        linux.unshare_mounts()
    frozen = freezing.freeze(mounts, listings, absent, program, can_mount=can_mount)
    return [] if can_mount else frozen  # our own mounts become read-only with the root


def _clear_mount_points(temp: str, places: dict[str, str]) -> None:
    """Removes a link that an earlier command left in `temp` where bubblewrap is about to make a mount point."""
    for path in places:
        if os.path.dirname(path) == _TMP and os.path.islink(point := f"{temp}/{os.path.basename(path)}"):
            os.unlink(point)


def _needed_from_tmp(rules: Rules, env: dict[str, str]) -> set[str]:
    """The entries of `/tmp` that stay in sight, since the project, the command or a program on its PATH lies there."""
    script = next((word for word in rules.command[1:] if not word.startswith("-")), "")
    wanted = [rules.workspace, os.getcwd(), rules.command[0], sys.executable, __file__, *env.get("PATH", "").split(":")]
    if rules.own:
        wanted += rules.places
    if rules.view:
        wanted += [*rules.view.parents, *rules.view.siblings]
    if os.path.isfile(script):
        wanted.append(script)
    paths = {
        form for path in wanted if path.startswith("/") for form in (os.path.normpath(path), os.path.realpath(path))
    }
    names = {path[len(_TMP) :].split("/")[1] for path in paths if path.startswith(f"{_TMP}/")}
    return {entry for name in names if os.path.exists(entry := f"{_TMP}/{name}")}
