"""What each sandbox adds to a child's command. Prints a table of `docs/performance.md`."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

from dsh_subagent_templates.sandbox import Policy, keeper_command, secrets
from dsh_subagent_templates.sandbox.keeper import landlock
from tests.support import machines

RUNS = 11
ENTRIES = 100
FILES = 1000


def milliseconds(command: list[str], folder: Path) -> float:
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def row(runner: list[str], entries: int) -> tuple[float, float]:
    """The times of `true` and of `chmod`, with so many entries in the home folder."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home, patch.dict(os.environ, {"HOME": home}, clear=True):
        (project := Path(home, "project")).mkdir()
        names = [str(number) for number in range(FILES)]
        for path in (*(project / name for name in names), *(Path(home, name) for name in names[1:entries])):
            path.touch()
        policy = Policy("workspace-write", project, hidden=secrets.secrets(copies=project / "copies")).arguments()
        prefix = [*runner, *policy] if runner else []
        return milliseconds([*prefix, "true"], project), milliseconds([*prefix, "chmod", "600", *names], project)


def main() -> None:
    confine = keeper_command("confine")
    bubblewrap = [*confine, "bubblewrap", str(shutil.which("bwrap"))]
    rows: dict[str, Callable[[int], tuple[float, float]]] = {
        "None": partial(row, []),
        "bubblewrap": partial(row, bubblewrap),
        "… where only it may mount": lambda it: machines.without(machines.OWN_MOUNTS, run=partial(row, bubblewrap, it)),
        "Landlock": partial(row, [*confine, "landlock", str(landlock.abi())]),
    }
    print(f"| Sandbox, ms | `true` | `chmod` of {FILES:,} files | `true`, with {FILES:,} entries at home |")
    print("|---|---|---|---|")
    for name, measure in rows.items():
        start, chmod = measure(ENTRIES)
        print(f"| {name} | {start:,.0f} | {chmod:,.0f} | {measure(FILES)[0]:,.0f} |")


if __name__ == "__main__":
    main()
