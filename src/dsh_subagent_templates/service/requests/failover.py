"""Decides what follows a failed request: another route of the child's pool, a wait for the provider, or failure."""

import asyncio
import contextlib
from collections import Counter
from dataclasses import dataclass, field

from ...core.children.child import Child
from ...core.children.refusals import read_refusal
from ...core.config.models import Route
from ...core.errors import CallError, StoreError
from ...core.life.causes import POOL_FAILED, REQUEST_FAILED
from ...host.protocol import Advice, Failure
from ...store import Store
from ..processes import Clock
from ..resources.routes import Routing
from ..resources.settings import Settings
from .waits import ProviderWaits

_RETRIES = 5
"""As many as DSH's default. A provider whose policy never gives up gets so many, and so does a request that fails
while others succeed."""
_HICCUP_SECONDS = 0.5
_ERROR_CHARS = 200


@dataclass
class _Attempts:
    """One request of one session, through all its failures."""

    step: tuple[int, int]
    began: float
    """On the monotonic clock."""
    failed_at: float = 0
    failures: Counter[str] = field(default_factory=Counter)
    failed_alone: int = 0
    """How often it failed again although the provider had answered other requests meanwhile."""
    given_up: dict[str, str] = field(default_factory=dict)
    """Each route of the pool that is not to be tried again, and why."""
    held: dict[str, Route] = field(default_factory=dict)
    """Those of them that are worth waiting for."""
    spent: set[str] = field(default_factory=set)
    """Providers that said so. With a short cool-down, their bars may be over already."""
    endless: Route | None = None
    """A route that DSH would never have given up. The request goes back there rather than fail."""
    last_resort: str | None = None
    """The route that it was sent to in spite of a bar."""


@dataclass
class Failover:
    _store: Store
    _settings: Settings
    _clock: Clock
    _routing: Routing
    _waits: ProviderWaits
    _attempts: dict[str, _Attempts] = field(default_factory=dict)

    async def after_failure(self, failure: Failure) -> Advice:
        """Asked before DSH's own recovery, and again if that gives up. It returns only when any wait is over."""
        child, attempts = self._store.children.get(failure.id), self._attempts_of(failure)
        attempts.failures[str(failure.route)] += 1
        if child and _in_pool(child, failure.route):
            return await self._move(child, failure, attempts)
        return Advice() if failure.final else await self._wait(failure, attempts)

    async def before_request(self, child: Child, route: Route | None) -> Route | None:
        """Another route of the pool, if the provider of this one is barred or held."""
        attempts = self._attempts.get(child.id)
        if not route or not _in_pool(child, route) or (attempts and attempts.last_resort == str(route)):
            return None
        held = {str(one): "it is held" for one in child.spec.pool if self._waits.left(one.provider)}
        if str(route) in held or await self._routing.is_barred(route.provider):
            with contextlib.suppress(CallError):
                return await self._routing.draw(child.spec, held)
        return None

    def forget(self, session: str) -> None:
        """Call it when the session stops working."""
        self._attempts.pop(session, None)

    def _attempts_of(self, failure: Failure) -> _Attempts:
        """A new step means that the last request succeeded, so every route has another chance."""
        step = (failure.turn, failure.step)
        if failure.id not in self._attempts or self._attempts[failure.id].step != step:
            self._attempts[failure.id] = _Attempts(step, self._clock.steady())
        return self._attempts[failure.id]

    def _may_wait(self, attempts: _Attempts) -> bool:
        return self._clock.steady() - attempts.began < self._settings.config.max_wait_seconds

    async def _wait(self, failure: Failure, attempts: _Attempts) -> Advice:
        (reason, told), provider = self._waits.reason_for(failure), failure.route.provider
        if reason is None:
            return Advice()
        is_first, failed_before, attempts.failed_at = not attempts.failed_at, attempts.failed_at, self._clock.wall()
        if reason == "outage" and not (is_first or told) and self._waits.has_answered(provider, failed_before):
            attempts.failed_alone += 1
        if attempts.failed_alone > _RETRIES:
            return Advice(
                fail=f"the provider answers others, but fails on this request: {failure.message}", code=REQUEST_FAILED
            )
        if not self._may_wait(attempts):
            return Advice(give_up=True)
        if reason == "outage" and is_first and not told and not self._waits.is_slow(provider):
            await asyncio.sleep(_HICCUP_SECONDS)  # one error is no reason to hold the requests of others
        elif not await self._waits.hold(provider, reason, told):
            return Advice(give_up=True)
        await self._waits.until_free(failure.id, provider)
        return Advice(retry=True)

    async def _move(self, child: Child, failure: Failure, attempts: _Attempts) -> Advice:
        route, provider = str(failure.route), failure.route.provider
        retry_after = failure.retry_after_ms and failure.retry_after_ms / 1000
        refusal = read_refusal(failure.code, failure.status, failure.message, retry_after, self._clock.wall())
        error = " ".join(failure.message.split())[:_ERROR_CHARS]
        if refusal.kind == "spent":
            attempts.given_up[route] = f"its quota is spent ({error})"
            attempts.spent.add(provider)
            with contextlib.suppress(StoreError):  # the child can move without the bar
                await self._routing.bar(provider, error, refusal.resets_at)
        elif failure.final or (failure.endless and attempts.failures[route] > _RETRIES):
            attempts.given_up[route] = f"it failed ({error})"
            if not failure.final:
                attempts.endless = failure.route
        else:
            return Advice(rate_limit=refusal.kind == "rate-limit")
        attempts.held.pop(route, None)
        with contextlib.suppress(StoreError):
            reason, told = self._waits.reason_for(failure)
            if reason and await self._waits.hold(provider, reason, told):
                attempts.held[route] = failure.route
        try:
            return Advice(route=await self._next_route(child, attempts))
        except CallError as none_left:
            if attempts.held and self._may_wait(attempts):
                await self._waits.until_free(
                    child.id, (soonest := self._waits.soonest(attempts.held.values())).provider
                )
                return Advice(route=soonest)
            if (back := attempts.endless) and str(back) != route and back.provider not in attempts.spent:
                return Advice(route=back)
            # DSH's own error says more about a single failure than our list would.
            says_more = refusal.kind == "spent" or (failure.final and len(attempts.given_up) > 1)
            # A request that every route rejects is its own fault, and no trouble of the pool's.
            code = POOL_FAILED if attempts.spent or attempts.held else REQUEST_FAILED
            return Advice(fail=str(none_left), code=code) if says_more else Advice()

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
