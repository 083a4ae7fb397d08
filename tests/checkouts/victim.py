"""Usage: victim.py FOLDER OPERATION REPOSITORY POINT COUNT. Is killed when it reaches POINT for the COUNTth time."""

import asyncio
import os
import signal
import sys
import time
from pathlib import Path

from dsh_subagent_templates.checkouts import Checkouts, commit_points

folder, operation, repository, fatal, count = sys.argv[1:]
seen = []


def reached(point):
    seen.append(point)
    if seen.count(fatal) == int(count):
        os.kill(os.getpid(), signal.SIGKILL)


async def ship():
    await checkouts.of("child").land(await checkouts.of("child").propose("shipped", "Work"), key="call")


async def remove():
    await checkouts.of("child").keep("worker")
    await checkouts.of("child").discard()


commit_points.reached = reached
checkouts = Checkouts(Path(folder))
operations = {
    "create": lambda: checkouts.of("child").create(Path(repository)),
    "merge": lambda: checkouts.of("child").merge(key="call"),
    "commit": lambda: checkouts.of("child").merge(key="call", commit="Work"),
    "ship": ship,
    "remove": remove,
    "undo": checkouts.of("child").undo,
    "prune": lambda: checkouts.prune(time.time()),
    "recover": checkouts.recover,
}
asyncio.run(operations[operation]())
