"""Starts children."""

import contextlib
import hashlib
import json
import uuid
from dataclasses import dataclass, field

from ..backends import ContinuableProvider
from ..core.children import checks
from ..core.children.child import ID_PREFIX, Caller, Child
from ..core.children.lifecycle import ChildState, Trigger
from ..core.children.scope import may_delegate
from ..core.config.catalog import Entry
from ..core.delivery import wording
from ..core.delivery.messages import Kind, Message
from ..core.errors import CallError, HostError
from ..store.runs import Run
from . import commit_points, pausing
from .admission import check_may_work, check_room
from .engine import Engine
from .placing import place
from .reconciler.feed import Change
from .reconciler.workers import Locks
from .specs import Specs


@dataclass(frozen=True, kw_only=True)
class Order:
    """One call for a new child."""

    caller: Caller
    name: str
    template: str | Entry
    prompt: str
    key: str
    """The same key gives the same child."""
    cwd: str | None = None
    """Relative to the caller's."""
    foreground: bool = False
    """Its first result is kept for this call."""
    by_person: bool = False
    from_registry: bool = False
    max_depth: int | None = None
    """How many further levels it may delegate, within `maxDepth`."""
    repeatable: bool = False
    """A child of this name that was ordered in the same way is returned, instead of refusing the name."""
    continues: bool = False
    """`onRestart` is `continue`, unless its template says otherwise or its backend cannot."""
    paced: bool = False
    """Its caller bounds its own queue, so it waits for a slot whatever `whenFull` says."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.prompt, self.cwd]).encode()).hexdigest()[:32]


@dataclass
class Delegation:
    _engine: Engine
    _arrivals: Locks = field(default_factory=Locks)

    async def start(self, order: Order) -> Child:
        engine = self._engine
        checks.check_name(order.name)
        checks.check_text("prompt", order.prompt)
        if earlier := await self._repeated(order):
            return earlier
        id_ = f"{ID_PREFIX}{uuid.uuid4()}"
        prompted = False
        try:
            with engine.scheduler.starting(id_):
                # Keeps the queue in order of arrival, though each call waits on the host.
                async with self._arrivals[order.caller.id]:
                    if earlier := engine.store.children.created_by(order.key) or await self._repeated(order):
                        return earlier
                    child = await self._record(await self._prepare(id_, order), order)
                commit_points.reached("child-recorded", id_)
                if child.state is ChildState.WORKING:
                    await self._open(child)
                    prompted = await engine.sessions.prompt_new(id_)
                engine.parts.prices.load()  # while the child works, so that its result need not wait
                return child
        finally:
            now = engine.store.children.get(id_) if prompted else None
            timed = now and now.spec.template.budget and now.spec.template.budget.seconds
            engine.scheduler.hint(id_, urgent=not now or now.state is not ChildState.WORKING or bool(timed))

    async def _repeated(self, order: Order) -> Child | None:
        engine = self._engine
        child = engine.store.children.named(order.caller.id, order.name) if order.repeatable else None
        if child is None or child.ended:
            return None
        if difference := _difference(child, order):
            raise CallError(
                f"Subagent {wording.quote(child.name)} already exists, with another {difference}. Nothing was started. "
                "Choose another name, or delete that one first."
            )
        if pausing.is_paused(engine, child.id):
            async with engine.ledger.write():
                pausing.resume(engine, child.id)
        return engine.store.children.get(child.id)

    async def _prepare(self, id_: str, order: Order) -> Child:
        engine, caller, entry = self._engine, order.caller, order.template
        me = engine.store.children.get(caller.id)
        if not may_delegate(engine.settings.config, me):
            raise CallError(
                "This session may not delegate any deeper (`maxDepth`). Do the task yourself.", code="too-deep"
            )
        if isinstance(entry, str):
            entry = checks.find_template(await engine.settings.catalog(caller.root), entry)
        if namesake := engine.store.children.named(caller.id, order.name):
            await engine.scheduler.survey([namesake])
        ancestors = (*me.ancestors, me.id) if me else (caller.id,)
        spec = await Specs(engine).make(entry, caller)
        spec = await place(engine.isolating.checkouts, id_, spec, caller, order.cwd)
        if order.repeatable:
            spec = spec.model_copy(update={"order": order.digest})
        if order.continues and isinstance(engine.settings.registry.of(spec.template), ContinuableProvider):
            template = spec.template.model_copy(update={"on_restart": spec.template.on_restart or "continue"})
            spec = spec.model_copy(update={"template": template})
        spec = await engine.equipping.settle(entry, spec, caller, ancestors[0])
        if order.from_registry:
            deepest = None if order.max_depth is None else len(ancestors) + order.max_depth
            spec = spec.model_copy(update={"from_registry": True, "deepest": deepest})
        if not engine.scheduler.is_mailbox(caller.id) and not engine.store.cursors.has(caller.id):
            # The parent's log is read from here on, so that no receipt can fall before the cursor.
            await engine.sessions.catch_up(caller.id)
        return Child(
            id_, ancestors, order.name, spec, ChildState.IDLE, engine.now(), order.key if order.foreground else None
        )

    async def _record(self, child: Child, order: Order) -> Child:
        engine = self._engine
        children, ledger = engine.store.children, engine.ledger
        async with ledger.write():
            if namesake := children.named(child.parent, child.name):
                if not namesake.ended:
                    raise CallError(wording.name_taken(child.name), code="name-taken", subject=child.name)
                self._forget(namesake.id, order.key)
            check_may_work(engine, child.parent, by_person=order.by_person)
            if not order.paced:
                check_room(engine, child.parent)
            engine.store.runs.add(Run(child.top, "session", "", order.caller.root, engine.now()))
            children.add(child, order.key)
            prompt = Message(
                f"{child.id}/prompt", Kind.PROMPT, child.parent, child.id, child.name, order.prompt, engine.now()
            )
            ledger.post(prompt)
            child = children.get(child.id) or child
            if child.state is ChildState.QUEUED and child.spec.template.pool:
                # Quotas will have changed by the time it starts.
                children.set_spec(child.id, child.spec.model_copy(update={"route": None}))
        return child

    def _forget(self, id_: str, key: str) -> None:
        """Within a write, for a child that has ended: the reconciler releases what it holds."""
        self._engine.store.children.free_name(id_, key)
        self._engine.ledger.apply(id_, Trigger.DELETE)

    async def _open(self, child: Child) -> None:
        engine = self._engine
        try:
            await engine.provisioning.acquire(child)
        except (CallError, HostError) as error:
            with contextlib.suppress(HostError):
                await engine.provisioning.release(child)  # in case it got as far as a session
            async with engine.ledger.write():
                engine.store.outbox.remove_all_to(child.id)
                engine.ledger.apply(child.id, Trigger.DELETE)
                engine.ledger.apply(child.id, Trigger.RELEASED)
                engine.store.remove_child(child)
                engine.ledger.announce(Change("log", child.parent))
            raise CallError(f"Subagent {wording.quote(child.name)} could not be started: {error}") from None


def _difference(child: Child, order: Order) -> str | None:
    """A template is known by its id, so that mending its route or budget does not cost a run its answers."""
    had, wanted = child.spec.template, order.template
    if had.id != (wanted if isinstance(wanted, str) else wanted.template.id):
        return "template"
    if not isinstance(wanted, str) and had.output_schema != wanted.template.output_schema:
        return "output schema"
    return None if child.spec.order == order.digest else "prompt or folder"
