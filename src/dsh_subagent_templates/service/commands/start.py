"""Starts children."""

import contextlib
import uuid
from dataclasses import dataclass, field, replace

from ...core import wording
from ...core.children import checks
from ...core.children.child import ID_PREFIX, Child
from ...core.errors import CallError, HostError
from ...core.life.states import SessionState, Trigger
from ...store import Store
from ...store.runs import RunRecord
from .. import commit_points
from ..ledger import Ledger
from ..reconciler.provisioning import Provisioning
from ..reconciler.scheduler import Scheduler
from ..reconciler.sessions import Sessions
from ..reconciler.workers import Locks
from ..resources.prices import Prices
from .admission import Admission
from .order import Order
from .resume import Resuming
from .specs import Specs
from .successors import Successors


@dataclass
class Starting:
    _store: Store
    _ledger: Ledger
    _prices: Prices
    _sessions: Sessions
    _provisioning: Provisioning
    _scheduler: Scheduler
    _specs: Specs
    _successors: Successors
    _admission: Admission
    _resuming: Resuming
    _arrivals: Locks = field(default_factory=Locks)

    async def start(self, order: Order) -> Child:
        """Returns once the child has a session or a place in the queue."""
        checks.check_name(order.name)
        checks.check_text("prompt", order.prompt)
        if earlier := await self._repeated(order):
            return earlier
        id_ = f"{ID_PREFIX}{uuid.uuid4()}"
        prompted = False
        try:
            with self._scheduler.starting(id_):
                # Keeps the queue in order of arrival, though each call waits on the host.
                async with self._arrivals[order.caller.id]:
                    if earlier := self._store.children.created_by(order.key) or await self._repeated(order):
                        return earlier
                    child = await self._record(await self._prepare(id_, order), order)
                commit_points.reached("child-recorded", id_)
                if child.state is SessionState.WORKING:
                    await self._open(child)
                    prompted = await self._sessions.prompt_new(id_)
                self._prices.load()  # while the child works, so that its result need not wait
                return child
        finally:
            now = self._store.children.get(id_) if prompted else None
            timed = now and now.spec.template.budget and now.spec.template.budget.seconds
            self._scheduler.hint(id_, urgent=not now or now.state is not SessionState.WORKING or bool(timed))

    async def _repeated(self, order: Order) -> Child | None:
        child = self._store.children.named(order.caller.id, order.name) if order.repeatable else None
        if child is None or child.ended:
            return None
        if difference := _difference(child, order):
            raise CallError(
                f"Subagent {wording.quote(child.name)} already exists, with another {difference}. Nothing was started. "
                "Choose another name, or delete that one first."
            )
        if child.state is SessionState.PAUSED:
            async with self._ledger.write() as writing:
                self._resuming.resume(writing, child.id)
        return self._store.children.get(child.id)

    async def _prepare(self, id_: str, order: Order) -> Child:
        caller, me = order.caller, self._store.children.get(order.caller.id)
        ancestors = (*me.ancestors, me.id) if me else (caller.id,)
        spec = await self._successors.add_to(await self._specs.make(id_, order, ancestors), order, ancestors)
        if namesake := self._store.children.named(caller.id, order.name):
            await self._scheduler.survey([namesake])
        if caller.id not in self._sessions.mailboxes and not self._store.cursors.has(caller.id):
            # The parent's log is read from here on, so that no receipt can fall before the cursor.
            await self._sessions.catch_up(caller.id)
        return Child(id_, ancestors, order.name, spec, SessionState.IDLE, 0, order.key if order.foreground else None)

    async def _record(self, child: Child, order: Order) -> Child:
        children = self._store.children
        async with self._ledger.write() as writing:
            if namesake := children.named(child.parent, child.name):
                if not namesake.ended:
                    raise CallError(wording.name_taken(child.name), code="name-taken", subject=child.name)
                children.free_name(namesake.id, order.key)
                writing.apply(namesake.id, Trigger.DELETE)  # the reconciler releases what it holds
            self._admission.check_may_work(writing, child.parent, by_person=order.by_person)
            if not order.paced:
                self._admission.check_room(writing, child.parent)
            self._store.runs.add(RunRecord(child.top, "session", "", order.caller.root, writing.now))
            children.add(replace(child, created_at=writing.now), order.key)
            writing.send_down(child, f"{child.id}/prompt", order.prompt)
            child = children.get(child.id) or child
            if child.state is SessionState.QUEUED and child.spec.template.pool:
                # Quotas will have changed by the time it starts.
                children.set_spec(child.id, child.spec.model_copy(update={"route": None}))
        return child

    async def _open(self, child: Child) -> None:
        """A child whose call fails here never was, so nothing of it stays on record."""
        try:
            await self._provisioning.acquire(child)
        except (CallError, HostError) as error:
            with contextlib.suppress(HostError):
                await self._provisioning.release(child)  # in case it got as far as a session
            async with self._ledger.write() as writing:
                writing.apply(child.id, Trigger.DELETE)
                writing.apply(child.id, Trigger.RELEASED)
                self._store.runs.remove([child.id])
                if not self._store.children.is_parent(child.top):
                    self._store.runs.forget_session(child.top)
                writing.announce(child.parent)
            raise CallError(f"Subagent {wording.quote(child.name)} could not be started: {error}") from None


def _difference(child: Child, order: Order) -> str | None:
    """A template is known by its id, so that mending its route or budget does not cost a run its answers."""
    had, wanted = child.spec.ordered, order.template
    if had.id != (wanted if isinstance(wanted, str) else wanted.template.id):
        return "template"
    if not isinstance(wanted, str) and had.output_schema != wanted.template.output_schema:
        return "output schema"
    return None if child.spec.order == order.digest else "prompt, folder or `start_from`"
