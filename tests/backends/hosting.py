"""A real DSH whose templates run on the real agents."""

from pathlib import Path

from dsh_subagent_templates.service.resources import schema_worker
from tests.backends.agents import AGENTS
from tests.stage import Gate, Session, Stage, text_of
from tests.support import processes

ENV = {"PYTHONPATH": str(Path(__file__).parents[2]), "OUR_API_KEY": "kept-from-it", "THEIR_API_KEY": "given-to-it"}


def outside(id_, backend=None, **keys):
    backend = backend or id_
    route = AGENTS[backend].route if backend in AGENTS else {}
    return {"id": id_, "name": id_, "description": "Runs elsewhere.", "backend": backend, **route, **keys}


def entries(model, root, *kinds):
    return {kind: AGENTS[kind].entry(model, root / kind) | {"passEnv": ["THEIR_API_KEY"]} for kind in kinds}


class OutsideStage(Stage):
    """Outside agents wrap a prompt in text of their own, so here a cue may be part of a message."""

    def __init__(self, model):
        super().__init__(model)
        self._lines, self._next, self._held = {}, [], []
        dsh = model.script
        model.script = lambda request: self._play(request) if request.provider in AGENTS else dsh(request)

    def lines(self, *replies):
        cue = f"<{self.cue()}>"
        self._lines[cue] = list(replies)
        self._held += [reply for reply in replies if isinstance(reply, Gate)]
        return cue

    def heard(self, cue):
        """The agent's requests that hold this cue."""
        return [r for r in self.model.requests if r.provider in AGENTS and cue in r.text]

    def close(self):
        super().close()
        for gate in self._held:
            gate.open()

    def _play(self, request):
        for cue in [cue for cue in self._lines if cue in request.text + request.system]:
            self._next = self._lines.pop(cue)
        reply = self._next.pop(0) if self._next else "ok"
        return reply(request) if callable(reply) else reply


def session_of(parent, prompt):
    host = parent.host

    def holds(id_):
        return any(text_of(event["data"]) == prompt for event in host.log(id_, "user/message"))

    return Session(parent.stage, host, host.wait_until(lambda: next(filter(holds, host.session_ids()), None)))


def agent_processes(host):
    """Everything that the plugin's process has started and that still runs, but for its checker of answers."""
    started = processes.descendants(sidecar) if (sidecar := host.sidecar_pid) else []
    return [it for it in started if processes.alive(it) and not processes.runs(it, schema_worker.__name__)]
