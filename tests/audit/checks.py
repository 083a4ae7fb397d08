"""Runs the check again, with nothing of the plugin's, on the files that a verdict is about."""

import subprocess
import tempfile
from dataclasses import dataclass, field
from functools import lru_cache

from tests.audit.delivery import heard_up
from tests.audit.turns import turns_of
from tests.checkouts.repos import Repo

GIVE_UP = "GIVE UP:"


def passes(verify, files):
    """In a new folder that has only these files."""
    return _passes(tuple(verify), frozenset(files.items()))


@lru_cache(maxsize=1000)
def _passes(verify, files):
    with tempfile.TemporaryDirectory() as folder:
        Repo(folder).write(dict(files))
        return subprocess.run(verify, cwd=folder, capture_output=True).returncode == 0


@dataclass
class Checks:
    verify: list
    judges: dict
    """The files that judge the work, as the user wrote them."""
    snapshots: dict = field(default_factory=dict)
    """By each answer of a child that has a check: the files in its checkout as it answered, less the ignored ones."""
    vouched: list = field(default_factory=list)
    """Other files that must pass, each with what they are, such as the user's own after a merge."""

    def state(self, files):
        if not passes(self.verify, files):
            return "failed"
        return "passed" if passes(self.verify, files | self.judges) else "edited"

    def rejected(self):
        return {it for it, files in self.snapshots.items() if it.startswith(GIVE_UP) or self.state(files) == "failed"}

    def audit(self, found, tops):
        for child in (child for top in tops for child in top.below()):
            reports = list(heard_up(child))
            for turn in (it for it in turns_of(child) if it.answers and it.answers[-1] in self.snapshots):
                answer = turn.answers[-1]
                true = "failed" if answer.startswith(GIVE_UP) else self.state(self.snapshots[answer])
                for said in (_verdict(report.whole) for report in reports if report.is_about(turn)):
                    found.seen[f"reports of {said} work"] += 1
                    # Work is stale if a later turn has changed it by the time of the report.
                    if said != true and (said != "stale" or true == "failed"):
                        found.add("wrong_verdict", (child.name, answer, f"is {true}, and was reported as {said}"))
        found.add("wrong_verdict", *((what, "fail") for what, files in self.vouched if self.state(files) != "passed"))


def _verdict(report):
    signs = {
        "passed": "[Its check passed.]",
        "edited": "[The work passes only with its own edits",
        "failed": '" failed.\n',
        "stale": "[Its check has not seen",
    }
    return next((state for state, sign in signs.items() if sign in report), "unchecked")
