"""What `work` said of a backlog and left on its branch, against what the model was asked and the project's tests."""

from collections import Counter
from dataclasses import dataclass

from tests.audit.checks import passes


@dataclass
class Night:
    jobs: list
    verify: list
    tasks: dict
    """What the last run reported, by id."""
    commits: dict
    """The task of each commit on the branch, the newest first."""
    trees: dict
    """The files of each commit."""
    lines: list
    """The name of a file and a piece of text that it must have once in the end."""
    asked: dict
    """The session and the prompt of each request, by task."""
    asked_when_landed: dict
    told: Counter
    """Why work was given back."""
    own_files: tuple
    """The user's files, index and `HEAD`, before and after."""

    @property
    def statuses(self):
        return Counter(task["status"] for task in self.tasks.values())

    def audit(self, found):
        found.add("wrong_backlog", *(mistake for job in self.jobs for mistake in self._mistakes(job)))
        reported = {task["commit"]: id_ for id_, task in self.tasks.items() if task["status"] == "landed"}
        if self.commits != reported:
            found.add("wrong_backlog", ("the branch has", self.commits, "and the report", reported))
        failing = (id_ for commit, id_ in self.commits.items() if not passes(self.verify, self.trees[commit]))
        found.add("wrong_verdict", *((id_, "has landed, and fails") for id_ in failing))
        tip = next(iter(self.trees.values()), {})
        missing = ((name, text) for name, text in self.lines if tip.get(name, b"").count(text.encode()) != 1)
        found.add("wrong_files", *((*line, "is not once on the branch") for line in missing))
        if self.own_files[0] != self.own_files[1]:
            found.add("wrong_files", "a backlog touched the user's files")
        found.seen["commits that a backlog landed"] += len(self.commits)
        found.seen.update({f"backlog tasks sent back for a {kind}": count for kind, count in self.told.items()})
        return found

    def _mistakes(self, job):
        task, requests = self.tasks[job.id], self.asked.get(job.id, [])
        if task["status"] != job.status:
            yield job.id, f"should be {job.status}", task
        if not len({session for session, _ in requests}) == len(task["attempts"]) == (job.status != "blocked"):
            yield job.id, "has the wrong number of attempts"
        if len(requests) != self.asked_when_landed.get(job.id, len(requests)):
            yield job.id, "was paid for after it had landed"
        for earlier in job.keys.get("after", ()) if requests else ():
            if f"I did {earlier}." not in requests[0][1]:
                yield job.id, f"was not told the answer of {earlier}"
