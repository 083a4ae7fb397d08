"""What a private checkout costs, against a plain `git worktree add`."""

import asyncio
import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from dsh_subagent_templates.checkouts import Checkouts

from .sampling import Figures, compare

FILES = 10_000
SAMPLES = 7
Subject = Callable[[Path, Path], Awaitable[object]]
_GIT = ("git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost")
_numbers = itertools.count()


def make_repository(top: Path) -> None:
    """With staged, unstaged and untracked work, which only our checkout brings along."""
    for number in range(FILES):
        file = top / f"package-{number % 100}" / f"module-{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"{os.urandom(16).hex()}\n" for _ in range(60)))
    for command in (["init"], ["add", "."], ["-c", "gc.auto=0", "commit", "-m", "All"], ["gc"]):
        subprocess.run([*_GIT, *command], cwd=top, check=True, capture_output=True)
    for name in ("package-0/module-0.txt", "package-1/module-1.txt", "untracked.txt"):
        (top / name).write_text("changed\n")
    subprocess.run(["git", "add", "package-0"], cwd=top, check=True)


async def worktree(top: Path, folder: Path) -> None:
    git = await asyncio.create_subprocess_exec("git", "worktree", "add", "--quiet", "--detach", folder, cwd=top)
    assert await git.wait() == 0


async def checkout(top: Path, folder: Path) -> None:
    await Checkouts(folder).of("child").create(top)


async def timed(work: Awaitable[object]) -> Figures:
    task, start, stall = asyncio.ensure_future(work), time.perf_counter(), 0.0
    while not task.done():
        tick = time.perf_counter()
        await asyncio.wait([task], timeout=0.005)
        stall = max(stall, time.perf_counter() - tick - 0.005)
    task.result()
    return {"Start, ms": (time.perf_counter() - start) * 1000, "Longest stall of the event loop, ms": stall * 1000}


def megabytes_of_objects(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.glob("**/.git/objects/**/*") if file.is_file()) / 1e6


def main() -> None:
    # Not /tmp: a sandbox hides that, so the history of a repository there is copied.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        top = Path(scratch, "repository")
        make_repository(top)

        def sample(subject: Subject) -> Figures:
            folder = Path(scratch, f"sample-{next(_numbers)}")
            os.sync()
            figures = asyncio.run(timed(subject(top, folder)))
            return figures | {"History copied, MB": megabytes_of_objects(folder)}

        print(f"{FILES:,} files, {megabytes_of_objects(top):.0f} MB of history\n")
        print("| | `git worktree add` | Checkout | Ratio |\n|---|---|---|---|")
        for row in compare((worktree, checkout), sample, SAMPLES, warm_up=1):
            print(row)


if __name__ == "__main__":
    main()
