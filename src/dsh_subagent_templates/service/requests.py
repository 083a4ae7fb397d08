"""What the host asks around a model request: the scope, and whether a turn may end."""

import contextlib
from dataclasses import dataclass

from ..core.children.child import Child, ChildState
from ..core.children.scope import Scope, may_delegate, scope_of
from ..core.config.models import Model, Route
from ..core.delivery.log import BUDGET_STOP
from ..core.delivery.results import spent_budget
from ..core.errors import StoreError
from ..host.client import Host
from ..store import Store
from .reconciler.feed import Feed
from .reconciler.scheduler import Delivery
from .reconciler.sessions import Exchange
from .routing.failover import Failover
from .settings import Settings


class Step(Model):
    """A session that is about to make a request."""

    id: str
    root: str | None = None
    native: bool
    """One of DSH's own subagents, such as a workflow's, which ends before a child could answer it."""
    attended: bool
    route: Route | None = None
    picked: bool
    """Somebody has chosen `route`, and it has not run yet."""


@dataclass
class Steps:
    _host: Host
    _store: Store
    _settings: Settings
    _feed: Feed
    _exchange: Exchange
    _delivery: Delivery
    _failover: Failover

    async def scope(self, step: Step) -> Scope:
        """Asked before every request, so edits, restarts and a first delegation need no path of their own."""
        settings = self._settings
        child = self._store.children.get(step.id)
        is_parent = self._store.children.is_parent(step.id)
        offered = settings.usable and not step.native and may_delegate(settings.config, child)
        catalog = await settings.catalog(step.root) if offered else None
        scope = scope_of(settings.config, catalog, child, step.route, is_parent=is_parent)
        scope |= {"linger": not (child or step.attended or step.native), "parent": is_parent}
        if child and not child.deleted:
            # A full disk must not also take away the child's persona and filter.
            with contextlib.suppress(StoreError):
                await self._before_request(child)
                if not step.picked and (route := await self._failover.before_request(child, step.route)):
                    scope["route"] = route.dump()
        return scope

    async def linger(self, session: str) -> None:
        """Holds a turn open while results are owed. The bridge cancels this when any message arrives."""
        self._exchange.resting.add(session)
        self._delivery.workers.poke(session)
        try:
            await self._feed.until(lambda: self._delivery.is_settled(session))
        finally:
            self._exchange.resting.discard(session)

    async def _before_request(self, child: Child) -> None:
        budget = child.spec.template.budget
        # A turn that a person started must be on record before it can produce anything.
        if budget or child.state is not ChildState.WORKING:
            async with self._exchange.locks[child.id]:
                await self._exchange.catch_up(child.id)
        if budget and budget.seconds:
            self._delivery.workers.poke(child.id)  # which sets the timer
        turn = self._store.cursors.fold(child.id).turn if budget else None
        if budget and turn and (spent := spent_budget(budget, turn)):
            await self._host.stop(child.id, BUDGET_STOP + spent, turn.number)
