"""Moves a pooled child to another route of its pool, within its turn."""

import contextlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from ...core.children.child import Child
from ...core.children.refusals import read_refusal
from ...core.config.models import Route
from ...core.errors import CallError, StoreError
from ...host.protocol import Advice, Failure
from ...store import Store
from ..resources.routes import Routing

_ENDLESS_RETRIES = 5
"""How many retries a provider gets whose policy never gives up: as many as DSH's default."""
_ERROR_CHARS = 200


@dataclass
class _Attempts:
    """One request of one child, on its way through the pool."""

    step: tuple[int, int]
    failures: Counter[str] = field(default_factory=Counter)
    given_up: dict[str, str] = field(default_factory=dict)
    """Each route that is not to be tried again, and why."""
    spent: set[str] = field(default_factory=set)
    """Providers that said so. With a short cool-down, their bars may be over already."""
    endless: Route | None = None
    """A route that DSH would never have given up. The request goes back there rather than fail."""
    last_resort: str | None = None
    """The route that it was sent to in spite of a bar."""


@dataclass
class Failover:
    _store: Store
    _routing: Routing
    _now: Callable[[], float]
    _attempts: dict[str, _Attempts] = field(default_factory=dict)

    async def after_failure(self, failure: Failure) -> Advice:
        """Asked before DSH's own recovery, and again if that gives up."""
        child = self._store.children.get(failure.id)
        if not child or not _in_pool(child, failure.route):
            return Advice()
        attempts, route = self._attempts_of(failure), str(failure.route)
        attempts.failures[route] += 1
        retry_after = failure.retry_after_ms and failure.retry_after_ms / 1000
        refusal = read_refusal(failure.code, failure.status, failure.message, retry_after, self._now())
        error = " ".join(failure.message.split())[:_ERROR_CHARS]
        if refusal.kind == "spent":
            attempts.given_up[route] = f"its quota is spent ({error})"
            attempts.spent.add(failure.route.provider)
            with contextlib.suppress(StoreError):  # the child can move without the bar
                await self._routing.bar(failure.route.provider, error, refusal.resets_at)
        elif failure.final or (failure.endless and attempts.failures[route] > _ENDLESS_RETRIES):
            attempts.given_up[route] = f"it failed ({error})"
            if not failure.final:
                attempts.endless = failure.route
        else:
            return Advice(rate_limit=refusal.kind == "rate-limit")
        try:
            return Advice(route=await self._next_route(child, attempts))
        except CallError as none_left:
            if (back := attempts.endless) and str(back) != route and back.provider not in attempts.spent:
                return Advice(route=back)
            # DSH's own error says more about a single failure than our list would.
            says_more = refusal.kind == "spent" or (failure.final and len(attempts.given_up) > 1)
            return Advice(fail=str(none_left) if says_more else None)

    async def before_request(self, child: Child, route: Route | None) -> Route | None:
        """Another route, if the provider of this one is barred."""
        attempts = self._attempts.get(child.id)
        if not route or not _in_pool(child, route) or (attempts and attempts.last_resort == str(route)):
            return None
        if await self._routing.is_barred(route.provider):
            with contextlib.suppress(CallError):
                return await self._routing.draw(child.spec)
        return None

    def forget(self, child: str) -> None:
        """Call it when the child stops working."""
        self._attempts.pop(child, None)

    def _attempts_of(self, failure: Failure) -> _Attempts:
        """A new step means that the last request succeeded, so every route has another chance."""
        step = (failure.turn, failure.step)
        if failure.id not in self._attempts or self._attempts[failure.id].step != step:
            self._attempts[failure.id] = _Attempts(step)
        return self._attempts[failure.id]

    async def _next_route(self, child: Child, attempts: _Attempts) -> Route:
        """Barred routes come last, but they come: a bar rests on our reading of an error, and may be stale."""
        doubtful = {str(route): "its quota is spent" for route in child.spec.pool if route.provider in attempts.spent}
        with contextlib.suppress(CallError):
            return await self._routing.draw(child.spec, doubtful | attempts.given_up)
        route = await self._routing.draw(child.spec, attempts.given_up, despite_bars=True)
        attempts.last_resort = str(route)
        return route


def _in_pool(child: Child, route: Route) -> bool:
    return str(route) in map(str, child.spec.pool)
