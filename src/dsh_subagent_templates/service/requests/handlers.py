"""What the bridge tells and asks the service, apart from tool calls and the page."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from ...core.children.usage import Charge, Tokens
from ...core.errors import StoreError
from ...host import methods
from ...host.protocol import Attach, NextRequest, Scope, SessionId, SessionIds, SharedBeginning, ToolDefinition
from ...host.rpc import Handler
from ...store import Store
from ..ledger import Feed
from ..reconciler.scheduler import Scheduler
from ..reconciler.sessions import Sessions
from ..resources.equipment import Equipping
from ..resources.prices import Prices
from .check import Checks
from .gate import Gate
from .scope import Role, Scopes
from .servers import Servers

Offer = Callable[[Role], list[ToolDefinition]]
_RELOAD_SECONDS = 2
_CACHE_WAIT_SECONDS = 3
_LEAST_CACHED_CHARACTERS = 4000
"""Providers cache nothing under 1,024 tokens."""


@dataclass
class Handlers:
    _store: Store
    _feed: Feed
    _sessions: Sessions
    _scheduler: Scheduler
    _equipping: Equipping
    _scopes: Scopes
    _prices: Prices
    _offer: Offer

    def table(self, gate: Gate, checks: Checks, servers: Servers) -> dict[str, Handler]:
        served = [
            methods.ATTACH.served_by(self._attach),
            methods.DETACH.served_by(self._detach),
            methods.CHANGED.served_by(lambda hint: self._scheduler.hint(hint.id, urgent=hint.urgent)),
            methods.ARCHIVED.served_by(self._archived),
            methods.SCOPE.served_by(self._scope),
            methods.ADMIT.served_by(gate.admit),
            methods.NATIVE_USAGE.served_by(gate.book),
            methods.REQUEST_ERROR.served_by(gate.after_failure),
            methods.CACHE_WAIT.served_by(self._cache_wait),
            methods.LINGER.served_by(self._linger),
            methods.WRAPPING.served_by(checks.wrapping),
            methods.HIDDEN.served_by(checks.hidden_files),
            methods.VERIFY.served_by(checks.run),
            methods.SERVER_LAUNCH.served_by(servers.launch),
            methods.UNEQUIPPED.served_by(servers.fail),
            methods.RETIRE.served_by(self._retire),
        ]
        return dict(served)

    async def _attach(self, attach: Attach) -> Scope | None:
        """A child gets its persona, filter and `ask_parent` at once, so its first prompt is assembled once."""
        with contextlib.suppress(StoreError):
            await self._scheduler.attach(attach.id, resumed=attach.resumed)
        if self._store.children.get(attach.id) is None:
            return None
        return self._with_tools(*self._scopes.lasting(NextRequest(id=attach.id)))

    def _detach(self, session: SessionId) -> None:
        self._equipping.forget(session.id)
        self._scheduler.detach(session.id)

    async def _scope(self, request: NextRequest) -> Scope:
        return self._with_tools(*await self._scopes.before_request(request))

    def _with_tools(self, role: Role, scope: Scope) -> Scope:
        return scope.model_copy(update={"tools": self._offer(role)})

    async def _cache_wait(self, beginning: SharedBeginning) -> float:
        """For how many seconds after a sibling's request a child should wait for that request to fill the cache."""
        await self._prices.load()
        inputs = (Tokens(input=1000), Tokens(input=1000, cache_read=1000))
        fresh, cached = (self._prices.cost(Charge(str(beginning.route), tokens, 0)) or 0 for tokens in inputs)
        return _CACHE_WAIT_SECONDS if cached < fresh and beginning.characters >= _LEAST_CACHED_CHARACTERS else 0

    async def _archived(self, sessions: SessionIds) -> None:
        for session in sessions.ids:
            self._scheduler.hint(session, urgent=True)
        await self._scheduler.survey(list(filter(None, map(self._store.children.get, sessions.ids))))

    async def _linger(self, session: SessionId) -> None:
        """Holds a turn open while results are owed. The bridge cancels this when any message arrives."""
        with self._sessions.resting(session.id):
            self._scheduler.poke(session.id)
            await self._feed.until(lambda: self._scheduler.is_settled(session.id))

    async def _retire(self, _: object) -> None:
        """The row is off. This returns once every result has been delivered, and then Python may exit."""
        await asyncio.sleep(_RELOAD_SECONDS)
        await self._feed.until(lambda: all(map(self._scheduler.is_settled, self._sessions.open)))
