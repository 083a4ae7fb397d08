"""What a private checkout costs, against a plain `git worktree add`, and what very large work costs.

`python -m benchmarks.checkouts large` measures the large work alone.
"""

import asyncio
import itertools
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from dsh_subagent_templates.checkouts import Checkouts
from dsh_subagent_templates.testing import Call, Request, ScriptedModel
from tests.stage import template
from tests.support import Dsh

from .sampling import Figures, Rows, compare

FILES = 10_000
SAMPLES = 7
CHANGED_FILES = 100_000
LARGE_BYTES = 10**9
MEMORY_MIB = 200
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


def on_dsh(root: Path, top: Path) -> Rows:
    """Whole starts in the real host, and how long another session's turns take meanwhile."""
    arrived = {"child": threading.Event(), "bystander": threading.Event()}

    def script(request: Request) -> Call | str:
        if request.new_text in arrived:
            arrived[request.new_text].set()
        elif request.new_text in ("plain", "coder"):
            name = f"child {next(_numbers)}"
            return Call("subagent", name=name, template=request.new_text, prompt="child", run_in_background=False)
        return "ok"

    def turn() -> float:
        arrived["bystander"].clear()
        start = time.perf_counter()
        host.prompt(bystander, "bystander")
        assert arrived["bystander"].wait(60)
        return (time.perf_counter() - start) * 1000

    def sample(id_: str) -> Figures:
        arrived["child"].clear()
        os.sync()
        start, turns = time.perf_counter(), list[float]()
        host.prompt(host.create_session(cwd=top), id_)
        while not (turns and arrived["child"].wait(0.05)):
            turns.append(turn())
        took = (time.perf_counter() - start) * 1000
        time.sleep(2)  # for its report
        return {
            "From a prompt to the child's first request, ms": took,
            "Another session's slowest turn, ms": max(turns),
        }

    config = {"templates": [template("plain"), template("coder", isolation="worktree")]}
    with ScriptedModel(script) as model, closing(Dsh(root, model, config=config)) as host:
        bystander = host.start().create_session()
        yield from compare(("plain", "coder"), sample, SAMPLES, warm_up=1)


async def large_work(scratch: Path) -> None:
    """Python's peak memory counts from the start of the process, so this needs one of its own."""
    (top := scratch / "large").mkdir()
    for command in (["init"], ["commit", "--allow-empty", "-m", "Empty"]):
        subprocess.run([*_GIT, *command], cwd=top, check=True, capture_output=True)  # noqa: ASYNC221
    checkout = Checkouts(scratch / "checkouts").of("child")
    write_large_work(await checkout.create(top))
    print(f"{CHANGED_FILES:,} new files and one of {LARGE_BYTES / 1e9:.0f} GB\n")
    print("| | Seconds | Python's peak memory so far, MiB |\n|---|---|---|")

    async def measure(name: str, count: Callable[[Any], int], work: Awaitable[Any], expected: int) -> None:
        start = time.perf_counter()
        assert count(await work) == expected
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        print(f"| {name} | {time.perf_counter() - start:.0f} | {peak} |", flush=True)
        assert peak < MEMORY_MIB

    files = CHANGED_FILES + 1
    await measure("Listing the changes", lambda it: len(it.changes), checkout.waiting(), files)
    await measure("Merging", lambda it: len(it.files), checkout.merge(key="call"), files)
    await measure("Undoing the merge", lambda it: len(it.files), checkout.undo(), files)
    await measure("Keeping the work on a branch", len, checkout.keep("large"), 1)


def write_large_work(root: Path) -> None:
    for number in range(CHANGED_FILES):
        (folder := root / f"package-{number // 500}").mkdir(exist_ok=True)
        (folder / f"module-{number}.txt").write_text(f"{number}\n")
    with (root / "large.bin").open("wb") as file:
        for _ in range(LARGE_BYTES // 10**6):
            file.write(os.urandom(10**6))


def main() -> None:
    # Not /tmp: a sandbox hides that, so the history of a repository there is copied.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        if sys.argv[1:] == ["large"]:
            asyncio.run(large_work(Path(scratch)))
            return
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
        print("\n| | Shared folder | Isolated | Ratio |\n|---|---|---|---|")
        for row in on_dsh(Path(scratch), top):
            print(row)
    print(flush=True)
    subprocess.run([sys.executable, "-m", "benchmarks.checkouts", "large"], check=True)


if __name__ == "__main__":
    main()
