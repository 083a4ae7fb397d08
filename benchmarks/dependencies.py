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


def megabytes(*folders: Path) -> float:
    listing = subprocess.run(["du", "-sck", *folders], check=True, capture_output=True, text=True).stdout
    return int(listing.split()[-2]) * 1024 / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        top = Path(scratch, "repository")
        make_repository(top)
        install(top)

        def sample(subject: Subject) -> Figures:
            folder = Path(scratch, f"sample-{next(_numbers)}")
            os.sync()
            start = time.perf_counter()
            asyncio.run(asyncio.wait_for(subject(top, folder), None))
            took = (time.perf_counter() - start) * 1000
            ours = [*folder.glob("*/view"), *folder.glob("*/checkout/node_modules")]
            return {"Ready, ms": took, "Disk for dependencies, MB": megabytes(*ours) if ours else 0}

        print(f"{FILES:,} files, and {DEPENDENCY_FILES:,} of dependencies in {megabytes(top / 'node_modules'):.0f} MB")
        for name, layered in {"With layers": True, "With copies": False}.items():
            print(f"\n| | `git worktree add` | {name} | Ratio |\n|---|---|---|---|")
            for row in compare((worktree, functools.partial(checkout, layered=layered)), sample, SAMPLES, warm_up=1):
                print(row, flush=True)


if __name__ == "__main__":
    main()
