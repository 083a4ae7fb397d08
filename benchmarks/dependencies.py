"""What a checkout with the project's dependencies costs, as layers and as copies, against `git worktree add`."""

import asyncio
import functools
import itertools
import os
import subprocess
import tempfile
import time
from pathlib import Path

from dsh_subagent_templates.checkouts import Checkouts
from dsh_subagent_templates.sandbox import View

from .checkouts import FILES, SAMPLES, Subject, make_repository, worktree
from .sampling import Figures, compare

DEPENDENCY_FILES = 20_000
_numbers = itertools.count()


def install(top: Path) -> None:
    (top / ".gitignore").write_text("node_modules/\n")
    for number in range(DEPENDENCY_FILES):
        file = top / "node_modules" / f"package-{number % 500}" / f"file-{number}.js"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(os.urandom(4000).hex())


async def checkout(top: Path, folder: Path, *, layered: bool) -> None:
    made = Checkouts(folder).of("child")
    await made.create(top)
    await made.provide(layered=layered)
    if layered and View(str(made.view)).copied:
        raise SystemExit("Layers do not work on this machine: they need bubblewrap and Linux 5.11 or later.")


def megabytes(*folders: Path) -> float:
    listing = subprocess.run(["du", "-sck", *folders], check=True, capture_output=True, text=True).stdout
    return int(listing.split()[-2]) * 1024 / 1e6


def cpu_seconds() -> float:
    """Ours and that of all the processes that we have waited for."""
    return sum(os.times()[:4])


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        top = Path(scratch, "repository")
        make_repository(top)
        install(top)
        size = megabytes(top / "node_modules")

        def sample(subject: Subject) -> Figures:
            folder = Path(scratch, f"sample-{next(_numbers)}")
            os.sync()
            start, cpu = time.perf_counter(), cpu_seconds()
            asyncio.run(asyncio.wait_for(subject(top, folder), None))
            figures = {"Ready, ms": (time.perf_counter() - start) * 1000, "CPU, ms": (cpu_seconds() - cpu) * 1000}
            ours = [*folder.glob("*/view"), *folder.glob("*/checkout/node_modules")]
            disk = megabytes(*ours) if ours else 0
            return figures | {"Disk for dependencies, MB": disk, "That as a share of their size, %": disk / size * 100}

        print(f"{FILES:,} files, and {DEPENDENCY_FILES:,} of dependencies in {size:.0f} MB")
        print(f"Medians and quartiles of {SAMPLES} runs after one to warm up, on {os.cpu_count()} cores")
        for name, layered in {"With layers": True, "With copies": False}.items():
            print(f"\n| | `git worktree add` | {name} | Ratio |\n|---|---|---|---|")
            for row in compare((worktree, functools.partial(checkout, layered=layered)), sample, SAMPLES, warm_up=1):
                print(row, flush=True)
            print(f"\nLoad average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
