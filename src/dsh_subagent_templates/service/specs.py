"""Turns a template and a caller into all that a child keeps, or refuses before anything is spent."""

from dataclasses import dataclass

from ..backends import UnsupportedCapability
from ..backends.sandboxed import require_sandbox
from ..core.children import accounts
from ..core.children.child import Caller, Spec, rights_for
from ..core.config.catalog import Entry
from ..core.config.models import Route, TreeBudget
from ..core.errors import CallError, HostError
from .engine import Engine


@dataclass
class Specs:
    _engine: Engine

    async def make(self, entry: Entry, caller: Caller) -> Spec:
        engine = self._engine
        config, registry = engine.settings.config, engine.settings.registry
        budget = accounts.with_defaults(entry.template.budget, config.default_budget)
        template = entry.under(caller.preset).model_copy(update={"budget": budget})
        rights = rights_for(template, engine.approvals.attend(caller))
        provider = registry.admit(entry.template, rights.sandbox)
        try:
            registry.admit(template, rights.sandbox)
        except CallError as refusal:
            raise CallError(
                f"`defaultBudget` covers template `{template.id}`, but cannot hold there. {refusal}"
            ) from None
        await require_sandbox(template, rights.sandbox, config, engine.host.call)
        pool, me = config.pools.get(template.pool or ""), engine.store.children.get(caller.id)
        has_history = provider.inherits_parent_context and not engine.scheduler.is_mailbox(caller.id)
        spec = Spec(
            template=template,
            root=caller.root,
            cwd=caller.cwd,
            rights=rights,
            preset=await self._preset(template.id, template.preset) if template.preset else caller.preset,
            pool=tuple(pool.routes) if pool else (),
            nearest_effort=entry.from_file,
            fork_before=caller.seq if has_history else None,
            deepest=me.spec.deepest if me else None,
        )
        spec = spec.model_copy(update={"route": await engine.routing.first_route(spec, caller)})
        limits = [*filter(None, [budget]), *(bound.budget for bound in engine.budgets.over_children(caller.id))]
        if not spec.outside:
            await self.check_prices(f"Template `{template.id}`", limits, [*filter(None, [spec.route]), *spec.pool])
        elif any(limit.tokens or limit.cost for limit in limits) and not provider.capabilities.usage:
            reason = (
                "does not count tokens as it works, and a `tokens` or `cost` budget covers it: use another template"
            )
            raise UnsupportedCapability(provider.name, [reason])
        return spec

    async def check_prices(self, what: str, limits: list[TreeBudget], routes: list[Route]) -> None:
        for route in routes if any(limit.cost for limit in limits) else ():
            if not await self._engine.parts.prices.knows(str(route)):
                raise CallError(
                    f"{what} is under a cost budget, but {accounts.no_price(str(route))}.",
                    code="no-price",
                    subject=str(route),
                )

    async def _preset(self, template: str, preset: str) -> str | None:
        try:
            return await self._engine.host.preset(preset)
        except HostError as error:
            raise CallError(f"Template `{template}` cannot use its preset: {error}") from None
