"""Makes the views and the temporary folders of children. All here blocks."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from .keeper.view import FILE, STARTUP, View
from .machine import this_machine
from .policy import Policy
from .processes import keeper_command

_TRIAL_SECONDS = 30
# Tools read what they have downloaded there, and a child that has no layers would otherwise find it gone.
_DOWNLOADS = ("ms-playwright", "puppeteer", "Cypress", "huggingface", "torch", "node")
_POETRY = "pypoetry/virtualenvs"
# A container may have neither our Python nor the parent's files. `$0` is their folder, and `$7` the refusal.
_GUARD = """
if test -x "$1" && test -r "$4" && test -r "$6/view.json"; then exec "$@"; fi
if test -n "$7" && test -e "$0"; then printf '%s\\n' "$7" >&2; exit 127; fi
shift 7; exec "$@"
"""
_layerable: dict[tuple[object, ...], bool] = {}


def stored_view(folder: Path) -> View | None:
    try:
        return View(str(folder))
    except FileNotFoundError:
        return None


def has_view(folder: Path) -> bool:
    return (folder / FILE).exists()


def can_layer(source: Path, folder: Path) -> bool:
    """Whether commands can have a layer over `source` that is kept in `folder`. It depends on both file systems."""
    machine = this_machine()
    key = (machine.runner, source, folder.stat().st_dev)
    if machine.mounts and key not in _layerable:
        with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as trial:
            view, target = View(trial, stored=False), Path(trial, "target")
            target.mkdir()
            upper = Path(view.add_layer(str(source), str(target)))
            view.save()
            command = machine.confine(Policy("read-only", target.parent, view=Path(trial)), ["mkdir", f"{target}/.dsh"])
            try:
                subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=_TRIAL_SECONDS)
            except (OSError, subprocess.TimeoutExpired):
                return False
            _layerable[key] = (upper / ".dsh").exists()
    return _layerable.get(key, False)


def layer_caches(view: View, apart: Iterable[Path]) -> None:
    """Let commands read the user's caches and write on top of them. A layer would hide or open up a path of `apart`."""
    paths = [Path(view.folder), *apart]
    for variable, cache in _users_caches().items():
        overlaps = any(path.is_relative_to(cache) or cache.is_relative_to(path) for path in paths)
        if cache.is_dir() and not overlaps and can_layer(cache, Path(view.folder)):
            view.add_layer(str(cache), str(cache))
            view.caches[variable] = str(cache)
            paths.append(cache)


def write_python_startup(view: View, projects: list[str]) -> None:
    """`projects` are the names under which the checkout's own code may be installed."""
    (folder := Path(view.folder, STARTUP)).mkdir()
    source = (Path(__file__).parent / "keeper" / "python_startup.py").read_text(encoding="utf-8")
    call = f"start({view.root!a}, {view.parents!a}, {view.code!a}, {projects!a})"
    (folder / "sitecustomize.py").write_text(f"{source}\n\n{call}\n", encoding="utf-8")


def guard(view: View, refusal: str) -> list[str]:
    """Goes before a command inside a sandbox that is not ours, and keeps it from the parent's copy of the code.

    Where that cannot be done, a `refusal` that is not empty is printed in place of running the command.
    """
    top = view.parents[0] if len(view.parents) == 1 else "/"
    return ["/bin/sh", "-c", _GUARD, top, *keeper_command("guard"), view.folder, refusal]


def make_own_folder(folder: Path, *, in_checkout: bool) -> None:
    """Makes the folder that `Policy.own` names. In a checkout, Poetry must be able to make a new environment."""
    (cache := folder / "cache").mkdir(parents=True, exist_ok=True)
    users = _users_caches()["XDG_CACHE_HOME"]
    for name in _DOWNLOADS if in_checkout else (*_DOWNLOADS, _POETRY):
        if (downloads := users / name).is_dir() and not os.path.lexists(cache / name):
            (cache / name).parent.mkdir(exist_ok=True)
            (cache / name).symlink_to(downloads)
    (folder / "tmp").mkdir(exist_ok=True)


def _users_caches() -> dict[str, Path]:
    defaults = {"XDG_CACHE_HOME": "~/.cache", "npm_config_cache": "~/.npm"}
    return {name: Path(os.environ.get(name) or path).expanduser().resolve() for name, path in defaults.items()}
