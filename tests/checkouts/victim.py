"""Usage: victim.py FOLDER OPERATION REPOSITORY POINT COUNT. Is killed when it reaches POINT for the COUNTth time."""

import asyncio
import os
import signal
import sys
from pathlib import Path

from dsh_subagent_templates.checkouts import Checkouts, commit_points

folder, operation, repository, fatal, count = sys.argv[1:]
seen = []


def reached(point):
    seen.append(point)
    if seen.count(fatal) == int(count):
        os.kill(os.getpid(), signal.SIGKILL)


commit_points.reached = reached
checkouts = Checkouts(Path(folder))
operations = {
    "create": lambda: checkouts.of("child").create(Path(repository)),
    "merge": lambda: checkouts.of("child").merge(key="call"),
    "remove": lambda: checkouts.of("child").remove("worker"),
    "recover": checkouts.recover,
}
asyncio.run(operations[operation]())
