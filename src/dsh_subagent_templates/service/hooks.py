"""What the bridge tells and asks the service, apart from tool calls and the page."""

import asyncio
import contextlib
from collections.abc import Callable

from ..core.errors import StoreError
from ..host import methods
from ..host.protocol import Attach, Outlook, Scope, SessionId, SessionIds, ToolDefinition
from ..host.rpc import Handler
from .engine import Engine
from .gate import Gate
from .outside.route import Outside
from .scopes import Scopes, Standing
from .servers import Servers
from .verifying import Verifying

Offer = Callable[[Standing], list[ToolDefinition]]
_RELOAD_SECONDS = 2


class Hooks:
    def __init__(self, engine: Engine, gate: Gate, outside: Outside, offer: Offer) -> None:
        self._engine = engine
        self._scopes = Scopes(engine)
        self._offer = offer
        scheduler = engine.scheduler
        served = [
            methods.ATTACH.served_by(self._attach),
            methods.DETACH.served_by(self._detach),
            methods.CHANGED.served_by(lambda hint: scheduler.hint(hint.id, urgent=hint.urgent)),
            methods.ARCHIVED.served_by(self._archived),
            methods.SCOPE.served_by(self._scope),
            methods.ADMIT.served_by(gate.admit),
            methods.NATIVE_USAGE.served_by(gate.book),
            methods.REQUEST_ERROR.served_by(engine.failover.after_failure),
            methods.LINGER.served_by(self._linger),
            methods.VERIFY.served_by(Verifying(engine).run),
            methods.SERVER_LAUNCH.served_by(Servers(engine).launch),
            methods.UNEQUIPPED.served_by(Servers(engine).fail),
            methods.RETIRE.served_by(self._retire),
        ]
        self.handlers: dict[str, Handler] = dict(served) | outside.handlers | engine.approvals.handlers

    async def _attach(self, attach: Attach) -> Scope | None:
        """A child gets its persona, filter and `ask_parent` at once, so its first prompt is assembled once."""
        with contextlib.suppress(StoreError):
            await self._engine.scheduler.attach(attach.id, resumed=attach.resumed)
        if self._engine.store.children.get(attach.id) is None:
            return None
        return self._with_tools(*self._scopes.lasting(Outlook(id=attach.id)))

    def _detach(self, session: SessionId) -> None:
        self._engine.equipping.forget(session.id)
        self._engine.scheduler.detach(session.id)

    async def _scope(self, outlook: Outlook) -> Scope:
        return self._with_tools(*await self._scopes.before_request(outlook))

    def _with_tools(self, standing: Standing, scope: Scope) -> Scope:
        return scope.model_copy(update={"tools": self._offer(standing)})

    async def _archived(self, sessions: SessionIds) -> None:
        engine = self._engine
        for session in sessions.ids:
            engine.scheduler.hint(session, urgent=True)
        await engine.scheduler.survey(list(filter(None, map(engine.store.children.get, sessions.ids))))

    async def _linger(self, session: SessionId) -> None:
        """Holds a turn open while results are owed. The bridge cancels this when any message arrives."""
        engine = self._engine
        with engine.sessions.resting(session.id):
            engine.scheduler.poke(session.id)
            await engine.feed.until(lambda: engine.scheduler.is_settled(session.id))

    async def _retire(self, _: object) -> None:
        """The row is off. This returns once every result has been delivered, and then Python may exit."""
        engine = self._engine
        await asyncio.sleep(_RELOAD_SECONDS)
        await engine.feed.until(lambda: all(map(engine.scheduler.is_settled, engine.sessions.open)))
