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
from ...host.protocol import Advice, Failure, NextStep
from ...store import Store
from ..processes import Clock
from ..resources.routes import Routing
from ..resources.settings import Settings
from .waits import ProviderWaits

_RETRIES = 5
"""As many as DSH's default. A provider whose policy never gives up gets so many, and so does a request that fails
while others succeed."""
_PAID_TRIES = 12
"""A try whose stream breaks off is billed. With the waits between them, so many take about ten minutes."""
_HICCUP_SECONDS = 0.5
_ERROR_CHARS = 200


@dataclass
class _Attempts:
    """One request of one session, through all its failures."""

    step: tuple[int, int]
    deadline: float
    """The end of all its waits, on the monotonic clock."""
    failed_at: dict[str, float] = field(default_factory=dict)
    """By provider."""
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
        """Another route of the pool, if this one is barred or held. If all are held, the one that is free first."""
        attempts = self._attempts.get(child.id)
        if not route or not _in_pool(child, route) or (attempts and attempts.last_resort == str(route)):
            return None
        held = {str(one): "it is held" for one in child.spec.pool if self._waits.left(one.provider)}
        if str(route) in held or await self._routing.is_barred(route.provider):
            with contextlib.suppress(CallError):
                return await self._routing.draw(child.spec, held)
        if held.keys() >= set(map(str, child.spec.pool)):
            del held[str(self._waits.soonest([route, *child.spec.pool]))]
            with contextlib.suppress(CallError):
                return await self._routing.draw(child.spec, held, despite_bars=True)
        return None

    async def before_step(self, step: NextStep, provider: str) -> None:
        """Wait for the provider. The time counts towards the limit of this step's request."""
        deadline = self._deadline()
        await self._waits.until_free(step.owner or step.id, provider, deadline)
        if not step.owner and (turn := self._store.cursors.fold(step.id).turn):
            last_resort = self._attempts[step.id].last_resort if step.id in self._attempts else None
            self._attempts[step.id] = _Attempts((turn.number, step.number), deadline, last_resort=last_resort)

    def forget(self, session: str) -> None:
        """Call it when the session stops working."""
        self._attempts.pop(session, None)

    def _attempts_of(self, failure: Failure) -> _Attempts:
        """A new step means that the last request succeeded, so every route has another chance."""
        step = (failure.turn, failure.step)
        if failure.id not in self._attempts or self._attempts[failure.id].step != step:
            self._attempts[failure.id] = _Attempts(step, self._deadline())
        return self._attempts[failure.id]

    def _deadline(self) -> float:
        return self._clock.steady() + self._settings.config.max_wait_seconds

    def _may_wait(self, session: str, attempts: _Attempts, told: float | None = None) -> bool:
        turn, asked = self._store.cursors.fold(session).turn, max(told - self._clock.wall(), 0) if told else 0
        paid = len(turn.broken_inputs) if turn else 0
        return self._clock.steady() + asked < attempts.deadline and paid < _PAID_TRIES

    def _fails_alone(self, provider: str, attempts: _Attempts, *, is_outage: bool) -> bool:
        """Notes a failure, and says whether this request keeps failing while the provider answers others."""
        failed_before, attempts.failed_at[provider] = attempts.failed_at.get(provider), self._clock.wall()
        attempts.failed_alone += bool(is_outage and failed_before and self._waits.has_answered(provider, failed_before))
        return is_outage and attempts.failed_alone > _RETRIES

    async def _wait(self, failure: Failure, attempts: _Attempts) -> Advice:
        (reason, told), provider = self._waits.reason_for(failure), failure.route.provider
        if reason is None:
            return Advice()
        is_first, is_outage = not attempts.failed_at, reason == "outage" and not told
        if self._fails_alone(provider, attempts, is_outage=is_outage):
            return Advice(
                fail=f"the provider answers others, but fails on this request: {failure.message}", code=REQUEST_FAILED
            )
        if is_first and self._waits.is_waiting(failure.id):
            pass  # an earlier Python process has set the hold for this very failure
        elif is_first and is_outage and not self._waits.is_slow(provider):
            await asyncio.sleep(_HICCUP_SECONDS)  # one error is no reason to hold the requests of others
        elif not (await self._waits.hold(provider, reason, told) and self._may_wait(failure.id, attempts, told)):
            return Advice(give_up=True)
        await self._waits.until_free(failure.id, provider, attempts.deadline)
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
        is_alone = False
        with contextlib.suppress(StoreError):
            reason, told = self._waits.reason_for(failure)
            is_alone = self._fails_alone(provider, attempts, is_outage=reason == "outage" and not told)
            if reason and not is_alone and await self._waits.hold(provider, reason, told):
                attempts.held[route] = failure.route
        try:
            return Advice(route=await self._next_route(child, attempts))
        except CallError as none_left:
            if attempts.held and self._may_wait(child.id, attempts):
                soonest = self._waits.soonest(attempts.held.values())
                await self._waits.until_free(child.id, soonest.provider, attempts.deadline)
                return Advice(route=soonest)
            if (back := attempts.endless) and str(back) != route and back.provider not in attempts.spent:
                return Advice(route=back)
            # DSH's own error says more about a single failure than our list would.
            says_more = is_alone or refusal.kind == "spent" or (failure.final and len(attempts.given_up) > 1)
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
