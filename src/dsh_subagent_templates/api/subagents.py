"""The asynchronous API."""

import asyncio
import collections
import inspect
import json
import os
import tempfile
import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, overload

from pydantic import BaseModel

from ..backends import Conversation, Provider, Registry, Request
from ..backends.sessions import session_providers
from ..core.children import checks, run_ids
from ..core.children.child import is_outdated
from ..core.config.catalog import ROW, Entry
from ..core.config.models import Budget, Model, Route, Template
from ..core.config.validation import parse
from ..core.errors import CallError, ConfigError, HostError, Problem
from ..core.life.reports import Outcome
from ..equipment.functions import Functions
from ..profile import embedded, host
from ..profile.layout import Profile, find_home
from ..profile.patches import default_route, read_row
from . import runtime
from .answers import Answer
from .approvals import QUESTION_TOOL, Answerer, OnApproval
from .backlog import reading
from .backlog.backlog import Backlog, BacklogRequest
from .backlog.reading import Tasks
from .backlog.results import BacklogResult, TaskResult
from .batch import Batch, Ended
from .batch_input import BatchInput
from .batch_progress import Bar, Bars
from .events import Event, EventStream
from .mailbox import Mailbox
from .session_conversation import SessionConversation
from .subagent import Subagent
from .top_agent import TopAgent
from .totals import Totals

M = TypeVar("M", bound=BaseModel)
K = TypeVar("K")
Folder = str | os.PathLike[str]
Keyed = Mapping[K, str] | Iterable[tuple[K, str]]


class Subagents:
    """A DSH with the plugin, for the length of an `async with` block.

    It starts from the configuration of `dsh-subagents web`. `templates` and the keys of `config` replace
    those of that configuration, `patch` adds rows to it, and `env` adds to DSH's environment.
    `route` is that of the agent of `run`, and of templates that inherit theirs. `budget` bounds all that
    is done within the block, together. `on_approval` answers every agent's approvals and questions.
    With a `run_id`, a later process with the same id has the children of `spawn` and `map`, and their answers.
    `functions` become tools of the templates that name them.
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
        budget: Budget | Mapping[str, Any] | None = None,
        on_approval: OnApproval | None = None,
        run_id: str | None = None,
        functions: Iterable[Callable[..., Any]] = (),
    ) -> None:
        if not (on_approval is None or callable(on_approval)):
            raise CallError(f"`on_approval` must be a function of an `Approval`, not {on_approval!r}.")
        overrides = {**(config or {}), **({} if templates is None else {"templates": list(templates)})}
        self._overrides: dict[str, Any] = json.loads(json.dumps(overrides, default=_as_json))
        self._registry = Registry([*session_providers(self._open_conversation), *providers])
        self._functions = Functions(functions)
        self._budget = parse(Budget, dict(budget)) if isinstance(budget, Mapping) else budget
        self._settings = Profile(find_home(home))
        self._route = route
        self._cwd = Path(cwd or ".").expanduser().resolve()
        self._env = dict(env or {})
        self._answerer = Answerer(on_approval) if on_approval else None
        self._patch = [QUESTION_TOOL, *patch] if on_approval else list(patch)
        self._stack = AsyncExitStack()
        self._started: runtime.Runtime | None = None
        self._running: dict[str, TopAgent] = {}
        self._latest: TopAgent | None = None
        self._run_ids: list[str] = []
        self._parent_id = None if run_id is None else run_ids.named(run_id)
        self._mailbox: Mailbox | None = None
        self._passing: Mailbox | None = None
        self._batches: weakref.WeakSet[Batch] = weakref.WeakSet()
        self._bars = Bars()

    async def __aenter__(self) -> Self:
        if self._started:
            raise CallError("A `Subagents` starts only once: make a new one.")
        async with AsyncExitStack() as stack:
            self._started = started = await self._start(stack)
            started.service.set_cap(self._budget)
            await started.guard(started.service.take_approvals(self._answerer))
            await started.guard(self._initialize())
            if self._parent_id:
                await started.guard(self._own_mailbox().caller())
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, raised: type[BaseException] | None = None, *_: object) -> None:
        outcome: Outcome = "completed" if not raised else "failed" if issubclass(raised, Exception) else "interrupted"
        async with self._stack:
            for agent in list(self._running.values()):
                await agent.end("interrupted")
            for batch in list(self._batches):
                await batch.close()
            for mailbox in filter(None, (self._passing, self._mailbox)):
                await mailbox.close(outcome)

    @property
    def totals(self) -> Totals:
        """So far. It can still be read after the block has ended."""
        if self._started is None:
            return Totals()
        spent, denied = self._started.service.totals()
        return Totals(
            run_ids=tuple(self._run_ids),
            usage=spent.tokens,
            cost=spent.cost,
            estimated=spent.estimated > 0,
            denied=tuple(denied),
        )

    @property
    def registry(self) -> Registry:
        """Every provider, with `spawn` and `fork` running on this DSH. Each child's turns fire its events."""
        return self._registry

    async def run(self, task: str) -> Answer[str]:
        """Give a task to a new agent that can delegate, and wait for the end of its whole tree.

        Cancelling the call stops it and all below it.
        """
        checks.check_text("task", task)
        running, agent = self._runtime, TopAgent(self._runtime, self._top_route)
        await running.guard(running.service.runs.begin(agent.id, task, str(self._cwd), self._top_route))
        return await self._follow(agent, task)

    @overload
    async def spawn(
        self,
        template: str | Template,
        prompt: str,
        *,
        name: str | None = None,
        cwd: Folder | None = None,
        start_from: "str | Subagent[Any] | None" = None,
    ) -> Subagent[Any]: ...

    @overload
    async def spawn(
        self,
        template: str | Template,
        prompt: str,
        *,
        name: str | None = None,
        cwd: Folder | None = None,
        start_from: "str | Subagent[Any] | None" = None,
        output: type[M],
    ) -> Subagent[M]: ...

    async def spawn(
        self,
        template: str | Template,
        prompt: str,
        *,
        name: str | None = None,
        cwd: Folder | None = None,
        start_from: "str | Subagent[Any] | None" = None,
        output: type[M] | None = None,
    ) -> Subagent[Any]:
        """Start a child of your own, or queue it at the cap. With `output`, it must answer in that shape.

        `start_from`, another child or its name, gives the new one that child's unmerged work.
        """
        _check_output(output)
        sibling = start_from if start_from is None or isinstance(start_from, str) else start_from.name
        return await self._runtime.guard(self._spawn(template, prompt, name, output, cwd, sibling))

    @overload
    def map(  # type: ignore[overload-overlap]  # a mapping is also an iterable of its keys
        self, template: str | Template, prompts: Keyed[K], *, output: type[M], retries: int = 0, progress: bool = True
    ) -> AsyncGenerator[tuple[K, Answer[M]], None]: ...

    @overload
    def map(
        self,
        template: str | Template,
        prompts: Iterable[str],
        *,
        output: type[M],
        retries: int = 0,
        progress: bool = True,
    ) -> AsyncGenerator[tuple[int, Answer[M]], None]: ...

    @overload
    def map(
        self, template: str | Template, prompts: Keyed[Any] | Iterable[str], *, retries: int = 0, progress: bool = True
    ) -> AsyncGenerator[tuple[Any, Answer[Any]], None]: ...

    def map(
        self,
        template: str | Template,
        prompts: Keyed[Any] | Iterable[str],
        *,
        output: type[BaseModel] | None = None,
        retries: int = 0,
        progress: bool = True,
    ) -> AsyncGenerator[Ended, None]:
        """Give each prompt to a child of its own, and yield each key with its `Answer` as they end.

        `prompts` is a mapping, or an iterable of prompts or of `(key, prompt)` pairs, and is read lazily. An item that
        does not complete is given to a new child, `retries` times. Leaving the loop stops those at work.
        """
        return _answers(*self._batch(template, prompts, output=output, retries=retries, progress=progress))

    async def work(
        self,
        tasks: Tasks,
        *,
        branch: str | None = None,
        template: str | Template = "coder",
        retry: bool = False,
        dry_run: bool = False,
        checks: int | None = None,
        on_task: Callable[[TaskResult], object] | None = None,
    ) -> BacklogResult:
        """Give each task to an isolated child, and put the work that passes on `branch`, one commit for each task.

        `tasks` is a task file, or a list of prompts or of mappings with the keys of a YAML task. A later call with the
        same branch goes on where this one ended, and with `retry` takes up the failures. `checks` says how many checks
        may run at once. `on_task` is told each change of a task.
        """
        if checks is not None and (type(checks) is not int or checks < 1):
            raise CallError(f"`checks` must be a whole number above 0, not {checks!r}.")
        listed = reading.from_program(self._settings.home, self._cwd, tasks)
        name = Path(tasks).stem if isinstance(tasks, str | os.PathLike) else run_ids.short_id(self._parent_id or "")
        request = BacklogRequest(
            tasks=listed,
            branch=reading.default_branch(name) if branch is None else branch,
            template=template if isinstance(template, str) else Entry(template, ROW),
            retry=retry,
            dry_run=dry_run,
            checks=checks,
            on_task=on_task,
        )
        return await self._runtime.guard(self._backlog(request).run())

    def events(self) -> AsyncIterator[Event]:
        """What happens to every child from this call on. It ends when DSH stops."""
        return EventStream(self._runtime.events)

    @property
    def _runtime(self) -> runtime.Runtime:
        if self._started is None:
            raise CallError("DSH is not running: use `Subagents` in an `async with` block.")
        return self._started

    @property
    def _top_route(self) -> Route:
        self._route = self._route or default_route(self._settings)
        return self._route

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
            functions=self._functions,
            notifications=collections.defaultdict(lambda: _ignore, {"session.event": self._on_session_event}),
        )
        try:
            return await stack.enter_async_context(starting)
        except ConfigError as error:
            ours = [(key,) for key in self._overrides]
            raise ConfigError(p if p.path[:1] in ours else row.locate(p) for p in error.problems) from None

    async def _initialize(self) -> None:
        route = self._top_route
        try:
            await self._runtime.process.call("initialize", cwd=str(self._cwd), **route.dump())
        except HostError as error:
            raise HostError(f"The route {route} cannot be used: {error}") from None

    async def _spawn(
        self,
        template: str | Template,
        prompt: str,
        name: str | None,
        output: type[BaseModel] | None,
        cwd: Folder | None,
        start_from: str | None,
    ) -> Subagent[Any]:
        mailbox, find = self._own_mailbox(), partial(self._entry, template, output)
        child = await mailbox.spawn(find, prompt, name, None if cwd is None else os.fspath(cwd), start_from)
        caller = await mailbox.caller()
        outdated = mailbox.is_durable and is_outdated(child.spec, (await find()).template, caller)
        return Subagent(self._runtime, child, output, caller, outdated=outdated)

    def _backlog(self, request: BacklogRequest) -> Backlog:
        return Backlog(self._runtime, self._cwd, request, self._run_ids.append)

    def _batch(
        self,
        template: str | Template,
        prompts: Keyed[Any] | Iterable[str],
        *,
        output: type[BaseModel] | None = None,
        retries: int = 0,
        progress: bool = True,
    ) -> tuple[Batch, BatchInput]:
        _check_output(output)
        if type(retries) is not int or retries < 0:
            raise CallError(f"`retries` must be a whole number, 0 or more, not {retries!r}.")
        mailbox = self._own_mailbox()
        source = BatchInput(prompts, durable=mailbox.is_durable)
        bar = Bar(self._bars, source.size, wanted=progress)
        batch = Batch(self._runtime, mailbox, lambda: self._entry(template, output), output, retries, bar)
        self._batches.add(batch)
        return batch, source

    async def _entry(self, template: str | Template, output: type[BaseModel] | None) -> Entry:
        if not isinstance(template, str):
            found = Entry(template, ROW)
        else:
            found = checks.find_template(await self._runtime.service.settings.catalog(str(self._cwd)), template)
        schema = {"output_schema": output.model_json_schema()} if output else {}
        return replace(found, template=found.template.model_copy(update=schema))

    async def _follow(self, agent: TopAgent, task: str) -> Answer[str]:
        self._running[agent.id] = self._latest = agent
        self._run_ids.append(agent.id)
        try:
            return await agent.run(task)
        finally:
            del self._running[agent.id]

    async def _open_conversation(self, backend: str, request: Request) -> Conversation:
        if self._parent_id:  # no later process could take up a run of the registry
            self._passing = self._passing or Mailbox(self._runtime, self._run_ids.append)
        return SessionConversation(self._runtime, self._passing or self._own_mailbox(), backend, request)

    def _own_mailbox(self) -> Mailbox:
        self._mailbox = self._mailbox or Mailbox(self._runtime, self._run_ids.append, self._parent_id)
        return self._mailbox

    def _on_session_event(self, params: Any) -> None:
        session, event = params["sessionId"], params["event"]
        if agent := self._running.get(session):
            agent.read(event)
        elif self._started:
            self._started.events.on_logged(session, event)


async def _answers(batch: Batch, source: BatchInput) -> AsyncGenerator[Ended, None]:
    try:
        while ended := await batch.next(source.take(batch.room)):
            yield ended
        source.finish()
    finally:
        source.close()
        await batch.close()


def _check_output(output: object) -> None:
    if output and not (inspect.isclass(output) and issubclass(output, BaseModel)):
        raise CallError(f"`output` must be a pydantic model, not {output!r}: make that a field of one.")


def _as_json(value: Any) -> Any:
    if isinstance(value, Model):
        return value.dump()
    return dict(value) if isinstance(value, Mapping) else os.fspath(value)


def _ignore(_: object) -> None:
    pass
