"""Moves a pooled child to another route of its pool, within its turn."""

import contextlib
import time
from dataclasses import dataclass, field

from ...core.children.child import Child
from ...core.children.pools import is_exhaustion
from ...core.config.models import Model, Route
from ...core.errors import CallError
from ...store import Store
from .routes import Routing


class Failure(Model):
    """A model request that the provider refused."""

    id: str
    turn: int
    route: Route
    code: str | None = None
    status: int | None = None
    message: str


@dataclass
class Failover:
    _store: Store
    _routing: Routing
    _refused: dict[str, tuple[int, set[str]]] = field(default_factory=dict)
    """Per child: its turn, and the providers that refused in it."""

    async def after_failure(self, failure: Failure) -> Route | None:
        """The route to try next, or None to leave the error to DSH. `CallError` if all are spent."""
        child = self._store.children.get(failure.id)
        if not child or not _in_pool(child, failure.route):
            return None
        if not is_exhaustion(failure.code, failure.status, failure.message):
            return None
        # With a short cool-down, marks alone would let two spent providers hand a turn back and forth.
        if self._refused.get(child.id, (None,))[0] != failure.turn:
            self._refused[child.id] = (failure.turn, set())
        refused = self._refused[child.id][1]
        refused.add(failure.route.provider)
        await self._routing.mark_exhausted(failure.route.provider, failure.message)
        return await self._routing.draw(child.spec, refused)

    async def before_request(self, child: Child, route: Route | None) -> Route | None:
        """Another route, if the provider of this one is barred."""
        if (
            route
            and _in_pool(child, route)
            and time.time() < self._store.providers.quota(route.provider).exhausted_until
        ):
            with contextlib.suppress(CallError):
                return await self._routing.draw(child.spec)
        return None

    def forget(self, child: str) -> None:
        """Call it when the child stops working."""
        self._refused.pop(child, None)


def _in_pool(child: Child, route: Route) -> bool:
    return str(route) in map(str, child.spec.pool)
