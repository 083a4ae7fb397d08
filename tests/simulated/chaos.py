"""One seeded run: agents delegate, message, stop and delete at random, while a person and crashes interfere."""

import asyncio
import contextlib
import json
from random import Random
from typing import get_args

from dsh_subagent_templates.service.commit_points import Point
from dsh_subagent_templates.testing import Call, Reply
from tests.simulated import front_doors
from tests.simulated.host import SimulatedDsh
from tests.simulated.judge import Judge
from tests.simulated.sidecar import Died, Refused
from tests.stage import template

TEMPLATES = [
    template("plain"),
    template("lasting", onRestart="continue"),
    template("steps", budget={"steps": 3}, onRestart="continue"),
    template("tokens", budget={"tokens": 45}),
    template("timed", budget={"seconds": 1.5}),
    template("json", outputSchema={"type": "array"}, budget={"steps": 4}, onRestart="continue"),
    template("checked", verify=["sleep", "0.1"]),
    template("checked-json", verify=["sleep", "0.3"], outputSchema={"type": "array"}, onRestart="continue"),
]
ESCALATING = [
    template("cheap", isolation="worktree", budget={"steps": 2}, escalate=["cheap", "dear"]),
    template("hasty", isolation="worktree", verify=["sleep", "0.1"], escalate=["dear"], onRestart="continue"),
    template("dear", isolation="worktree", budget={"seconds": 2}, onRestart="continue"),
    template("plain"),
]
STALL_SECONDS = 3
REFUSALS = [
    Reply("Slow down.", status=429, retry_after=1),
    Reply("Slow down.", status=429, retry_after=STALL_SECONDS + 2),
    Reply("Overloaded.", status=503),
]


class Chaos(SimulatedDsh):
    def __init__(self, home, seed, templates=TEMPLATES):
        random = self.random = Random(seed)
        config = {
            "templates": templates,
            "maxDepth": 3,
            "maxActiveSubagents": random.choice([1, 2]),
            "noticeBatchMs": random.choice([0, 500]),
            "stallSeconds": STALL_SECONDS,
            "prices": {"deepseek-official": {"input": 1, "output": 2}},
            **({"treeBudget": {"tokens": 90}} if random.random() < 0.2 else {}),
        }
        super().__init__(home, self._model, config, lambda: random.choice([0, 0, 0, 0, 0.001, 0.04]))
        self.attended = random.random() < 0.5
        self.passes = lambda _: random.random() < 0.6
        self.judge, self.moves, self.names = Judge(self), random.randint(4, 9), 0
        self.refusals = random.choice([0, 2, 4])

    def play(self):
        try:
            self.start()
            self.top = self.create_session()
            self.prompt(self.top, "Go.")
            for _ in range(self.random.randint(2, 6)):
                self.sleep(self.random.choice([0.002, 0.05, 0.2, 0.4, 0.8]))
                self._recover()
                self._compare_front_doors()
                self.random.choice(self._interferences())()
            self._wind_down()
            self._raise_failures()
            self._compare_front_doors()
            self.judge.final()
            self.judge.seen["unloads"] = self.unloads
            return self.judge.seen
        finally:
            self.close()

    def _compare_front_doors(self):
        if self.sidecar and self._up.is_set():
            with contextlib.suppress(Died):
                self.judge.seen["views compared"] += self.run(self.sidecar.do(lambda: front_doors.compare(self)))

    def _raise_failures(self):
        for failure in self.failures:
            raise failure.get("exception") or AssertionError(failure)

    # The agents

    async def _model(self, agent):
        try:
            request = self.judge.request(agent.id, again=agent.tries > 0)
        except AssertionError as broken:
            self.failures.append({"exception": broken})
            return "Caught."
        await asyncio.sleep(self.random.choice([0.01, 0.01, 0.1, 0.3, STALL_SECONDS + 1 if self.moves else 0.01]))
        reply = self._move(agent)
        if isinstance(reply, Call | str) or reply.status == 200:
            request.logged_as = len(agent.log.events)
        elif reply in REFUSALS:
            self.judge.refused(agent.id, reply.retry_after)
        return reply

    def _move(self, agent):
        random, offered = self.random, {tool["name"] for tool in (agent.scope or {"tools": []})["tools"]}
        if agent.id != self.top and self.refusals and random.random() < 0.3:
            self.refusals -= 1
            return random.choice(REFUSALS)
        if "GIVE UP" in (agent.scope or {}).get("context", "") and random.random() < 0.4:
            return "GIVE UP: too hard."
        if not self.moves or (len(agent.log.of_type("step/start")) > 1 and random.random() < 0.3):
            return random.choice(["[]", "[]", "Done."])
        self.moves -= 1
        mine = [c["name"] for c in self.judge.children().values() if c["parent"] == agent.id]
        name = random.choice(mine or ["nobody"])
        calls = [
            *[self._delegation()] * 8,
            Call("bash", command=f"sleep {random.choice([0.2, 1, STALL_SECONDS + 2])}"),
            Call("glob"),
            Call("ask_parent", question="Which?"),
            *[Call("message_subagent", name=name, message="More.")] * 2,
            *[Call("wait_subagents", mode=random.choice(["all", "any"]))] * 2,
            Call("interrupt_subagent", name=name),
            Call("delete_subagent", names=[name]),
        ]
        if random.random() < 0.04:
            return Reply("No.", status=400)
        call = random.choice([call for call in calls if call.name in (*offered, "bash", "glob")])
        return Reply(call, self._delegation()) if call.name == "subagent" and random.random() < 0.25 else call

    def _delegation(self):
        self.names += 1
        kind, background = self.random.choice(self.config["templates"])["id"], self.random.random() < 0.75
        return Call("subagent", name=f"n{self.names}", template=kind, prompt="Work.", run_in_background=background)

    async def call(self, method, params):
        """Tells the judge of every stop that returns, and of every message of a person that is taken."""
        began, target = self.judge.now(), self._stopped_by(method, params)
        heard = method == "admit" and any(each["kind"] == "user" for each in params["claimed"])
        try:
            if heard:
                self.judge.person_is_heard(params["id"])
            result = await super().call(method, params)
        finally:
            if heard:
                self.judge.person_is_heard(params["id"])
        if target:
            self.judge.stop_returned(self.judge.last_attempt(target), began)
        if method == "panel.call" and params["request"]["action"] == "stop-all":
            self.judge.all_stopped(params["request"]["session"], began)
        return result

    async def before_step(self, agent, step):
        messages = await super().before_step(agent, step)
        if any(each["source"]["kind"] == "user" for each in messages or ()):
            self.judge.person_is_heard(agent.id)
        return messages

    def _stopped_by(self, method, params):
        if method == "panel.call" and params["request"]["action"] in ("interrupt", "delete"):
            return params["request"]["child"]
        if method == "tool" and params["action"] in ("interrupt_subagent", "delete_subagent"):
            arguments = json.loads(params["arguments"])
            wanted = (params["caller"]["id"], arguments.get("name") or arguments["names"][0])
            children = self.judge.children().values()
            return next((c["id"] for c in children if (c["parent"], c["name"]) == wanted), None)
        return None

    # The person, and the machine

    def _interferences(self):
        random = self.random
        alive = [c["id"] for c in self.judge.children().values() if c["state"] not in ("deleting", "deleted")]
        session = random.choice([self.top, *(id_ for id_ in alive if id_ in self.logs)])
        crashes = [self._kill_python, self._kill_host, self._stop_host]
        choices = [
            lambda: self.spawn(self.type(session, "Also this.", random.choice(["queue", "steer"]))),
            lambda: self._press_stop(session),
            lambda: self.spawn(self._click({"action": "stop-all", "session": session})),
            *crashes,
            lambda: setattr(self, "trap", (random.choice(get_args(Point)), random.choice(crashes))),
            self._lock_database,
            lambda: setattr(self, "skew", random.choice([-86_400, 86_400])),
        ]
        for action in ("interrupt", "interrupt", "interrupt", "delete", "message", "message") if alive else ():
            request = {
                "action": action,
                "child": random.choice(alive),
                **({"text": "More."} if action == "message" else {}),
            }
            choices.append(lambda request=request: self.spawn(self._click(request)))
        return choices

    async def _click(self, request):
        with contextlib.suppress(Refused):
            await self.click(**request)

    def _press_stop(self, session):
        self.judge.person_stopped(session)
        self.cancel(session)

    def _kill_python(self):
        self.judge.seen["python kills"] += 1
        self.kill_python(self.random.choice([0.05, 2]))

    def _kill_host(self):
        self.judge.seen["host kills"] += 1
        self.kill(self.random.choice([0, 1, 100]))
        self.judge.host_died()

    def _stop_host(self):
        self.stop()

    def _lock_database(self):
        self.locked = True
        self.loop.call_later(self.random.choice([0.3, 6]), setattr, self, "locked", False)

    def _recover(self):
        if self.epoch is None:
            self.trap, self.locked = None, False
            self.start()
            self.spawn(self.reopen(self.top))

    def _wind_down(self):
        """No more trouble. The person speaks to whoever has mail that waits for that, until all is quiet."""
        self.moves, self.refusals, self.trap = 0, 0, None
        self._recover()
        for _ in range(12):
            self._until_quiet()
            if not self.judge.rows(
                "SELECT 1 FROM outbox WHERE recipient = ? AND state NOT IN ('seen', 'dropped')", self.top
            ):
                return
            self.prompt(self.top, "Carry on.")

    async def _release(self, child):
        try:
            await self.click(action="message", child=child, text="Go on.")
        except Refused:
            await self._click({"action": "delete", "child": child})

    def _until_quiet(self):
        unfinished = "SELECT 1 FROM children WHERE state NOT IN ('idle', 'stopped', 'paused', 'deleted')"
        unsent = (
            "SELECT 1 FROM outbox JOIN runs ON session = recipient WHERE recipient = ?"
            " AND outbox.state IN ('pending', 'held', 'claimed') AND json_extract(life, '$.muted') IS NULL"
        )
        for _ in range(60):
            self.sleep(1.1)
            self._raise_failures()
            # A foreground call waits through an interrupt.
            for (awaited,) in self.judge.rows(
                "SELECT id FROM children WHERE awaited_by NOT NULL AND state IN ('stopped', 'paused')"
            ):
                self.spawn(self._release(awaited))
            busy = self.locked or not self._up.is_set() or self._tasks or any(a.jobs for a in self.agents.values())
            if not (busy or self.judge.rows(unfinished) or self.judge.rows(unsent, self.top)):
                return
        raise AssertionError("it never came to rest")
