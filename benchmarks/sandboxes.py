"""What each sandbox adds to a child's command. Prints a table of `docs/performance.md`."""

import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from dsh_subagent_templates.sandbox import Policy, keeper_command, secrets
from dsh_subagent_templates.sandbox.keeper import landlock

RUNS = 30
FILES = 1000


def milliseconds(command: list[str], folder: str) -> float:
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        names = [str(number) for number in range(FILES)]
        for name in names:
            Path(folder, name).touch()
        confine = keeper_command("confine")
        policy = Policy("workspace-write", Path(folder), hidden=secrets.secrets()).arguments()
        runners = {
            "None": [],
            "bubblewrap": [*confine, "bubblewrap", str(shutil.which("bwrap")), *policy],
            "Landlock": [*confine, "landlock", str(landlock.abi()), *policy],
        }
        print(f"| Sandbox | `true`, ms | `chmod` of {FILES:,} files, ms |\n|---|---|---|")
        for name, runner in runners.items():
            start, chmod = (milliseconds([*runner, *it], folder) for it in (["true"], ["chmod", "600", *names]))
            print(f"| {name} | {start:.0f} | {chmod:.0f} |")


if __name__ == "__main__":
    main()
