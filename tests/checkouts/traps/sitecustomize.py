"""On the plugin's PYTHONPATH, this kills it, or DSH with it, at a commit point of a checkout."""

import os
import signal
from pathlib import Path

from dsh_subagent_templates.checkouts import commit_points

TRAP = Path(os.environ.get("DSH_HOME", "/nowhere"), "checkout-trap")


def spring(point):
    wanted, victim = TRAP.read_text().split() if TRAP.exists() else (None, None)
    if wanted == point:
        TRAP.unlink()
        if victim == "host":
            os.kill(os.getppid(), signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)


commit_points.reached = spring
