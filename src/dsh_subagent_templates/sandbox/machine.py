"""Which sandbox works on this machine, and what it can hold. Each is tried, as one may be there and not work."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..core.errors import CallError
from .installation import PYTHON
from .keeper import landlock
from .policy import Policy
from .processes import keeper_command

_TRIAL_SECONDS = 30
_CHMOD_REFUSED = 3
_TRY_CHMOD = f"import os\ntry: os.chmod(os.environ['TMPDIR'], 0o700)\nexcept OSError: os._exit({_CHMOD_REFUSED})"
_working: dict[str | None, "Machine"] = {}
"""By the path of `bwrap`. A machine with no sandbox is tried again, so that the remedy needs no restart."""


@dataclass(frozen=True)
class Machine:
    kind: Literal["bubblewrap", "landlock", "seatbelt"] | None
    runner: tuple[str, ...] = ()
    """Goes before a policy's arguments. Empty with Seatbelt, which DSH applies itself."""
    bubblewrap_fault: str = ""
    """What `bwrap` said, if it is installed and does not work."""
    sets_attributes: bool = True
    """Whether a command can change the mode and the times of its own files."""

    @property
    def holds(self) -> bool:
        return self.kind is not None

    @property
    def name(self) -> str:
        return "bubblewrap" if self.kind == "bubblewrap" else (self.kind or "none").capitalize()

    @property
    def mounts(self) -> bool:
        """Whether a folder can be private, or read-only inside a writable one."""
        return self.kind == "bubblewrap"

    @property
    def bubblewrap(self) -> str | None:
        """The path of the `bwrap` that works here."""
        return self.runner[-1] if self.mounts else None

    @property
    def remedy(self) -> str:
        """A sentence, without its full stop, that says how to get bubblewrap or any sandbox."""
        if sys.platform != "linux":
            return "Use Linux with bubblewrap"
        remedy = "Install bubblewrap"
        if self.bubblewrap_fault:
            remedy = f"Allow user namespaces, which bubblewrap needs (it said: {self.bubblewrap_fault})"
        return remedy if self.holds else f"{remedy}, or use Linux 5.13 or later with Landlock switched on"

    def confine(self, policy: Policy, command: Sequence[str]) -> list[str]:
        """The command line that runs `command` under `policy`. Raises `CallError` if that cannot be held here."""
        if not self.runner:
            raise CallError(f"This machine has no sandbox for `{policy.mode}`. {self.remedy}.")
        try:
            apart = [] if self.mounts else policy.needing_mounts()
        except OSError as error:
            raise CallError(f"{error}.") from None
        if apart:
            raise CallError(f"Landlock cannot protect {apart[0]}, which lies in a writable folder. {self.remedy}.")
        return [*self.runner, *policy.arguments(), *command]


def this_machine() -> Machine:
    """Bubblewrap if it works, or else Landlock. The first call blocks for about a tenth of a second."""
    if sys.platform != "linux":
        return Machine("seatbelt" if sys.platform == "darwin" else None)
    # A relative entry would find a program in the workspace.
    bwrap = shutil.which("bwrap", path=os.pathsep.join(it for it in os.get_exec_path() if Path(it).is_absolute()))
    machine = _working.get(bwrap) or _try_all(bwrap)
    if machine.holds:
        _working[bwrap] = machine
    return machine


def has_namespaces() -> bool:
    """Whether another agent's own sandbox can work here, with a bubblewrap that it brings along. Blocks."""
    machine = this_machine()
    if sys.platform != "linux" or machine.mounts or machine.bubblewrap_fault:
        return not machine.bubblewrap_fault
    return (
        subprocess.run(keeper_command("layers"), cwd="/", stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
    )


def _try_all(bwrap: str | None) -> Machine:
    fault = ""
    if bwrap:
        runner = (*keeper_command("confine"), "bubblewrap", bwrap)
        status, fault = _try(runner)
        if status == 0:
            return Machine("bubblewrap", runner)
    if abi := landlock.abi():
        runner = (*keeper_command("confine"), "landlock", str(abi))
        if (status := _try(runner)[0]) in (0, _CHMOD_REFUSED):
            return Machine("landlock", runner, fault, sets_attributes=status == 0)
    return Machine(None, bubblewrap_fault=fault)


def _try(runner: Sequence[str]) -> tuple[int | None, str]:
    """The status of a small program in that sandbox, and the last line of its errors."""
    policy = Policy("workspace-write", Path(sys.prefix))
    command = [*runner, *policy.arguments(), PYTHON, "-I", "-S", "-B", "-c", _TRY_CHMOD]
    try:
        done = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=_TRIAL_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return None, str(getattr(error, "strerror", "it did not finish"))
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return done.returncode, lines[-1][:200] if lines else f"status {done.returncode}"
