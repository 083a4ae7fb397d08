"""One soak: strike under load, let all come to rest, and audit."""

import asyncio
import random
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass

from dsh_subagent_templates.core.life.states import BUSY, HALTED, SessionState
from dsh_subagent_templates.core.messages.message import State
from dsh_subagent_templates.service.views import open_views
from dsh_subagent_templates.testing import ScriptedModel
from tests.audit import audit_tree, grow, limits, mailbox, read_logs
from tests.checkouts.repos import Repo
from tests.crash.faults import FAULTS, OPTIONS, strike
from tests.soak.load import CONFIG, STEP_BUDGETS, Load
from tests.soak.program import Program
from tests.support import Dsh

WEIGHTS = {"kill-host": 3, "term-host": 1, "kill-python": 4, "kill-program": 2}
_ENDLESS = 10**6
_READ_AHEAD = 20
"""More items than a batch starts or queues beyond the last that it has asked for."""


@dataclass
class Evidence:
    logs: dict
    tops: list
    reported: dict
    """The tokens that the plugin shows for each child."""
    merged: dict
    kept: dict
    """Files in checkouts and on the branches of deleted children."""
    busy: list
    yielded: list
    """By the program, in each of its lives."""

    def audit(self):
        tops, program = grow(self.logs, self.tops), mailbox.grow(self.logs)
        found = audit_tree(tops, STEP_BUDGETS)
        mailbox.check(found, program, self.yielded)
        limits.check_totals(found, [*tops, program], self.reported)
        limits.check_files(found, tops, self.merged, self.kept)
        found.add("left_working", *self.busy)
        placed = {*self.tops, *(child.id for top in (*tops, program) for child in top.below())}
        ran = {id_ for id_, events in self.logs.items() if any(event["type"] == "turn/end" for event in events)}
        found.add("unexplained", *((id_, "has turns and no parent") for id_ in ran - placed))
        return found


def soak(root, kills, seed, sabotage=None, only=None):
    """Returns the faults struck, and the evidence."""
    load, chance, struck = Load(seed), random.Random(seed), Counter()
    env = OPTIONS["env"] | ({"SABOTAGE": sabotage} if sabotage else {})
    with ScriptedModel(load.script) as model:
        host = Dsh(root, model, config=CONFIG, env=env)
        Repo.init(host.workspace, {"README": "A project.\n"})
        user, program = threading.Thread(target=load.use, args=(host,)), Program(root, model)
        try:
            host.start()
            program.start(_ENDLESS)
            user.start()
            while struck.total() < kills:
                enough = load.answers + chance.randint(1, 6)
                host.wait_until(lambda enough=enough: load.answers >= enough, 180)
                time.sleep(chance.uniform(0, 0.2))
                [fault] = [only] if only else chance.choices([*WEIGHTS], [*WEIGHTS.values()])
                if fault in FAULTS:
                    strike(host, fault)
                else:
                    program.kill(with_its_dsh=chance.random() < 0.5)
                    program.start(_ENDLESS)
                struck[fault] += 1
                model.requests.clear()
                print(f"{struck.total()} kills, {load.answers} answers", file=sys.stderr)
            load.calm.set()
            user.join()
            program.kill(with_its_dsh=False)
            program.finish(load.last_item + _READ_AHEAD)
            # A kill can come before the first write of a session that has done nothing yet.
            tops = [top for top in load.tops if top in set(host.session_ids())]
            busy = _drain(host, tops)
            host.stop()
        finally:
            load.calm.set()
            host.close()
            program.close()
    return struck, gather(host, tops, busy, program.yielded)


def gather(host, tops, busy, yielded):
    """From a host that has stopped."""
    reported = _look(host, lambda views: {c.id: views.used(c.id).total.tokens.total for c in views.everyone()})
    return Evidence(read_logs(host.home), tops, reported, *_files(host), busy, yielded)


def _look(host, read):
    async def look():
        async with open_views(host.home) as views:
            return read(views)

    return asyncio.run(look())


def _drain(host, tops):
    """Open every parent, and continue every child that was stopped. Returns those that never came to rest.

    Only this asks the plugin, and only what to do next: the audit goes by what then happened.
    """

    def unsettled(views):
        children = views.everyone()
        orphans = {child.id for child in children if child.state in HALTED and is_orphan(views, child)}
        mail = [m.name for m in views.unseen() if m.state is not State.DROPPED and m.recipient not in orphans]
        stopped = [child for child in children if child.state in HALTED and child.id not in orphans]
        return [child.name for child in children if child.state in {*BUSY, SessionState.DELETING}] + mail, stopped

    def is_orphan(views, child):
        return (parent := views.child(child.parent)) is not None and parent.deleted

    for top in tops:
        host.open(top)
    continued, deadline, quiet_since = set(), time.monotonic() + 120 + len(tops) * 5, None
    while time.monotonic() < deadline:
        busy, stopped = _look(host, unsettled)
        for child in (child for child in stopped if child.id not in continued):
            continued.add(child.id)
            host.prompt(child.parent, f"continue {child.name}")
        quiet_since = None if busy or stopped else quiet_since or time.monotonic()
        # A person's message that a restart left in an inbox is not on the plugin's records until it is read.
        if quiet_since and time.monotonic() - quiet_since > 3:
            return []
        time.sleep(0.5)
    return busy + [child.name for child in stopped]


def _files(host):
    repo = Repo(host.workspace)
    kept = {file.name: file.read_text() for file in (host.home / "subagent-checkouts").rglob("[0-9]*.txt")}
    for branch in repo.git("for-each-ref", "--format=%(refname)", "refs/heads/subagents").split():
        changed = repo.git("ls-tree", "--name-only", branch).split()
        kept |= {name: repo.git("show", f"{branch}:{name}") for name in changed if name not in kept}
    return {file.name: file.read_text() for file in repo.top.glob("*.txt")}, kept
