"""The memory of a `map`, and of one with ten times as many items. Each runs in a new process and home."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from dsh_subagent_templates import BlockingSubagents, Subagents

TEMPLATE = {"id": "sort", "name": "Sort", "description": "Sorts.", "inheritRoute": True, "toolFilter": {"allow": []}}
TEXT = "The parcel came two days late, and the box was torn. " * 20
MIB = 1024 * 1024


def tickets(count: int) -> Iterator[tuple[str, str]]:
    return ((f"ticket-{number}", f"Sort ticket {number}: {TEXT}") for number in range(count))


def work(count: int) -> dict[str, float]:
    """In the process that is measured."""
    done, most, files, began = 0, 0, 0, time.monotonic()
    with BlockingSubagents(Subagents([TEMPLATE], run_id="tickets")) as subagents:
        (dsh,) = psutil.Process().children()
        for key, answer in subagents.map("sort", tickets(count)):
            assert answer.value.startswith(f"Sort {key.replace('-', ' ')}:"), answer
            done += 1
            if done % 10 == 0:
                most, files = max(most, dsh.memory_info().rss), max(files, dsh.num_fds())
    assert done == count
    used = resource.getrusage(resource.RUSAGE_SELF)
    return {
        "Peak memory of Python (MiB)": used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MIB,
        "Peak memory of DSH (MiB)": most / MIB,
        "Most open files in DSH": files,
        "CPU of Python for each item (ms)": (used.ru_utime + used.ru_stime) / count * 1000,
        "Time for each item (ms)": (time.monotonic() - began) / count * 1000,
    }


def measure(count: int) -> dict[str, float]:
    from dsh_subagent_templates.testing import ScriptedModel

    with ScriptedModel() as model, tempfile.TemporaryDirectory() as root:
        model.script = lambda request: model.requests.clear() or request.prompt
        (workspace := Path(root, "workspace")).mkdir()
        env = {"PATH": os.environ["PATH"], "HOME": root, "DSH_HOME": f"{root}/home", **model.env}
        # Through a shell's fork, since a peak is inherited by a process that `exec` starts.
        command = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, __file__, "--work", str(count)]
        return json.loads(subprocess.run(command, env=env, cwd=workspace, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1000, help="of the smaller batch (default: %(default)s)")
    parser.add_argument("--work", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        print(json.dumps(work(options.work)))
        return
    small, large = measure(options.items), measure(options.items * 10)
    print(f"| | {options.items:,} items | {options.items * 10:,} items | Ratio |\n|---|---:|---:|---:|")
    for figure, value in small.items():
        print(f"| {figure} | {value:,.1f} | {large[figure]:,.1f} | {large[figure] / value:.2f} |")


if __name__ == "__main__":
    main()
