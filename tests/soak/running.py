"""One home of a soak: strike under load, let all come to rest, and gather the evidence."""

import math
import os
import random
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dsh_subagent_templates.core.life.states import BUSY, HALTED, SessionState
from dsh_subagent_templates.core.messages.message import State
from dsh_subagent_templates.testing import ScriptedModel
from tests.backlog.killed_backlog import KilledBacklog, stand_in
from tests.checkouts.repos import Repo
from tests.crash.faults import OPTIONS
from tests.soak.coders import PROJECT
from tests.soak.evidence import gather, look
from tests.soak.load import CONFIG, Load
from tests.soak.moments import Kill, now
from tests.soak.program import Program
from tests.soak.reviewer import BY_REVIEW, Reviewer
from tests.support import Dsh

WEIGHTS = {"kill-host": 15, "term-host": 5, "kill-python": 75, "kill-program": 5}
"""All but a kill of Python cost a start of DSH, which is most of what a soak costs."""
_BACKLOGS_SHARE = 0.075
_AIMS = {None: 12, "check": 1, "escalation": 1, "merge": 1, "undo": 1, "wait": 2, "rewrite": 2}
_AIM_SECONDS, _AIM_ANSWERS = 20, 5
_ENDLESS = 10**6
_READ_AHEAD = 20
"""More items than a batch starts or queues beyond the last that it has asked for."""
_QUICK_START = {"NODE_COMPILE_CACHE": str(Path(sys.prefix, "node-cache"))}


def soak(root, kills, seed, sabotage=None, only=None):
    """Returns the evidence. A chat, a batch and a backlog share the home and the provider."""
    load, env = Load(seed), _QUICK_START | (OPTIONS["env"] | {"SABOTAGE": sabotage} if sabotage else {})
    with ScriptedModel() as model, ThreadPoolExecutor() as threads:
        host, program = Dsh(root, model, config=CONFIG, env=env), Program(root, model)
        Repo.init(host.workspace, PROJECT)
        backlog = load.backlog = KilledBacklog(root, model, stand_in, 1, seed, "backlog")
        program.command.env |= _QUICK_START
        backlog.command.env |= _QUICK_START
        model.script, reviewer = load.script, Reviewer(host, load)
        striker = _Striker(host, program, load, reviewer, random.Random(seed), only)
        try:
            host.start()
            program.start(_ENDLESS)
            users = [threads.submit(load.use, host), threads.submit(reviewer.keep_reviewing)]
            night = threads.submit(backlog.play, planned := 0 if only else round(kills * _BACKLOGS_SHARE))
            striker.strike_until(kills - planned)
            night.result()
            striker.strike_until(kills - len(backlog.kills))  # a backlog can end before its last kill
            load.calm.set()
            for user in users:
                user.result()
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
    # The DSH of a killed program can outlive it for a moment.
    struck = striker.kills + [Kill("kill-backlog", at * 1000, at * 1000 + 1000) for at in backlog.kills]
    return gather(host, tops, load, reviewer, struck, busy=busy, yielded=program.yielded, night=night.result())


class _Striker:
    def __init__(self, host, program, load, reviewer, chance, only):
        self.kills, self._healthy_at = [], 0
        self._host, self._program, self._load, self._reviewer = host, program, load, reviewer
        self._chance, self._weights = chance, {only: 1} if only else WEIGHTS

    def strike_until(self, count):
        load, chance = self._load, self._chance
        while len(self.kills) < count:
            [kind], [aim] = (chance.choices([*it], [*it.values()]) for it in (self._weights, _AIMS))
            self._let_python_recover()
            enough, load.cues.is_open = load.answers + (1 if aim else chance.randint(1, 4)), True
            load.cues.rounds += 1
            self._host.wait_until(lambda enough=enough: load.answers >= enough, 180)
            self._strike(kind, None if kind == "kill-program" else aim)
            self._host.model.requests.clear()

    def _let_python_recover(self):
        """After five deaths in a row, each within half a second of its start, calls fail on purpose."""
        if sum(kill.kind == "kill-python" for kill in self.kills[self._healthy_at :]) == 3:
            self._host.api("subagentTemplates/call", {"request": {"action": "tools", "preset": None}})
            time.sleep(0.6)
            self._healthy_at = len(self.kills)

    def _strike(self, kind, aim):
        host, chance = self._host, self._chance
        python = host.wait_until(lambda: host.sidecar_pid)  # finding it takes longer than a rewrite
        self._wait_for(aim)
        began, self._load.cues.is_open = now(), False
        if kind == "kill-python":
            os.kill(python, signal.SIGKILL)
        elif kind == "kill-program":
            self._program.kill(with_its_dsh=chance.random() < 0.5)
        else:
            host.kill() if kind == "kill-host" else host.stop()
        ended = now()
        time.sleep(0.05)
        half_written = kind == "kill-python" and self._is_rewriting()
        self.kills.append(Kill(kind, began, ended, half_written))
        if chance.random() < (0.8 if half_written else 0.2):
            self._reviewer.save()
        self._reviewer.vouch()
        if kind == "kill-program":
            self._program.start(_ENDLESS)
        elif kind != "kill-python":
            host.start()

    def _wait_for(self, aim):
        """For a few answers or reviews at most. A busy machine takes longer over those, but does no more."""
        load, chance, deadline = self._load, self._chance, time.monotonic() + _AIM_SECONDS
        load.cues.wanted, load.cues.is_open = aim, aim not in BY_REVIEW
        enough = math.inf if aim in BY_REVIEW else load.answers + _AIM_ANSWERS
        while load.cues.wanted and load.answers < enough and time.monotonic() < deadline:
            if aim == "rewrite" and self._is_rewriting():
                break
            time.sleep(0.002)
        load.cues.wanted = None
        if aim == "rewrite" and chance.random() < 0.3:
            self._reviewer.save()
        time.sleep(chance.uniform(0, 0.006 if aim == "rewrite" else 0.2))

    def _is_rewriting(self):
        """A merge or an undo keeps the files that it swaps in a folder among the user's."""
        return any(it.name.startswith(".subagent-merge-") for it in self._host.workspace.iterdir())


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
        busy, stopped = look(host, unsettled)
        for child in (child for child in stopped if child.id not in continued):
            continued.add(child.id)
            host.prompt(child.parent, f"continue {child.name}")
        quiet_since = None if busy or stopped else quiet_since or time.monotonic()
        # A person's message that a restart left in an inbox is not on the plugin's records until it is read.
        if quiet_since and time.monotonic() - quiet_since > 3:
            return []
        time.sleep(0.5)
    return busy + [child.name for child in stopped]
