"""What this machine can hold a command to."""

import shutil
import subprocess
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    holds: bool
    remedy: str = "Install bubblewrap"


def this_machine() -> Machine:
    """Try the sandbox that DSH would use."""
    if sys.platform != "linux":
        return Machine(holds=True)
    trial = ["bwrap", "--ro-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--", "/bin/sh", "-c", ":"]
    return Machine(bool(shutil.which("bwrap")) and subprocess.run(trial, capture_output=True).returncode == 0)
