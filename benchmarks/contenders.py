"""Ours and DSH's native subagents behind one face, each on the real host with the scripted model."""

import itertools
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from dsh_subagent_templates.testing import Call, Reply, Request, ScriptedModel
from tests.support import Dsh

TEMPLATE = {"id": "plain", "name": "Plain", "description": "Carries out a task.", "inheritRoute": True}
KINDS = ("native", "ours")
_TURN_EDGES = ("turn/start", "turn/end")


class Contender:
    """`kind` is `ours` or `native`."""

    def __init__(self, kind: str, host: Dsh) -> None:
        self.kind, self.host = kind, host
        self.child: Callable[[Request], Reply | Call | str] = lambda request: f"answer to {request.prompt};"
        self.heard: queue.Queue[Request] = queue.Queue()
        """The parent's requests."""
        self.parent: str | None = None
        """None makes the next turn that of a new session."""
        self.replied_at = 0.0
        self._next: list[Reply] = []
        self._numbers = itertools.count()
        host.model.script = self._script

    def _script(self, request: Request) -> Reply | Call | str:
        self.host.model.requests.clear()
        if request.session_id != self.parent:
            return self.child(request)
        self.heard.put(request)
        if self._next:
            self.replied_at = time.monotonic()
            return self._next.pop()
        return "ok"

    def call(self, template: str = "plain") -> Call:
        task = f"task {next(self._numbers)}"
        if self.kind == "native":
            return Call("subagent", description=task, prompt=task)
        return Call("subagent", name=task, template=template, prompt=task, run_in_background=True)

    def turn(self, *calls: Call) -> Request:
        """Prompt the parent, have it make these calls, and return its request after them."""
        while not self.heard.empty():
            self.heard.get()
        self.parent = self.parent or str(self.host.create_session())
        self._next = [Reply(*calls)] if calls else []
        self.host.prompt(self.parent, "go")
        first = self.heard.get(timeout=600)
        return self.heard.get(timeout=600) if calls else first

    def hear_answers(self, count: int, first: Request | None = None) -> list[Request]:
        """The parent's requests until it has read `count` answers."""
        requests = [first] if first else []
        while sum(request.new_text.count("answer to task") for request in requests) < count:
            requests.append(self.heard.get(timeout=600))
        return requests

    def wait(self) -> None:
        """Until the parent's turn has ended. Nothing may be timed across this, as it polls in `web`."""
        if self.host.kind == "sdk":
            self.host.api("session/wait", {"sessionId": self.parent})
        else:
            edges = lambda: [it["type"] for it in self.host.log(self.parent) if it["type"] in _TURN_EDGES]  # noqa: E731
            self.host.wait_until(lambda: edges()[-1:] == ["turn/end"])

    def processes(self) -> list[psutil.Process]:
        """The host, and then Python if it has one."""
        return [psutil.Process(pid) for pid in (self.host.process.pid, self.host.sidecar_pid) if pid]

    def cpu_seconds(self) -> list[float]:
        """Of each process, with the commands that it has run."""
        return [sum(process.cpu_times()[:4]) for process in self.processes()]

    @contextmanager
    def peak_memory(self) -> Iterator[list[float]]:
        """The list's one item is the highest sum of resident sets, in MiB, Python included."""
        peak, done, processes = [0.0], threading.Event(), self.processes()

        def sample() -> None:
            while not done.wait(0.05):
                peak[0] = max(peak[0], sum(process.memory_info().rss for process in processes) / 2**20)

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            yield peak
        finally:
            done.set()
            sampler.join()


@contextmanager
def contender(
    kind: str, profile: str, cap: int = 256, *, start: bool = True, off: tuple[str, ...] = (), **keys: Any
) -> Iterator[Contender]:
    """`off` names rows of DSH to disable, and `keys` replace those of our configuration."""
    rows: list[dict[str, Any]] = [{"id": "subagent", "config": {"maxActiveSubagents": cap}}]
    # The upload would grow each request with the session's log, and a new session's title is one more request.
    rows += [{"id": id_, "disabled": True} for id_ in ("session-log-deepseek", "session-title-llm", *off)]
    config = {"templates": [TEMPLATE], "maxActiveSubagents": cap} | keys if kind == "ours" else None
    with TemporaryDirectory() as root, ScriptedModel() as model:
        it = Contender(kind, Dsh(Path(root), model, profile, plugin=kind == "ours", config=config, rows=rows))
        try:
            if start:
                it.host.start()
            yield it
        finally:
            it.host.close()
