"""A scripted model for backlogs. Each task has shell commands for what it may be told, which are safe to repeat."""

import json
from collections import defaultdict
from dataclasses import dataclass, field

from dsh_subagent_templates.core import wording
from dsh_subagent_templates.testing import Reply
from tests.checkouts.hosting import bash
from tests.stage import template

COST = 0.001
"""Of each request."""
PRICES = {"deepseek-official/deepseek-flash": {"input": 100, "output": 0}}
_TOLD = {"conflict": "it conflicts with tasks", "combination": "combined with them", "repair": "Your task is not done:"}


def keep_both(file):
    return f"sed -i -E '/^(<<<<<<<|=======|>>>>>>>)/d' {file}"


@dataclass
class Job:
    """`mend` is for a conflict and for a check that fails."""

    id: str
    command: str = "true"
    mend: str = "true"
    status: str = "landed"
    """The one that it must end with."""
    answer: str | None = None
    keys: dict = field(default_factory=dict)

    @property
    def prompt(self):
        return f"Do {self.id}"

    @property
    def task(self):
        return {"id": self.id, "prompt": self.prompt, **self.keys}


def adds(name, **keys):
    return Job(name, f"echo {name} > {name}.txt", keys=keys)


def statuses(result):
    return {task.id: task.status for task in result.tasks}


class Crew:
    def __init__(self, model, jobs=()):
        self.jobs, self.before_reply = {job.id: job for job in jobs}, lambda job, request: None
        self.asked = defaultdict(list)
        """The requests of each task."""
        model.script = self.script

    def add(self, *jobs):
        self.jobs |= {job.id: job for job in jobs}
        return [job.task for job in jobs]

    def told(self, id_):
        """What its last conversation was told after the prompt, by kind."""
        return _told(self.asked[id_][-1])

    def script(self, request):
        job = self.jobs[request.prompt.split()[1]]
        self.asked[job.id].append(request)
        if reply := self.before_reply(job, request):
            return reply
        told = _told(request)
        if request.results and wording.GO_ON not in request.new_text:
            return Reply(job.answer or ("I mended it." if told else f"I did {job.id}."))
        return bash(job.mend if told else job.command)


def _told(request):
    texts = [message.text for message in request.messages if message.role == "user"]
    return [kind for text in texts for kind, words in _TOLD.items() if words in text]


def configuration(verify, width=4, templates=()):
    coder = template("coder", isolation="worktree", **({"verify": verify} if verify else {}))
    return {"templates": [coder, *templates], "maxActiveSubagents": width, "prices": PRICES}


def configure(command, config):
    command.write_patch(json.dumps([{"id": "subagent-templates", "config": config}]))
