"""Finds the route on which a child starts, and another when a pooled child's route fails."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from random import Random

from ...core.children import pools
from ...core.children.child import OUTSIDE_PROVIDER, Caller, Spec
from ...core.config.efforts import nearest_effort
from ...core.config.models import Route
from ...core.config.problems import nearest
from ...core.errors import CallError, HostError
from ...host.client import Host
from ...store import Store
from ..ledger import Ledger
from .balances import Balances
from .settings import Settings


@dataclass
class Routing:
    _host: Host
    _store: Store
    _ledger: Ledger
    _settings: Settings
    _balances: Balances
    _now: Callable[[], float]
    _random: Random = field(default_factory=Random)

    async def first_route(self, spec: Spec, caller: Caller) -> Route:
        """Raises `CallError` rather than let the child land on a model that nobody chose."""
        template = spec.template
        if template.outside and template.backend:
            return Route(provider=OUTSIDE_PROVIDER, model=template.backend)
        if template.pool:
            return await self.draw_first(spec)
        if template.provider and template.model:
            route = Route(provider=template.provider, model=template.model)
        elif caller.route:
            route = caller.route
        else:
            raise CallError(f"Template `{template.id}` inherits its route, but the parent has none.")
        try:
            return await self._resolve(route, template.reasoning_effort or route.reasoning_effort, spec)
        except HostError as error:
            raise CallError(
                f"Template `{template.id}` cannot use its route {route}: {error}", code="route", subject=str(route)
            ) from None

    async def draw_first(self, spec: Spec) -> Route:
        """As `draw`. If all routes are barred, a child that starts takes one whose quota it can wait for."""
        try:
            return await self.draw(spec)
        except CallError:
            left = {route: self._store.quotas.hold(route.provider).left(self._now()) for route in spec.pool}
            if not any(left.values()):
                raise
            soonest = min(filter(left.__getitem__, left), key=left.__getitem__)
            return await self._resolve(soonest, soonest.reasoning_effort or spec.template.reasoning_effort, spec)

    async def draw(self, spec: Spec, ruled_out: Mapping[str, str] = {}, *, despite_bars: bool = False) -> Route:
        """A usable route of the template's pool. `ruled_out` has routes to skip, each with the reason."""
        template = spec.template
        if not spec.pool:
            return await self._ask_plugin(spec)
        providers = list({route.provider for route in spec.pool})
        quotas = dict(zip(providers, await asyncio.gather(*map(self._balances.quota, providers)), strict=True))
        skipped: dict[Route, str] = {}
        for route in spec.pool:
            quota = replace(quotas[route.provider], bar=None) if despite_bars else quotas[route.provider]
            if why := ruled_out.get(str(route)) or quota.why_skipped(self._now(), self._cooldown_ms):
                skipped[route] = why
        while usable := [route for route in spec.pool if route not in skipped]:
            route = pools.draw(usable, quotas, self._random)
            try:
                return await self._resolve(route, route.reasoning_effort or template.reasoning_effort, spec)
            except HostError as error:
                skipped[route] = str(error)
        raise CallError(
            pools.no_route(template.id, str(template.pool), skipped), code="pool", subject=str(template.pool)
        )

    async def bar(self, provider: str, error: str, resets_at: float | None) -> None:
        bar = pools.Bar(self._now(), error, resets_at)
        async with self._ledger.write():
            self._store.quotas.set_bar(provider, bar)

    async def is_barred(self, provider: str) -> bool:
        """Only a barred provider's balance is read here, to see whether it was topped up."""
        if not self._store.quotas.quota(provider).barred_until(self._now(), self._cooldown_ms):
            return False
        return bool((await self._balances.quota(provider)).barred_until(self._now(), self._cooldown_ms))

    @property
    def _cooldown_ms(self) -> int:
        return self._settings.config.exhausted_cooldown_ms

    async def _ask_plugin(self, spec: Spec) -> Route:
        template, pool = spec.template, str(spec.template.pool)
        mounted, route = await self._host.foreign_pool(pool)
        if route:
            return await self._resolve(route, route.reasoning_effort or template.reasoning_effort, spec)
        if mounted:
            why = "the llmQuotaRetry plugin has no usable route for it"
        elif close := nearest(pool, self._settings.config.pools):
            why = f"it is not in `pools`; the nearest is `{close[0]}`"
        else:
            why = "it is not in `pools`; the user must define it"
        raise CallError(f"Template `{template.id}` cannot use pool `{pool}`: {why}.", code="pool", subject=pool)

    async def _resolve(self, route: Route, effort: str | None, spec: Spec) -> Route:
        if effort and spec.nearest_effort:
            effort = nearest_effort(effort, await self._host.efforts(route))
        return await self._host.resolve(route.model_copy(update={"reasoning_effort": effort}))
