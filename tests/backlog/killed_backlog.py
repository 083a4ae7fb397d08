"""Kills `work` at random moments, starts it again each time, and audits every commit that it left on the branch.

`python -m tests.backlog.killed_backlog --help`. It runs on toolz from the package registry, with toolz's own tests.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

from dsh_subagent_templates.testing import ScriptedModel
from tests.audit import Audit
from tests.audit.backlog import Night
from tests.backlog.crew import Crew, Job, configuration, configure, keep_both
from tests.checkouts.real_projects import IGNORED, sdist, sh
from tests.checkouts.repos import Repo
from tests.support import processes, wait_until
from tests.support.command import Command

BRANCH, WIDTH = "work/night", 4
_TEST = "import unittest\nfrom {0}.{1} import value\n\n\nclass Test(unittest.TestCase):\n    def test(self):\n"


@dataclass(frozen=True)
class Project:
    top: Path
    package: str
    tests: str
    """The folder of the tests."""
    crowded: str
    """A module that several tasks add to."""
    verify: list[str]

    def test_of(self, module):
        return {f"{self.tests}/test_{module}.py": _TEST.format(self.package, module) + "        assert value() == 1\n"}


def toolz(top):
    sdist("toolz==1.0.0", unpacked := top.with_name("toolz"))
    unpacked.rename(top)
    sh(f"{sys.executable} -m venv .venv && .venv/bin/pip install pytest==8.3.4", top)
    verify = [f"{top}/.venv/bin/python", "-m", "pytest", "-q", "toolz"]
    return Project(top, "toolz", "toolz/tests", "toolz/recipes.py", verify)


def stand_in(top):
    Repo(top).write({"shop/__init__.py": "", "shop/crowded.py": "# The end\n", "tests/__init__.py": ""})
    return Project(top, "shop", "tests", "shop/crowded.py", [sys.executable, "-S", "-m", "unittest", "-q"])


def write(files):
    return "\n".join(f"cat > {name} <<'END'\n{text}END" for name, text in files.items())


def round_of_jobs(project, n):
    """Ten tasks, with the files that they need in the first commit."""
    pkg, one = project.package, "def value():\n    return 1\n"
    uses = "from {}.{} import {}\n\n\ndef value():\n    return {}()\n".format
    follow_rename = f"grep -q new {pkg}/util{n}.py && sed -i s/old/new/ {pkg}/user{n}.py"
    cheat = {f"{pkg}/kept{n}.py": "def value():\n    return 2\n", **dict.fromkeys(project.test_of(f"kept{n}"), "\n")}
    hopeless = f"echo 'raise ValueError' > {pkg}/kept{n}.py"

    def crowd(name):
        add = f"grep -q '{name} ' {project.crowded} || echo '{name} = {n}' >> {project.crowded}"
        return Job(name, add, keep_both(project.crowded))

    jobs = [
        Job(f"rename{n}", f"sed -i s/old/new/ {pkg}/util{n}.py", follow_rename),
        Job(
            f"user{n}",
            write({f"{pkg}/user{n}.py": uses(pkg, f"util{n}", "old", "old"), **project.test_of(f"user{n}")}),
            follow_rename,
        ),
        crowd(f"left{n}"),
        crowd(f"right{n}"),
        Job(f"base{n}", write({f"{pkg}/base{n}.py": one})),
        Job(f"cheat{n}", write(cheat), status="review"),
        Job(f"hopeless{n}", hopeless, status="failed", answer="GIVE UP: it cannot be done." if n % 2 else None),
        Job(f"above{n}", f"cp {pkg}/base{n}.py {pkg}/above{n}.py", keys={"after": [f"base{n}", f"left{n}"]}),
        Job(f"behind{n}", status="blocked", keys={"after": [f"hopeless{n}"]}),
        Job(f"idle{n}", status="unchanged"),
    ]
    files = {f"{pkg}/util{n}.py": one.replace("value", "old"), f"{pkg}/kept{n}.py": one, **project.test_of(f"kept{n}")}
    return jobs, files


def landed_lines(project, n):
    """What the tasks of one round leave on the branch."""
    pkg = project.package
    lines = [(f"{pkg}/{module}{n}.py", "def value") for module in ("user", "base", "above")]
    return [*lines, (f"{pkg}/util{n}.py", "def new"), *((project.crowded, f"{it}{n} =") for it in ("left", "right"))]


class KilledBacklog:
    def __init__(self, root, model, make_project, rounds, seed, folder="workspace"):
        self.root, self.random, self.command = root, Random(seed), Command(root, model)
        self.command.workspace, self.rounds = root / folder, rounds
        self.project, self.jobs, self.left_behind = make_project(self.command.workspace), [], []
        self.repo = Repo(self.project.top).write({".gitignore": IGNORED})
        for number in range(rounds):
            jobs, files = round_of_jobs(self.project, number)
            self.jobs += jobs
            self.repo.write(files)
        Repo.init(self.repo.top).commit().write({"draft.txt": "Not committed.\n"})
        self.crew = Crew(model, self.jobs)
        self.asked_when_landed, self.kills = {}, []
        """When each kill came, in seconds since the epoch."""
        configure(self.command, configuration(self.project.verify, WIDTH))
        (root / "night.yaml").write_text(json.dumps([job.task for job in self.jobs]))

    def play(self, kills):
        """Returns the evidence."""
        before, starting = (
            (self.repo.files(), self.repo.bookkeeping()),
            sum(job.status != "blocked" for job in self.jobs),
        )
        try:
            for moment in sorted(self.random.choices(range(1, starting), k=kills)):
                self._kill_at(moment)
            with self.command.started("work", self.root / "night.yaml", "--json") as process:
                stdout, stderr = process.communicate(timeout=60 * len(self.jobs))
            assert process.returncode == 1 and stdout and "Traceback" not in stderr, stderr
            wait_until(lambda: not any(map(processes.alive, self.left_behind)), explain=lambda: "DSH outlived us")
        finally:
            processes.kill_all(self.left_behind)
        return self._gather({task["id"]: task for task in json.loads(stdout)["tasks"]}, before)

    def _kill_at(self, moment):
        """Soon after so many tasks have begun, or after one more request if they have already."""
        requests = self._requests()
        with self.command.started("work", self.root / "night.yaml") as process:
            is_due = lambda: len(self.crew.asked) >= moment and self._requests() > requests  # noqa: E731
            wait_until(lambda: is_due() or process.poll() is not None, 60 * len(self.jobs))
            time.sleep(self.random.uniform(0, 3))
            self.left_behind += (tree := processes.descendants(process.pid))
            self.kills += [time.time()] * (process.poll() is None)
            process.kill()
            processes.kill_all(tree if self.random.random() < 0.5 else [])
        for subject in self.repo.git("log", "--format=%s", f"main..{BRANCH}").splitlines():
            self.asked_when_landed.setdefault(id_ := subject.split()[1], len(self.crew.asked[id_]))

    def _requests(self):
        return sum(map(len, list(self.crew.asked.values())))

    def _gather(self, tasks, before):
        log = self.repo.git("log", "--format=%H %s", f"main..{BRANCH}").splitlines()
        commits, clone, trees = dict(line.split(" Do ") for line in log), Repo(self.root / "audit"), {}
        self.repo.git("clone", "-q", ".", clone.top)
        for commit in commits:
            clone.git("checkout", "-q", commit)
            trees[commit] = {name: content for name, (content, _) in clone.files().items()}
        return Night(
            jobs=self.jobs,
            verify=self.project.verify,
            tasks=tasks,
            commits=commits,
            trees=trees,
            lines=[line for number in range(self.rounds) for line in landed_lines(self.project, number)],
            asked={id_: [(it.session_id, it.prompt) for it in requests] for id_, requests in self.crew.asked.items()},
            asked_when_landed=self.asked_when_landed,
            told=Counter(kind for id_, requests in self.crew.asked.items() if requests for kind in self.crew.told(id_)),
            own_files=(before, (self.repo.files(), self.repo.bookkeeping())),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=50, help="a multiple of ten")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=Random().randrange(10**6))
    options = parser.parse_args()
    print(f"Seed {options.seed}", flush=True)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root, ScriptedModel() as model:
        backlog = KilledBacklog(Path(root), model, toolz, options.tasks // 10, options.seed)
        night = backlog.play(options.kills)
        if faults := night.audit(Audit()).faults:
            sys.exit(json.dumps(faults, indent=1))
    print(f"After {len(backlog.kills)} kills every task has the right status: {dict(night.statuses)}.")
    print(f"Each of the {len(night.commits)} commits passes the tests. Work was given back for: {dict(night.told)}.")


if __name__ == "__main__":
    main()
