"""`work` against a plain shell script, and its memory and disk with ten times as many tasks.

Both sides apply the same patches to toolz in checkouts of their own, four at a time, each from the newest commit that
has passed. They run the check on each patch, and again on each commit whose files differ from those. Each run starts
from clean files, since what an earlier run has left could make it pass. The script is spared all that `work` does
about failures.
"""

import argparse
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import psutil

from dsh_subagent_templates import BlockingSubagents, Subagents

WIDTH, FILES, LINES, MIB = 4, 20, 1500, 1024 * 1024
Figures = dict[str, float]
CHECKS = {"unit": "-m pytest -q toolz", "ci": "-m coverage run -m pytest -q --doctest-modules toolz"}
"""The arguments of toolz's Python: for its unit tests alone, and for its tests as its own CI runs them."""
PLAIN = """
set -eu
tree=$SCRATCH/trees/$1
locked() { flock "$SCRATCH/lock" "$@"; }
check() { echo >> "$SCRATCH/checks"; eval "$CHECK" > /dev/null; }
locked git worktree add -q --detach "$tree" passed
cd "$tree"
if [ "$1" != start ]; then git apply --index "$SCRATCH/patches/$1"; git commit -qm "$1"; fi
check
own=$(git rev-parse HEAD)
locked sh -c 'git rebase -q plain && git update-ref refs/heads/plain HEAD'
if [ "$own" != "$(git rev-parse HEAD)" ]; then git clean -qfdx; check; fi
locked sh -c 'git merge-base --is-ancestor HEAD passed || git update-ref refs/heads/passed HEAD'
cd - > /dev/null
locked git worktree remove --force "$tree"
"""


def prepare(root: Path, tasks: int, check: str) -> list[str]:
    """Makes the project and a patch for each task, and returns the check. No patch makes the project larger."""
    from tests.backlog import killed_backlog
    from tests.checkouts.real_projects import sh
    from tests.checkouts.repos import Repo

    project = (killed_backlog.stand_in if check == "none" else killed_backlog.toolz)(root / "project")
    if check == "ci":
        sh(".venv/bin/pip install coverage==7.6.10", project.top)
    files = {f"data/{number}.txt": "".join(f"{line}\n" for line in range(LINES)) for number in range(FILES)}
    repo = Repo.init(project.top, {".gitignore": killed_backlog.IGNORED, **files})
    repo.git("config", "user.name", "Benchmark")
    repo.git("config", "user.email", "benchmark@example.invalid")
    (root / "patches").mkdir()
    for number in range(tasks):
        name, line = f"data/{number % FILES}.txt", 1 + 4 * (number // FILES)
        hunk = f"@@ -{line},3 +{line},3 @@\n {line - 1}\n-{line}\n+changed\n {line + 1}\n"
        (root / "patches" / str(number)).write_text(f"--- a/{name}\n+++ b/{name}\n{hunk}")
    return [project.verify[0], *CHECKS[check].split()] if check in CHECKS else ["true"]


def timed(command: list[str], root: Path, env: dict[str, str]) -> tuple[Figures, str]:
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    env = {"PATH": os.environ["PATH"], "HOME": str(root), **env}
    done = subprocess.run(command, env=env, cwd=root / "project", stdout=subprocess.PIPE, text=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return {"Time (s)": time.monotonic() - began, "CPU (s)": cpu}, done.stdout


def plain(root: Path, tasks: int, verify: list[str]) -> Figures:
    (root / "plain.sh").write_text(PLAIN)
    script = shlex.join(["sh", str(root / "plain.sh")])
    line = f"git branch plain; git branch passed; {script} start && seq 0 {tasks - 1} | xargs -n 1 -P {WIDTH} {script}"
    figures, _ = timed(["sh", "-c", line], root, {"SCRATCH": str(root), "CHECK": shlex.join(verify)})
    return figures | {"Checks": len((root / "checks").read_text())}


def ours(root: Path, tasks: int, verify: list[str]) -> Figures:
    from dsh_subagent_templates.testing import Call, Request, ScriptedModel

    def script(request: Request) -> Call | str:
        model.requests.clear()
        patch = (root / "patches" / request.prompt.split()[1]).read_text()
        return "Done." if request.step else Call("bash", command=f"git apply <<'END'\n{patch}END", description="Apply")

    with ScriptedModel(script) as model:
        # Through a shell's fork, since a peak is inherited by a process that `exec` starts.
        command = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, __file__, "--work", json.dumps([tasks, verify])]
        figures, said = timed(command, root, {"DSH_HOME": str(root / "home"), **model.env})
    return figures | json.loads(said)


def work(tasks: int, verify: list[str]) -> Figures:
    """In the process that is measured."""
    coder = {"id": "coder", "name": "Coder", "description": "Codes.", "inheritRoute": True, "verify": verify}
    home, started, peaks, over = Path(os.environ["DSH_HOME"]), Counter[str](), Counter[str](), threading.Event()
    working = [home / "subagent-checkouts", home / "subagent-temp"]

    def count(event: str, details: tuple[object, ...]) -> None:
        if event == "subprocess.Popen":
            started["git" if str(details[0]).endswith("/git") else "check" if "command" in details[1] else ""] += 1

    def sample() -> None:
        while not over.wait(5):
            peaks["dsh"], peaks["disk"] = max(peaks["dsh"], dsh.memory_info().rss), max(peaks["disk"], size(*working))

    sys.addaudithook(count)
    with BlockingSubagents(Subagents([coder], config={"maxActiveSubagents": WIDTH})) as subagents:
        (dsh,) = psutil.Process().children()
        threading.Thread(target=sample, daemon=True).start()
        result = subagents.work([f"Apply {number}" for number in range(tasks)])
        over.set()
        host_seconds = sum(dsh.cpu_times()[:2])
    assert all(task.status == "landed" for task in result.tasks) and not result.notes, result
    used = resource.getrusage(resource.RUSAGE_SELF)
    return {
        "Checks": started["check"],
        "Git processes for each task": started["git"] / tasks,
        "CPU of Python for each task (ms)": (used.ru_utime + used.ru_stime) / tasks * 1000,
        "CPU of DSH for each task (ms)": host_seconds / tasks * 1000,
        "Peak memory of Python (MiB)": used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MIB,
        "Peak memory of DSH (MiB)": peaks["dsh"] / MIB,
        "Peak disk of checkouts (MiB)": peaks["disk"] / MIB,
        "Checkouts left at the end (MiB)": size(*working) / MIB,
        "Logs and records (MiB)": size(home / "sessions", home / "subagent-templates") / MIB,
    }


def size(*folders: Path) -> int:
    said = subprocess.run(["du", "-sk", *folders], capture_output=True, text=True).stdout
    return sum(1024 * int(line.split()[0]) for line in said.splitlines())


def tree_of(root: Path, branch: str) -> bytes:
    return subprocess.check_output(["git", "rev-parse", f"{branch}^{{tree}}"], cwd=root / "project")


def say_table(headings: tuple[str, str], first: Figures, second: Figures) -> None:
    print(f"| | {headings[0]} | {headings[1]} | Ratio |\n|---|---:|---:|---:|")
    for figure, value in second.items():
        cells = f"{first[figure]:,.1f} | {value:,.1f} | {value / first[figure]:.2f}" if first.get(figure) else None
        print(f"| {figure} | {cells or f' | {value:,.1f} | '} |", flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100, help="against the script (default: 100)")
    parser.add_argument("--check", choices=CHECKS, nargs="*", default=list(CHECKS), help="for that part, or none")
    parser.add_argument("--growth", type=int, nargs="*", default=[100, 1000], help="two sizes, or none")
    parser.add_argument("--work", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        print(json.dumps(work(*json.loads(options.work))))
        return
    if len(options.growth) not in (0, 2):
        parser.error("--growth takes two sizes, or none")
    for check in options.check:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            verify = prepare(root := Path(folder), options.tasks, check)
            found = plain(root, options.tasks, verify), ours(root, options.tasks, verify)
            assert tree_of(root, "plain") == tree_of(root, "work/tasks")
        say_table((f"Script, {options.tasks:,} tasks, check `{check}`", "`work`"), *found)
    grown = []
    for tasks in options.growth:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            grown.append(ours(Path(folder), tasks, prepare(Path(folder), tasks, "none")))
    if grown:
        say_table((f"{options.growth[0]:,} tasks", f"{options.growth[1]:,} tasks"), *grown)


if __name__ == "__main__":
    main()
