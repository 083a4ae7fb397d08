"""The asynchronous API."""

import asyncio
import collections
import inspect
import itertools
import json
import os
import tempfile
import time
import uuid
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar, overload

from pydantic import BaseModel

from ..backends import Provider, Registry
from ..core.children import checks
from ..core.children.child import Caller
from ..core.config.catalog import ROW, Entry
from ..core.config.models import Model, Route, Template
from ..core.delivery import log
from ..core.errors import CallError, ConfigError, HostError, Problem, SubagentError
from ..profile import embedded, host
from ..profile.layout import Profile, find_home
from ..profile.patches import default_route, read_row
from . import runtime
from .answers import Answer, from_ending
from .events import Event, EventStream
from .subagent import Mail, Subagent

M = TypeVar("M", bound=BaseModel)
Folder = str | os.PathLike[str]


@dataclass
class _Task:
    """What we have seen of the session of one `run`."""

    fold: log.Fold = field(default_factory=log.Fold)
    ending: log.Ending | None = None


class Subagents:
    """A DSH with the plugin, for the length of an `async with` block.

    It starts from the configuration of `dsh-subagents web`. `templates` and the keys of `config` replace
    those of that configuration, `patch` adds rows to it, and `env` adds to DSH's environment.
    `route` is that of the agent of `run`, and of templates that inherit theirs.
    """

    def __init__(
        self,
        templates: Iterable[Template | Mapping[str, Any]] | None = None,
        *,
        providers: Iterable[Provider] = (),
        config: Mapping[str, Any] | None = None,
        route: Route | None = None,
        cwd: Folder | None = None,
        home: Folder | None = None,
        env: Mapping[str, str] | None = None,
        patch: Iterable[Mapping[str, Any]] = (),
    ) -> None:
        overrides = {**(config or {}), **({} if templates is None else {"templates": list(templates)})}
        self._overrides: dict[str, Any] = json.loads(json.dumps(overrides, default=_as_json))
        self._registry = Registry(providers)
        self._settings = Profile(find_home(home))
        self._route = route
        self._cwd = Path(cwd or ".").expanduser().resolve()
        self._env = dict(env or {})
        self._patch = list(patch)
        self._stack = AsyncExitStack()
        self._started: runtime.Runtime | None = None
        self._tasks: dict[str, _Task] = {}
        self._caller: Caller | None = None
        self._spawning = asyncio.Lock()
        self._mail: dict[str, Mail] = collections.defaultdict(Mail)
        self._numbers: dict[str, itertools.count[int]] = collections.defaultdict(lambda: itertools.count(1))

    async def __aenter__(self) -> Self:
        if self._started:
            raise CallError("A `Subagents` starts only once: make a new one.")
        async with AsyncExitStack() as stack:
            self._started = started = await self._start(stack)
            await started.guard(self._initialize())
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._stack:
            await self._interrupt([*self._tasks, *([self._caller.id] if self._caller else [])])

    async def run(self, task: str) -> Answer[str]:
        """Give a task to a new agent that can delegate, and wait for the end of its whole tree.

        Cancelling the call interrupts every child below it.
        """
        checks.check_text("task", task)
        session = f"session-{uuid.uuid4()}"
        self._tasks[session] = _Task()
        try:
            return await self._runtime.guard(self._run(session, task))
        finally:
            if self._started:
                await self._interrupt([session])
            del self._tasks[session]

    @overload
    async def spawn(self, template: str | Template, prompt: str, *, name: str | None = None) -> Subagent[Any]: ...

    @overload
    async def spawn(
        self, template: str | Template, prompt: str, *, name: str | None = None, output: type[M]
    ) -> Subagent[M]: ...

    async def spawn(
        self, template: str | Template, prompt: str, *, name: str | None = None, output: type[M] | None = None
    ) -> Subagent[Any]:
        """Start a child of your own, or queue it at the cap. With `output`, it must answer in that shape."""
        if output and not (inspect.isclass(output) and issubclass(output, BaseModel)):
            raise CallError(f"`output` must be a pydantic model, not {output!r}: make that a field of one.")
        return await self._runtime.guard(self._spawn(template, prompt, name, output))

    def events(self) -> AsyncIterator[Event]:
        """What happens to every child from this call on. It ends when DSH stops."""
        return EventStream(self._runtime.events)

    @property
    def _runtime(self) -> runtime.Runtime:
        if self._started is None:
            raise CallError("DSH is not running: use `Subagents` in an `async with` block.")
        return self._started

    async def _start(self, stack: AsyncExitStack) -> runtime.Runtime:
        if not self._cwd.is_dir():
            raise CallError(f"`cwd` must be a folder, and {self._cwd} is not one.")
        row = read_row(self._settings)
        if row.disabled:
            message = "the plugin is turned off: remove `disabled` from its row"
            raise ConfigError([Problem(message, file=str(self._settings.patch_file))])
        profile = await asyncio.to_thread(embedded.prepare, self._settings.home)
        overlay = Path(stack.enter_context(tempfile.TemporaryDirectory()), "patch.yml")
        await asyncio.to_thread(overlay.write_text, json.dumps(self._patch, default=_as_json))
        starting = runtime.start(
            host.command(profile, "--patch", str(overlay)),
            self._cwd,
            {**host.environment(profile), **self._env},
            registry=self._registry,
            overrides=self._overrides,
            notifications=collections.defaultdict(lambda: _ignore, {"session.event": self._on_session_event}),
        )
        try:
            return await stack.enter_async_context(starting)
        except ConfigError as error:
            ours = [(key,) for key in self._overrides]
            raise ConfigError(p if p.path[:1] in ours else row.locate(p) for p in error.problems) from None

    async def _initialize(self) -> None:
        route = self._route = self._route or default_route(self._settings)
        try:
            await self._runtime.process.call("initialize", cwd=str(self._cwd), **route.dump())
        except HostError as error:
            raise HostError(f"The route {route} cannot be used: {error}") from None

    async def _run(self, session: str, text: str) -> Answer[str]:
        process, task, began = self._runtime.process, self._tasks[session], time.monotonic()
        await process.call("session/prompt", sessionId=session, contentBlocks=[{"type": "text", "text": text}])
        await process.call("session/wait", sessionId=session)
        if task.ending is None:
            raise process.failure("DSH did not run the task.")
        route = str(task.fold.route or self._route)
        return from_ending(task.ending, route, task.fold.usage, time.monotonic() - began)

    async def _spawn(
        self, template: str | Template, prompt: str, name: str | None, output: type[BaseModel] | None
    ) -> Subagent[Any]:
        service = self._runtime.service
        # One at a time, so that children queue in the order of the calls.
        async with self._spawning:
            if isinstance(template, str):
                entry = checks.find_template(await service.settings.catalog(str(self._cwd)), template)
            else:
                entry = Entry(template, ROW)
            if output:
                schema = {"output_schema": output.model_json_schema()}
                entry = replace(entry, template=entry.template.model_copy(update=schema))
            caller = self._caller = self._caller or await self._open_mailbox()
            if name is None:
                names = (f"{entry.template.id}-{number}" for number in self._numbers[entry.template.id])
                name = next(free for free in names if not service.store.children.named(caller.id, free))
            child = await service.delegation.start(caller, name, entry, prompt, key=str(uuid.uuid4()))
        return Subagent(self._runtime, child, self._mail[child.id], output)

    async def _open_mailbox(self) -> Caller:
        """Our children's parent is a session that never runs, and only lends them DSH's own rights."""
        service, session = self._runtime.service, f"python-{uuid.uuid4()}"
        await self._runtime.process.call("session/working-directory/get", sessionId=session)
        service.delivery.mailboxes[session] = lambda message: self._mail[message.sender].receive(message)
        return await service.host.caller(session)

    async def _interrupt(self, sessions: Iterable[str]) -> None:
        """Stop these sessions and all below them, so that nothing spends tokens or is left as working."""
        service = self._runtime.service

        async def stop(session: str) -> None:
            await service.host.stop(session)
            busy = [child for child in service.store.children.unfinished_below(session) if not child.deleted]
            # The queued go first, or each freed slot would start one.
            for status in ("queued", "working"):
                await asyncio.gather(*(service.management.interrupt(c) for c in busy if c.status == status))

            if service.store.children.is_parent(session) and session in self._tasks:
                # Its last receipts, without which `status` would show delivered results as waiting.
                async with service.exchange.locks[session]:
                    await service.exchange.catch_up(session)

        for session in sessions:
            with suppress(SubagentError):
                await self._runtime.guard(stop(session))

    def _on_session_event(self, params: Any) -> None:
        session, event = params["sessionId"], params["event"]
        if (task := self._tasks.get(session)) and event["type"] in log.FIELDS:
            for news in log.read(task.fold, event):
                if isinstance(news, log.Ending):
                    task.ending = news
        elif event["type"] == "tool/call":
            self._runtime.events.on_tool(session, event["data"]["name"])


def _as_json(value: Any) -> Any:
    if isinstance(value, Model):
        return value.dump()
    return dict(value) if isinstance(value, Mapping) else os.fspath(value)


def _ignore(_: object) -> None:
    pass
