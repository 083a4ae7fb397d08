"""Where DSH keeps the tool output that is too long for a model. A child may read only its own."""

import hashlib
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from ..core.hiding import literal

_ROOT = re.compile(r"dsh-(spill|subprocess|workspace-changes)-\w{6}")
_SNAPSHOTS = "dsh-workspace-changes-"
_MOST_ROOTS = 500
"""Each is a mount and a part of a command line. The newest of each kind are hidden."""
_PAUSE_PER_SECOND = 100
"""So that a crowded temporary folder takes at most a hundredth of the time."""
_listed: dict[str, tuple[float, list[str], list[str]]] = {}


def folder(home: Path) -> Path:
    """The one that `plugin/cordis.patch.yml` sets. It lies among our records, which are hidden."""
    return home / "subagent-templates" / "spills"


def own(home: Path, session: str) -> list[str]:
    """The patterns of one session's folder, as `plugin/spills.mjs` names it. The user's row may keep DSH's default."""
    name = f"session-{hashlib.sha256(session.encode()).hexdigest()[:12]}"
    paths = [folder(home.absolute()) / name, *filter(Path.exists, (Path(root, name) for root in of_others()))]
    return [literal(str(path)) for path in paths]


def of_others() -> list[str]:
    """The folders in which a DSH that lacks this plugin has left output."""
    return _roots()[0]


def snapshots() -> list[str]:
    """The folders in which DSH's web app keeps copies of a workspace's files."""
    return _roots()[1]


def _roots() -> tuple[list[str], list[str]]:
    """Those with output, and those with snapshots."""
    temp, began = _temporary_folder(), time.monotonic()
    if temp not in _listed or _listed[temp][0] <= began:
        output, copies = list[str](), list[str]()
        for _, root in sorted(_used_roots(temp), reverse=True):
            (copies if root.rpartition("/")[2].startswith(_SNAPSHOTS) else output).append(root)
        until = began + (time.monotonic() - began) * _PAUSE_PER_SECOND
        _listed[temp] = until, sorted(output[:_MOST_ROOTS]), sorted(copies[:_MOST_ROOTS])
    return _listed[temp][1:]


def _temporary_folder() -> str:
    """As Node finds it."""
    return os.path.realpath(next(filter(None, map(os.environ.get, ("TMPDIR", "TMP", "TEMP"))), "/tmp"))


def _used_roots(temp: str, *, deep: bool = True) -> list[tuple[float, str]]:
    found = []
    with suppress(OSError), os.scandir(temp) as entries:
        for entry in entries:
            if deep and entry.name.startswith("dsh-agent-"):  # an ACP agent has its `TMPDIR` there
                found += _used_roots(f"{entry.path}/tmp", deep=False)
            elif _ROOT.fullmatch(entry.name) and entry.is_dir(follow_symlinks=False):
                with suppress(OSError):  # it is gone, or is another user's
                    found += [(entry.stat().st_mtime, entry.path)] * any(Path(entry.path).iterdir())
    return found
