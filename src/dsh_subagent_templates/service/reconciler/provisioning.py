"""The one place that acquires what a child needs in order to run, and releases it. Both are safe to repeat."""

from dataclasses import dataclass

from ...core.children.child import Child
from ...host import methods
from ...host.client import Host
from ...host.protocol import SessionId
from ...host.session_protocol import Opened
from ...store import Store
from .. import commit_points
from ..ledger import Ledger
from ..resources.checker import Checker
from ..resources.checkouts import ChildCheckouts
from ..resources.routes import Routing
from ..resources.surroundings import Surroundings
from .sessions import Sessions


@dataclass
class Provisioning:
    _host: Host
    _store: Store
    _ledger: Ledger
    _sessions: Sessions
    _routing: Routing
    _checkouts: ChildCheckouts
    _surroundings: Surroundings
    _checker: Checker

    def has_all(self, child: Child) -> bool:
        return child.id in self._sessions.open and self._checkouts.is_ready(child)

    async def acquire(self, child: Child) -> Opened:
        """Before it works in this process: give it a route and a session, or resume the one that it has."""
        await self._checkouts.acquire(child)
        await self._surroundings.acquire(child)
        child = self._store.children.get(child.id) or child
        if child.id in self._sessions.open or self._store.cursors.has(child.id):
            return await self.reopen(child)
        await self._checker.require_program(child)
        if (route := child.spec.route) is None:
            route = await self._routing.draw_first(child.spec)
            async with self._ledger.write(durable=False):
                self._store.children.set_spec(child.id, child.spec.model_copy(update={"route": route}))
        opened = await self._host.create(child, route, in_checkout=self._checkouts.is_private(child))
        commit_points.reached("session-created", child.id)
        return self._noted(child, opened)

    async def reopen(self, child: Child) -> Opened:
        """Take hold of its session, if it has one. This acquires nothing new, so it suits a stop."""
        if child.id in self._sessions.open:
            return "open"
        route = self._store.cursors.fold(child.id).route or child.spec.route
        return self._noted(child, await self._host.open(child.id, route))

    async def release(self, child: Child) -> None:
        """When it is deleted, or its start has failed."""
        await self._host.close(child.id)
        # The web app keeps a resumed session loaded, and the children below are only stopped.
        for it in (child, *self._store.children.below(child.id)):
            if it.spec.template.mcp_servers:
                await methods.SERVERS_END.ask(self._host.call, SessionId(id=it.id))
        commit_points.reached("session-closed", child.id)
        await self._surroundings.release(child)
        await self._checkouts.release(child)

    def _noted(self, child: Child, opened: Opened) -> Opened:
        if opened == "open":
            self._sessions.opened(child.id)
        return opened
