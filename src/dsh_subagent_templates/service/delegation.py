"""Starts children, and waits for a foreground result."""

import contextlib
import time
import uuid
from dataclasses import dataclass, field

from ..core.children import checks
from ..core.children.child import ID_PREFIX, Caller, Child, ChildState, Spec, rights_for
from ..core.children.scope import may_delegate
from ..core.config.catalog import Entry
from ..core.delivery import wording
from ..core.delivery.messages import Kind, Message
from ..core.errors import CallError, HostError
from ..core.limits import QUEUED_PER_PARENT
from ..host.client import Host
from ..store import Store
from . import commit_points
from .reconciler.feed import Change, Feed
from .reconciler.ledger import Ledger
from .reconciler.scheduler import Delivery
from .reconciler.sessions import Exchange
from .reconciler.workers import Locks
from .routing.routes import Routing
from .settings import Settings


@dataclass
class Delegation:
    _host: Host
    _store: Store
    _settings: Settings
    _ledger: Ledger
    _feed: Feed
    _exchange: Exchange
    _delivery: Delivery
    _routing: Routing
    _arrivals: Locks = field(default_factory=Locks)

    async def start(
        self, caller: Caller, name: str, template: str | Entry, prompt: str, *, key: str, foreground: bool = False
    ) -> Child:
        """Returns once it has a session or a place in the queue. The same `key` gives the same child."""
        checks.check_name(name)
        checks.check_text("prompt", prompt)
        id_ = f"{ID_PREFIX}{uuid.uuid4()}"
        self._delivery.starting.add(id_)
        prompted = False
        try:
            # Keeps the queue in order of arrival, though each call waits on the host.
            async with self._arrivals[caller.id]:
                if earlier := self._store.children.created_by(key):
                    return earlier
                child = await self._prepare(id_, caller, name, template, key if foreground else None)
                child = await self._record(child, prompt, key)
            commit_points.reached("child-recorded", id_)
            if child.state is ChildState.WORKING:
                await self._open(child)
                prompted = await self._exchange.prompt_new(id_)
            return child
        finally:
            self._delivery.starting.discard(id_)
            self._delivery.hint(id_, urgent=not prompted)

    async def result(self, child: Child, key: str) -> Message:
        """A foreground child's first result. If this is cancelled, the result comes as a notice."""

        def look() -> Message | None:
            if held := self._store.outbox.held_for(child.parent, key):
                return held
            now = self._store.children.get(child.id)
            if now is None or now.deleted:
                raise CallError(f"Subagent {wording.quote(child.name)} was deleted before it finished.")
            if now.ended:
                raise CallError(wording.has_ended(child.name))
            return None

        message = await self._feed.until(look)
        commit_points.reached("result-returned", child.parent)
        return message

    def check_room(self, parent: str) -> None:
        """Within a write: refuse new work that can neither start nor wait."""
        config = self._settings.config
        if config.when_full == "refuse" and self._ledger.is_full(parent):
            raise CallError(
                f"{config.max_active_subagents} subagents are working, which is the limit. "
                "Nothing was started. Try again after the next result arrives, or interrupt one."
            )
        if self._store.children.count(parent, ChildState.QUEUED) >= QUEUED_PER_PARENT:
            raise CallError(f"{QUEUED_PER_PARENT:,} subagents are queued, which is the limit. Wait for results first.")

    async def _prepare(self, id_: str, caller: Caller, name: str, template: str | Entry, key: str | None) -> Child:
        me = self._store.children.get(caller.id)
        if not may_delegate(self._settings.config, me):
            raise CallError("This session may not delegate any deeper (`maxDepth`). Do the task yourself.")
        if isinstance(template, str):
            template = checks.find_template(await self._settings.catalog(caller.root), template)
        if namesake := self._store.children.named(caller.id, name):
            await self._delivery.survey([namesake])
        spec = await self._spec(template, caller)
        if caller.id not in self._delivery.mailboxes and not self._store.cursors.has(caller.id):
            # The parent's log is read from here on, so that no receipt can fall before the cursor.
            async with self._exchange.locks[caller.id]:
                await self._exchange.catch_up(caller.id)
        return Child(id_, caller.id, name, me.depth + 1 if me else 1, spec, ChildState.IDLE, time.time(), key)

    async def _spec(self, entry: Entry, caller: Caller) -> Spec:
        template = entry.template
        rights = rights_for(template, caller.rights, attended=caller.attended)
        self._settings.registry.admit(template, rights.sandbox)
        pool = self._settings.config.pools.get(template.pool or "")
        preset = caller.preset
        if template.preset and not template.outside:
            try:
                preset = await self._host.preset(template.preset)
            except HostError as error:
                raise CallError(f"Template `{template.id}` cannot use its preset: {error}") from None
        spec = Spec(
            template=template,
            root=caller.root,
            cwd=caller.cwd,
            rights=rights,
            preset=preset,
            pool=tuple(pool.routes) if pool else (),
            nearest_effort=entry.from_file,
            fork_before=caller.seq if template.backend == "fork" else None,
        )
        return spec.model_copy(update={"route": await self._routing.first_route(spec, caller)})

    async def _record(self, child: Child, prompt: str, key: str) -> Child:
        children, ledger = self._store.children, self._ledger
        async with ledger.write():
            if namesake := children.named(child.parent, child.name):
                if not namesake.ended:
                    raise CallError(wording.name_taken(child.name))
                children.begin_deleting(namesake.id, key)
                ledger.move(namesake, ChildState.DELETED)
            self.check_room(child.parent)
            children.add(child, key)
            ledger.post(
                Message(f"{child.id}/prompt", Kind.PROMPT, child.parent, child.id, child.name, prompt, time.time())
            )
            child = children.get(child.id) or child
            if child.state is ChildState.QUEUED and child.spec.template.pool:
                # Quotas will have changed by the time it starts.
                children.set_spec(child.id, child.spec.model_copy(update={"route": None}))
        return child

    async def _open(self, child: Child) -> None:
        try:
            await self._delivery.open(child)
        except HostError as error:
            with contextlib.suppress(HostError):
                await self._host.close(child.id)  # in case it got as far as a session
            async with self._ledger.write():
                self._store.outbox.remove_all_to(child.id)
                self._ledger.move(child, ChildState.DELETED)
                self._store.children.remove(child.id)
                self._ledger.announce(Change("log", child.parent))
            raise CallError(f"Subagent {wording.quote(child.name)} could not be started: {error}") from None
