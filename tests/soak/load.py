"""Plays the model, and the user in the chat."""

import itertools
import json
import random
import re
import threading
import time
from collections import defaultdict
from contextlib import suppress
from http.client import HTTPException

from dsh_subagent_templates.testing import Call, Reply
from tests.audit.mailbox import ITEM
from tests.soak.coders import VERIFY, Coders
from tests.soak.moments import Cues
from tests.soak.provider import Provider
from tests.stage import template
from tests.support import ApiError

PARENTS_AT_ONCE = 3
CHILDREN_PER_PARENT = 12
STEP_BUDGETS = {"looper": 2}
ESCALATING = ("cheap",)
TASK = "Do "
"""Begins the prompt of a backlog's task."""
_ISOLATED = {"toolFilter": {"allow": ["read", "write", "edit"]}, "isolation": "worktree"}
CONFIG = {
    "templates": [
        template("plain", persona="Plain.", toolFilter={"allow": ["glob"]}),
        template("lead", persona="You lead.", toolFilter={"allow": ["glob", "*subagent*"]}),
        template("looper", persona="You loop.", toolFilter={"allow": ["glob"]}, budget={"steps": 2}),
        template("writer", persona="You write.", **_ISOLATED),
        template("checked", persona="You code.", verify=VERIFY, **_ISOLATED),
        template("cheap", persona="You blunder.", verify=VERIFY, escalate=["checked"], **_ISOLATED),
        template("cheat", persona="You cheat.", verify=VERIFY, **_ISOLATED),
    ],
    "maxDepth": 2,
    "maxActiveSubagents": 3,
    "noticeBatchMs": 300,
}
_TOP_CHOOSES = {"plain": 5, "lead": 4, "looper": 2, "writer": 2, "checked": 4, "cheap": 4, "cheat": 1}
_MERGEABLE = ("writer", "checked", "cheap")
"""A model that names a cheat gets its work, and with that a check that passes anything."""
_FINISHED = re.compile(r'^subagent "(.+)" finished', re.MULTILINE)
_DID_NOT_FIT = re.compile(r'^Nothing was merged(?: from|: the changes of) "(.+?)"', re.MULTILINE)
_LEAD_CHOOSES = {"plain": 4, "looper": 1}


class Load:
    """Both kinds of call, follow-ups, waits, questions, stops, deletes, merges, and a user typing in children."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), itertools.count()
        self.tops, self.started, self.speakers = [], defaultdict(dict), []
        self.answers, self.calm = 0, threading.Event()
        self.last_item, self.cues, self.backlog = 0, Cues(), None
        self.coders = Coders(self.random, self.numbers, self.cues, self.calm)
        self.provider = Provider(self.random, self.cues, self.calm)

    def unique(self, kind):
        return f"{kind} {next(self.numbers)}"

    def script(self, request):
        if request.session_id not in self.tops and (refusal := self.provider.refusal(request)):
            return refusal
        if request.prompt.startswith(TASK):
            return self.backlog.crew.script(request)
        if request.prompt.startswith(ITEM):
            return self.item(request)
        time.sleep(self.random.choice([0, 0, 0.02, 0.1, 0.4]))
        said = [message.text for message in request.new if message.role == "user"]
        if names := [text.removeprefix("continue ") for text in said if text.startswith("continue ")]:
            return Reply(*(Call("message_subagent", name=name, message=self.unique("wrap up")) for name in names))
        if request.session_id not in self.tops:
            return self.child(request, said)
        if self.calm.is_set():
            return "ok"
        templates = {"cheap": 1} if self.cues.wanted in ("check", "escalation") else _TOP_CHOOSES
        moves = self.moves(request.session_id, templates, 4).calls if "work" in said else ()
        calls = [*self.shipping(request), *moves]
        return Reply(*calls) if calls else "ok"

    def shipping(self, request):
        """Merges some of the work that has just come, and sends back what did not fit."""
        for name in dict.fromkeys(_FINISHED.findall(request.new_text)):
            if self.started[request.session_id][name] in _MERGEABLE and self.random.random() < 0.5:
                yield Call("merge_subagent", name=name)
        for name in _DID_NOT_FIT.findall(request.new_text):
            yield Call("message_subagent", name=name, message=self.unique("mend"))

    def item(self, request):
        """Slow, so that a kill finds the program's children at work, and they leave the cores to the others."""
        self.last_item = max(self.last_item, int(request.prompt.split()[1]))
        due = self.cues.rounds + self.random.randint(1, 5)
        while self.cues.rounds < due and not self.calm.wait(0.2):
            pass
        return json.dumps({"square": next(self.numbers)})

    def moves(self, parent, templates, most):
        known = dict(self.started[parent])
        return Reply(*(self.move(parent, known, templates) for _ in range(self.random.randint(1, most))))

    def move(self, parent, known, templates):
        roll, name = self.random.random(), self.random.choice([*known] or [None])
        writers = [name for name, template in known.items() if template in _MERGEABLE]
        if writers and roll < 0.08:
            return Call("merge_subagent", name=self.random.choice(writers))
        if name and 0.08 <= roll < 0.11:
            return Call("delete_subagent", names=[name])
        if name and 0.11 <= roll < 0.19:
            return Call("interrupt_subagent", name=self.random.choice([*known][-3:]))
        if name and 0.19 <= roll < 0.25:
            return Call("wait_subagents", mode=self.random.choice(["all", "any"]), timeout_seconds=1)
        if name and 0.25 <= roll < 0.55:
            return Call("message_subagent", name=name, message=self.unique("follow-up"))
        name, [template] = self.unique("child"), self.random.choices([*templates], [*templates.values()])
        self.started[parent][name] = template
        return Call("subagent", name=name, template=template, prompt=self.unique("task"), run_in_background=roll < 0.88)

    def child(self, request, said):
        if request.step == 0:
            self.speakers.append(request.session_id)
        roll, has_task = self.random.random(), any(text.startswith(("task", "follow-up")) for text in said)
        codes = "write" in request.tools
        if codes and said and (calls := self.coders.work(request, has_task=has_task)):
            return Reply(*calls)
        if not self.calm.is_set():
            if "You lead." in request.system and has_task:
                return self.moves(request.session_id, _LEAD_CHOOSES, 3)
            if "You loop." in request.system or (roll < 0.1 and not codes):
                return Call("glob", pattern=f"*.{next(self.numbers)}")
            if roll < 0.25:
                return Call("ask_parent", question=self.unique("question"))
        self.answers += 1
        return self.coders.answer(request, self.unique("answer")) if codes else self.unique("answer")

    def use(self, host):
        """Parents are replaced as they fill up, and stay closed from the next restart on."""
        answers, prompted = 0, 0
        while not self.calm.wait(0.25):
            # Work comes only for the next kill, and as fast as it is done, so a slow machine does not pile it up.
            if not self.cues.is_open or (self.answers == answers and time.monotonic() < prompted + 1.5):
                continue
            answers, prompted = self.answers, time.monotonic()
            with suppress(OSError, HTTPException, ApiError):
                open_ = [id_ for id_ in self.tops if len(self.started[id_]) < CHILDREN_PER_PARENT]
                if len(open_) < PARENTS_AT_ONCE:
                    self.tops.append(host.create_session())
                    prompted = 0
                elif self.speakers and self.random.random() < 0.15:
                    host.prompt(self.random.choice(self.speakers[-40:]), "the user steers")
                elif is_idle(host, top := self.random.choice(open_)) or self.random.random() < 0.2:
                    host.prompt(top, "work")


def is_idle(host, session):
    kinds = [event["type"] for event in host.log(session) if event["type"] in ("turn/start", "turn/end")]
    return kinds[-1:] != ["turn/start"]
