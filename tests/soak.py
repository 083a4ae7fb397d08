"""Kills either process at random under a mixed load, then audits the session logs: `make soak`."""

import argparse
import itertools
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

from dsh_subagent_templates.testing import Call, Reply, ScriptedModel
from tests.audit import audit
from tests.crash.faults import CONFIG, FAULTS, OPTIONS, strike
from tests.support import ApiError, Dsh

PARENTS_AT_ONCE = 3
CHILDREN_PER_PARENT = 12


class Load:
    """Plays model and user: both kinds of call, follow-ups, waits, questions, deletes, typing in a child."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), itertools.count()
        self.names, self.children, self.listings = {}, [], {}
        self.answers, self.calm = 0, threading.Event()

    def unique(self, kind):
        return f"{kind} {next(self.numbers)}"

    def script(self, request):
        time.sleep(self.random.choice([0, 0, 0.02, 0.1, 0.4]))
        if request.session_id not in self.names:
            return self.child(request)
        said = [message.text for message in request.new if message.role == "user"]
        if "list" in said:
            return Call("list_subagents")
        if self.calm.is_set() and request.results:
            self.listings[request.session_id] = request.results[0]
        if "work" in said and not self.calm.is_set():
            return Reply(*(self.move(self.names[request.session_id]) for _ in range(self.random.randint(1, 4))))
        return "ok"

    def move(self, names):
        roll = self.random.random()
        if names and roll < 0.03:
            return Call("delete_subagent", names=[self.random.choice(names)])
        if names and roll < 0.1:
            return Call("wait_subagents", mode=self.random.choice(["all", "any"]), timeout_seconds=1)
        if names and roll < 0.45:
            return Call("message_subagent", name=self.random.choice(names), message=self.unique("follow-up"))
        names.append(self.unique("child"))
        return Call(
            "subagent", name=names[-1], template="plain", prompt=self.unique("task"), run_in_background=roll < 0.85
        )

    def child(self, request):
        if request.step == 0:
            self.children.append(request.session_id)
        roll = self.random.random()
        if roll < 0.2:
            return Call("ask_parent", question=self.unique("question"))
        if roll < 0.3:
            return Call("glob", pattern="*.nothing")
        self.answers += 1
        return self.unique("answer")

    def use(self, host):
        """Parents are replaced as they fill up, and stay closed from the next restart on."""
        while not self.calm.wait(0.25):
            with suppress(OSError, HTTPException, ApiError):
                open_ = [id_ for id_, names in self.names.items() if len(names) < CHILDREN_PER_PARENT]
                if len(open_) < PARENTS_AT_ONCE:
                    self.names[host.create_session()] = []
                elif self.children and self.random.random() < 0.15:
                    host.prompt(self.random.choice(self.children[-40:]), "the user steers")
                else:
                    host.prompt(self.random.choice(open_), "work")

    def drain(self, host, parent):
        """Open the parent, and ask until it lists nobody at work. Returns those who still are."""
        deadline, busy = time.monotonic() + 60, ["unknown"]
        while busy and time.monotonic() < deadline:
            self.listings.pop(parent, None)
            host.prompt(parent, "list")
            listing = host.wait_until(lambda: self.listings.get(parent))
            busy = [line for line in listing.splitlines() if line.endswith(("working", "queued"))]
        host.wait_until(lambda: len(host.log(parent, "turn/start")) == len(host.log(parent, "turn/end")))
        return busy


def soak(root, kills, results, seed, sabotage=None):
    load, chance, struck = Load(seed), random.Random(seed), Counter()
    options = OPTIONS | {"config": CONFIG | {"noticeBatchMs": 300}, "rows": []}
    options["env"] = OPTIONS["env"] | ({"SABOTAGE": sabotage} if sabotage else {})
    with ScriptedModel(load.script) as model:
        host = Dsh(root, model, **options)
        user = threading.Thread(target=load.use, args=(host,))
        try:
            host.start()
            user.start()
            # Not every answer is a result: some are overtaken by a follow-up, or cut by a kill.
            while struck.total() < kills or load.answers < results * 1.4:
                enough = load.answers + chance.randint(2, 12)
                host.wait_until(lambda enough=enough: load.answers >= enough, 120)
                time.sleep(chance.uniform(0, 0.2))
                fault = chance.choices(list(FAULTS), [3, 1, 4])[0]
                strike(host, fault)
                struck[fault] += 1
                model.requests.clear()
                print(f"{struck.total()} kills, {load.answers} answers", file=sys.stderr)
            load.calm.set()
            user.join()
            # A kill can come before the first write of a session that has done nothing yet.
            written = set(host.session_ids())
            parents = [parent for parent, names in load.names.items() if names or parent in written]
            for parent in parents:
                load.drain(host, parent)
            stuck = [line for parent in parents for line in load.drain(host, parent)]
        finally:
            load.calm.set()
            host.close()
    found = audit(host.home, list(load.names))
    found.left_working += stuck
    return struck, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--results", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--without", choices=["resending", "deduplication"], help="show that the audit then fails")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the home")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        struck, found = soak(args.keep or Path(scratch), args.kills, args.results, args.seed, args.without)
    print(f"{struck.total()} kills {dict(struck)}; {found.results} results among {found.messages} messages")
    for kind in ("lost", "repeated", "out_of_order", "left_working"):
        print(f"{kind.replace('_', ' ')}: {len(getattr(found, kind))}", *getattr(found, kind)[:10])
    sys.exit(bool(found.faults) or found.results < args.results)


if __name__ == "__main__":
    main()
