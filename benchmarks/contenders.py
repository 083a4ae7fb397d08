"""Ours and DSH's native subagents behind one face, each on the real host with the scripted model."""

import itertools
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from dsh_subagent_templates.testing import Call, Reply, Request, ScriptedModel
from tests.support import Dsh

NATIVE_ROWS = ("tool-subagent", "tool-subagent-fork", "tool-subagent-control", "tool-subagent-list-agents")
TEMPLATE = {"id": "plain", "name": "Plain", "description": "Carries out a task.", "inheritRoute": True}


class Contender:
    """`kind` is `ours`, `native`, or `bare` for a host with neither."""

    def __init__(self, kind: str, root: Path, model: ScriptedModel, cap: int, profile: str, depth: int) -> None:
        self.kind, self.model = kind, model
        self.child: Callable[[Request], Reply | Call | str] = lambda request: f"answer to {request.prompt};"
        self.heard: queue.Queue[Request] = queue.Queue()
        """The parent's requests."""
        self.replied_at = 0.0
        self._next: list[Reply] = []
        self._numbers = itertools.count()
        rows: list[dict[str, Any]] = [{"id": "subagent", "config": {"maxActiveSubagents": cap}}]
        # This upload would grow each request with the session's log, for ours and native alike.
        rows += [{"id": id_, "disabled": True} for id_ in ("session-log-deepseek", *NATIVE_ROWS * (kind == "bare"))]
        config = {"templates": [TEMPLATE], "maxActiveSubagents": cap, "maxDepth": depth} if kind == "ours" else None
        self.host = Dsh(root, model, profile, plugin=kind == "ours", config=config, rows=rows)
        model.script = self._script

    def _script(self, request: Request) -> Reply | Call | str:
        self.model.requests.clear()
        if request.session_id != self.parent:
            return self.child(request)
        self.heard.put(request)
        if self._next:
            self.replied_at = time.monotonic()
            return self._next.pop()
        return "ok"

    @cached_property
    def parent(self) -> str:
        return str(self.host.create_session())

    def call(self) -> Call:
        task = f"task {next(self._numbers)}"
        if self.kind == "native":
            return Call("subagent", description=task, prompt=task)
        return Call("subagent", name=task, template="plain", prompt=task, run_in_background=True)

    def turn(self, *calls: Call) -> Request:
        """Prompt the parent, have it make these calls, and return its request after them."""
        while not self.heard.empty():
            self.heard.get()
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
        self.host.api("session/wait", {"sessionId": self.parent})

    def processes(self) -> list[psutil.Process]:
        host = psutil.Process(self.host.process.pid)
        return [host, *host.children(recursive=True)]

    def cpu_seconds(self) -> list[float]:
        """The host's first."""
        return [sum(process.cpu_times()[:2]) for process in self.processes()]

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
    kind: str, cap: int = 256, profile: str = "sdk", *, start: bool = True, depth: int = 1
) -> Iterator[Contender]:
    with TemporaryDirectory() as root, ScriptedModel() as model:
        it = Contender(kind, Path(root), model, cap, profile, depth)
        try:
            if start:
                it.host.start()
            yield it
        finally:
            it.host.close()
