"""One child on an outside backend: its conversation, what it has been told, and when its process rests."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict

from ...backends import BackendError, ContinuableProvider, Conversation, Progress, Registry, Request, Result, Run
from ...backends.needs import request_for
from ...core import wording
from ...core.children.child import Child
from ...core.children.scope import equipped_filter
from ...core.errors import CallError, SubagentError
from ...core.messages.message import RESUME_SUFFIX
from ...core.wording import work_wording
from ...host.client import Host
from ...host.outside_protocol import Chunk, Finish
from ...host.rpc import log_failure
from ...store import Store
from ..commands.send import Sending
from ..ledger import Ledger
from ..requests.approvals import Approvals
from ..resources.checkouts import ChildCheckouts
from ..resources.equipment import Equipping
from ..resources.schema_checks import SchemaChecks
from ..resources.surroundings import Surroundings
from .chunks import Steps, failure
from .inherited import history_of
from .meter import Meter

_UNCHECKED = "it was stopped, because its budget could not be checked while the database was locked or full."
_CUT_OFF = "its turn was stopped by a restart of the plugin, and is not run again."


class Memory(BaseModel):
    """Stored, so that no message is given to the agent twice, and none that DSH has logged is left out."""

    model_config = ConfigDict(defer_build=True)

    conversation: str | None = None
    began: bool = False
    """The agent has produced something, so it has a history that must not be lost in silence."""
    heard: list[str] = []
    """The ids of the messages since the last answer. DSH offers them again after a failed step."""
    waiting: list[str] = []


def state_dir(home: Path, backend: str) -> Path:
    folder = home / "subagent-backends" / quote(backend, safe="").replace(".", "%2E")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def as_result(error: BaseException) -> Result:
    """A broken backend fails its own child, and nothing else."""
    if isinstance(error, SubagentError):
        return Result(stop_reason="error", error=str(error))
    log_failure("a backend failed", error)
    return Result(stop_reason="error", error=f"the backend raised {type(error).__name__}: {error}")


@dataclass
class OutsideChild:
    _host: Host
    _store: Store
    _ledger: Ledger
    _registry: Registry
    _schemas: SchemaChecks
    _checkouts: ChildCheckouts
    _surroundings: Surroundings
    _equipping: Equipping
    _approvals: Approvals
    _sending: Sending
    _meter: Meter
    _child: Child
    on_closed: Callable[[], object] = lambda: None

    def __post_init__(self) -> None:
        child = self._child
        self._meter.cut_off = self._cut_off
        self._backend = str(child.spec.template.backend)
        self._memory = Memory.model_validate(self._store.children.backend_state(child.id) or {})
        self._conversation: Conversation | None = None
        self._steps: Steps | None = None
        self._listener: Steps | None = None
        """Where progress goes. An agent that is still stopping must not write into the next turn."""
        self._turn: asyncio.Task[None] | None = None
        self._resting: asyncio.Task[None] | None = None
        self._noting: asyncio.Task[None] | None = None
        self._busy = asyncio.Lock()
        """Held through a turn, its stop included, and through a close."""
        self._run: Run | None = None
        """While the agent is answering."""
        self._unchecked = False

    @property
    def is_irreplaceable(self) -> bool:
        """Its conversation exists only for as long as it stays open."""
        return bool(self._conversation and not self._conversation.resumable)

    async def step(self, messages: Mapping[str, str], *, continuing: bool, again: bool) -> AsyncIterator[Chunk]:
        memory = self._memory
        if self._resting:
            self._resting.cancel()
        if news := [text for id_, text in messages.items() if id_ not in memory.heard]:
            # An agent that was cut off before it did anything may have kept nothing of the task to go on with.
            anew = not memory.began and any(id_.endswith(RESUME_SUFFIX) for id_ in messages)
            memory.heard, memory.waiting = list(messages), [*messages.values()] if anew else [*memory.waiting, *news]
            await self._save()
        if self._steps is None and (continuing or (again and not memory.waiting)):
            yield failure(f"{_CUT_OFF} {self._way_on()}")
            return
        steps = self._steps = self._steps or Steps(join_answers=self._child.spec.template.output_schema is None)
        if steps.working:
            await self._steer()
        elif memory.waiting and not steps.failed:
            steps.working = True
            self._turn = asyncio.create_task(self._work(steps))
        else:
            steps.events.put_nowait(Result())
        async for chunk in steps.next(lambda: bool(memory.waiting)):
            if isinstance(chunk, Finish):
                await self._meter.flush()  # the next step is checked against the budget
            yield chunk

    def rest(self, *, unloaded: bool) -> None:
        """DSH's turn is over, for whatever reason, so the agent's must be too."""
        turn, self._turn, self._steps = self._turn, None, None
        for task in filter(None, (turn, self._resting)):
            task.cancel()
        self._resting = asyncio.create_task(self._idle(unloaded))

    async def close(self) -> None:
        self.rest(unloaded=True)
        assert self._resting
        await asyncio.wait([self._resting])

    def _way_on(self) -> str:
        with contextlib.suppress(CallError):
            if isinstance(self._registry.get(self._backend), ContinuableProvider):
                return "A message continues it."
        return "Start a new subagent."

    async def _work(self, steps: Steps) -> None:
        async with self._busy:
            self._listener, result = steps, None
            try:
                result = await self._answer()
            except Exception as error:
                result = as_result(error)
            finally:
                self._listener = None
                await self._meter.end_turn(answered=result is not None and result.stop_reason == "completed")
                await self._note()
        self._approvals.note_outside(self._child, result.denied)
        steps.events.put_nowait(result)

    async def _answer(self) -> Result:
        memory = self._memory
        if not self._conversation and isinstance(self._registry.get(self._backend), ContinuableProvider):
            self._conversation = await self._open()
        # Committed first: after a crash the turn is lost, never repeated.
        prompt, memory.waiting = "\n\n".join(memory.waiting), []
        await self._save()
        await self._meter.begin_turn(counts=self._registry.get(self._backend).capabilities.usage)
        if self._conversation:
            return await self._finish(self._registry.follow(self._backend, self._conversation, prompt))
        if memory.began:
            raise CallError(f"backend `{self._backend}` answers once and takes no follow-up. Start a new subagent.")
        result = await self._finish(await self._registry.start(self._backend, await self._request(prompt=prompt)))
        schema = self._child.spec.template.output_schema
        if schema is None or result.stop_reason != "completed":
            return result
        if mistake := (await self._schemas.read(result.text, schema)).mistake:
            cause = f"its answer does not match the output schema, and it cannot be asked again: {mistake}"
            return Result(result.text, "error", cause)
        return result

    async def _finish(self, run: Run) -> Result:
        self._run, self._unchecked = run, False
        try:
            result = await run.result
        finally:
            self._run = None
            self._memory.began |= self._conversation is None
            await run.dispose()
        self._memory.began |= result.stop_reason == "completed"
        if self._unchecked and result.stop_reason == "aborted":
            return Result(stop_reason="error", error=f"{_UNCHECKED} {self._way_on()}")
        return result

    async def _cut_off(self) -> None:
        if self._run:
            self._unchecked = True
            await self._run.dispose()

    async def _open(self) -> Conversation:
        memory = self._memory
        try:
            return await self._registry.open(self._backend, await self._request(conversation=memory.conversation))
        except BackendError:
            if memory.began or not memory.conversation:
                raise
            return await self._registry.open(self._backend, await self._request())

    async def _steer(self) -> None:
        memory = self._memory
        if not (memory.waiting and self._conversation and self._run):
            return
        texts, memory.waiting = memory.waiting, []
        await self._save()
        taken = False
        with contextlib.suppress(Exception):
            taken = self._run is not None and await self._conversation.steer("\n\n".join(texts))
        if not taken:
            memory.waiting = [*texts, *memory.waiting]
            await self._save()

    async def _idle(self, unloaded: bool) -> None:
        children = self._store.children
        if not unloaded:
            keep = self.is_irreplaceable
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(None if keep else self._registry.idle_seconds(self._backend)):
                    await self._ledger.feed.until(lambda: (children.get(self._child.id) or self._child).ended)
        await asyncio.shield(self._release())
        await self._meter.flush()
        self.on_closed()

    async def _release(self) -> None:
        async with self._busy:
            conversation, self._conversation = self._conversation, None
            try:
                if conversation:
                    await conversation.close()
            except Exception as error:
                log_failure("a backend failed to close", error)

    async def _request(self, *, prompt: str = "", conversation: str | None = None) -> Request:
        child, spec = self._child, self._child.spec
        inherits = spec.fork_before is not None
        equipping = self._equipping
        request = request_for(spec.template, spec.rights.sandbox, self._surroundings.hidden(child, with_code=True))
        if lack := equipping.lack(spec):
            raise CallError(f"it {lack}")
        equipping.forget(child.id)  # each process of the agent gets the notes as they are then
        return replace(
            request,
            persona="\n\n".join(filter(None, [request.persona, equipping.briefing(child)])) or None,
            tool_filter=equipped_filter(spec.template),
            tools=equipping.tools(spec),
            prompt=prompt,
            name=child.name,
            cwd=Path(spec.cwd),
            workspace=Path(spec.root),
            isolated=self._checkouts.is_private(child),
            hide=(spec.hiding.entries if spec.hiding else ()) or None,
            project=self._surroundings.project(child),
            env=self._surroundings.variables(child),
            launcher=self._surroundings.launcher(child),
            parents_folders=self._surroundings.parents_folders(child),
            context=wording.child_context(child.name, inherits=inherits)
            + work_wording.context(spec, *self._surroundings.dependencies(child)),
            history=await history_of(self._host, child.parent, spec.fork_before),
            conversation_id=conversation,
            session_id=child.id,
            state_dir=state_dir(self._store.home, self._backend),
            report=self._report,
            ask_parent=self._ask,
        )

    async def _ask(self, question: str) -> None:
        await self._sending.ask_parent(self._child.id, question, key=uuid.uuid4().hex)

    def _report(self, progress: Progress) -> None:
        self._meter.note(progress)
        if self._listener is None:
            return
        self._listener.events.put_nowait(progress)
        if not self._memory.began:
            self._memory.began = True
            self._noting = asyncio.create_task(self._note())

    async def _note(self) -> None:
        """A save whose failure must not cost the answer."""
        try:
            await self._save()
        except Exception as error:
            log_failure("a backend's state was not saved", error)

    async def _save(self) -> None:
        if self._conversation:
            self._memory.conversation = self._conversation.id
        async with self._ledger.write():
            self._store.children.set_backend_state(self._child.id, self._memory.model_dump())
