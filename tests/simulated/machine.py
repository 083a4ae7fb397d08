"""A simulated host with scripted sessions, which a test drives as a person or as a program."""

import asyncio
import uuid
from collections import Counter

from dsh_subagent_templates.core.children.child import Caller
from dsh_subagent_templates.service.facade import Order
from dsh_subagent_templates.testing import Call
from tests.simulated.host import SimulatedDsh
from tests.stage import template, text_of

TEMPLATES = [
    template("plain"),
    template("reports", onRestart="report"),
    template("lasting", onRestart="continue"),
    template("steps", onRestart="continue", budget={"steps": 3}),
    template("timed", onRestart="continue", budget={"seconds": 10}),
    template("checked", onRestart="continue", verify=["sleep", "5"]),
    template("short", budget={"steps": 2}),
]


def delegate(name, kind, background=True):
    return Call("subagent", name=name, template=kind, prompt=name, run_in_background=background)


class Machine(SimulatedDsh):
    """Each session has its replies under its first prompt. A reply takes a tenth of a second."""

    def __init__(self, home, replies, config=(), jitter=lambda: 0):
        super().__init__(home, self._model, {"templates": TEMPLATES, "maxDepth": 2, **dict(config)}, jitter)
        self.replies, self.asked, self.top = replies, Counter(), None
        self._began = self.loop.time()

    @property
    def elapsed(self):
        return self.loop.time() - self._began

    def view(self, prompt):
        return self.do(lambda service: service.views.overview(service.views.child(self.session(prompt))))

    async def _model(self, agent):
        self.asked[agent.log.prompt] += 1
        left = self.replies.get(agent.log.prompt)
        reply = left(agent) if callable(left) else left.pop(0) if left else "ok"
        await asyncio.sleep(0.1)
        return reply

    def session(self, prompt):
        return next(id_ for id_, log in self.logs.items() if log.prompt == prompt)

    def heard(self, prompt):
        return [text_of(event["data"]) for event in self.log(self.session(prompt), "user/message")]

    def restart(self, end=SimulatedDsh.kill, down_for=0):
        self.sleep(1)
        end(self)
        self.sleep(down_for)
        self.start()
        if self.top:
            self.open(self.top)

    # As a program

    def do(self, work):
        return self.run(self.sidecar.do(lambda: work(self.sidecar.app.service)))

    def enter(self, id_="named-job", cap=None, root="/"):
        self.attended = False
        self.caller = Caller.model_validate({**self._caller({"id": id_}), "attended": False, "root": root})
        self.do(lambda service: service.set_cap(cap))
        self.do(lambda service: service.runs.open_mailbox(self.caller))

    def leave(self, outcome="interrupted"):
        self.do(lambda service: service.runs.end(self.caller.id, outcome))
        self.stop()

    def order(self, name, kind="plain", **more):
        more = {"prompt": name, "repeatable": True, **more}
        order = Order(caller=self.caller, name=name, template=kind, key=str(uuid.uuid4()), **more)
        return self.do(lambda service: service.children.start(order))

    def result(self, child):
        self.wait_until(lambda: not self.do(lambda service: service.views.is_busy(child)))
        return self.do(lambda service: service.views.last_answer(child))
