"""How long the commands that read the records take in a home with 100,000 past children."""

import asyncio
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

from dsh_subagent_templates.core.children.child import Child, Rights, Spec
from dsh_subagent_templates.core.children.usage import Charge, Spend, Tokens
from dsh_subagent_templates.core.config.models import Template
from dsh_subagent_templates.core.life.accounts import Account
from dsh_subagent_templates.core.life.reports import Report
from dsh_subagent_templates.core.life.states import SessionState
from dsh_subagent_templates.core.life.task import Task
from dsh_subagent_templates.core.log.fold import Fold
from dsh_subagent_templates.core.messages.message import Kind, Message, State
from dsh_subagent_templates.store import Store
from dsh_subagent_templates.store.cursors import Cursor
from dsh_subagent_templates.store.runs import RunRecord
from dsh_subagent_templates.store.transaction import atomically

RUNS, CHILDREN_EACH, REQUESTS_EACH = 10_000, 10, 3
COMMANDS = ("runs", "runs --json", "runs --since 1d", "status", "status --json --short", "log")
USED, COST = Tokens(input=4000, output=300), 0.001


def add_run(store: Store, number: int, specs: list[Spec], at: float) -> None:
    """One run in a hundred was killed at work, and one child in ten failed."""
    top, killed = f"session-{uuid.uuid4()}", number % 100 == 0
    store.runs.add(RunRecord(top, "run", "Find out why the build is slow.", "/", at, holder="gone"))
    if not killed:
        store.runs.end(top, "completed", at + 60)
    own = sum([Spend.of(USED, COST)] * REQUESTS_EACH, Spend())
    store.accounts.put(top, Account(below=sum([own] * CHILDREN_EACH, Spend())))
    for index in range(CHILDREN_EACH):
        id_, name = f"subagent-{uuid.uuid4()}", f"part {index}"
        state = SessionState.WORKING if killed else SessionState.IDLE
        store.children.add(Child(id_, (top,), name, specs[index % len(specs)], state, at), id_)
        store.cursors.put(id_, Cursor(20, Fold(active_at=at + 30)))
        store.accounts.put(id_, Account(own=own))
        for _ in range(REQUESTS_EACH):
            store.accounts.add_charge(id_, Charge("a/x", USED, at), COST)
        store.tasks.put(id_, Task(1, id_, at, begun=1), "Time this part.")
        store.tasks.put_report(id_, Report(outcome="completed" if index else "failed", text="All is well. " * 40), at)
        store.outbox.add(Message(id_, Kind.RESULT, id_, top, name, "", at, State.PENDING if killed else State.SEEN))


async def fill(home: Path, runs: int) -> None:
    """A run every quarter of an hour, until now."""
    keys = {"name": "T", "description": "T.", "inherit_route": True, "persona": "Work with care. " * 60}
    specs = [Spec(template=Template(id=f"t{n}", **keys), root="/", cwd="/", rights=Rights()) for n in range(5)]
    with closing(await Store.open(home)) as store:
        async with atomically(store.sql):
            for number in range(runs):
                add_run(store, number, specs, time.time() - (runs - number) * 900)


def seconds(home: Path, command: str) -> tuple[float, float]:
    """From start to exit, and of CPU time."""
    began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    launch = [sys.executable, "-m", "dsh_subagent_templates", *command.split()]
    subprocess.run(launch, env={**os.environ, "DSH_HOME": str(home)}, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - began, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def row(homes: tuple[Path, Path], command: str, samples: int) -> str:
    cells = []
    for home in homes:
        wall, cpu = zip(*(seconds(home, command) for _ in range(samples)), strict=True)
        cells.append(f"{statistics.median(wall):.2f} ({statistics.median(cpu):.2f})")
    return f"| `{command}` | {' | '.join(cells)} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        homes = Path(folder, "small"), Path(folder, "large")
        for home, runs in zip(homes, (10, RUNS), strict=True):
            asyncio.run(fill(home, runs))
        print(f"\n| Command, s (CPU time) | 100 past children | {RUNS * CHILDREN_EACH:,} |\n|---|---|---|")
        for command in COMMANDS:
            print(row(homes, command, 5), flush=True)
        for command in ("status --json", "prune --older-than 30d"):  # these go through every child
            print(row(homes, command, 1), flush=True)


if __name__ == "__main__":
    main()
