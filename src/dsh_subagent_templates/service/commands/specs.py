"""Turns a template and a caller into all that a child keeps, or refuses before anything is spent."""

from dataclasses import dataclass, replace

from ...backends import ContinuableProvider, UnsupportedCapability
from ...backends.foreign import DshProvider
from ...backends.sandboxed import require_sandbox
from ...core.children import checks
from ...core.children.child import Caller, Child, Spec, rights_for
from ...core.children.scope import may_delegate, without
from ...core.config.catalog import Entry
from ...core.config.models import Route, Template, TreeBudget
from ...core.dsh_tools import PRESET_TOOLS
from ...core.errors import CallError, HostError
from ...core.life.budget import with_defaults
from ...core.wording import quote
from ...core.wording.causes import no_price
from ...host.client import Host
from ...store import Store
from ..ledger.budgets import Budgets
from ..reconciler.sessions import Sessions
from ..requests.approvals import Approvals
from ..resources import hiding
from ..resources.checkouts import ChildCheckouts
from ..resources.equipment import Equipping
from ..resources.prices import Prices
from ..resources.routes import Routing
from ..resources.settings import Settings
from .folders import place
from .order import Order
from .projects import Projects


@dataclass
class Specs:
    _host: Host
    _store: Store
    _settings: Settings
    _budgets: Budgets
    _prices: Prices
    _routing: Routing
    _checkouts: ChildCheckouts
    _equipping: Equipping
    _sessions: Sessions
    _approvals: Approvals

    async def make(self, id_: str, order: Order, ancestors: tuple[str, ...]) -> Spec:
        caller, entry = order.caller, order.template
        if not may_delegate(self._settings.config, self._store.children.get(caller.id)):
            raise CallError(
                "This session may not delegate any deeper (`maxDepth`). Do the task yourself.", code="too-deep"
            )
        if isinstance(entry, str):
            entry = checks.find_template(await self._settings.catalog(caller.root), entry)
        if order.terms:
            entry = replace(entry, template=order.terms.over(entry.template))
        projects = await Projects.of(self._settings, order)
        entry = projects.applied(entry)
        spec, sibling = await self._freeze(entry, caller, projects.tree_budget), self._sibling(order)
        spec = await place(self._checkouts.checkouts, id_, spec, caller, order.cwd, sibling, order.terms)
        spec = projects.with_check_of(sibling, spec) if sibling else spec
        spec = await self._hide(spec, caller)
        if order.unwatched:
            spec = spec.model_copy(update={"unwatched": True})
        if order.repeatable:
            spec = spec.model_copy(update={"order": order.digest})
        if order.continues and isinstance(self._settings.registry.of(spec.template), ContinuableProvider):
            template = spec.template.model_copy(update={"on_restart": spec.template.on_restart or "continue"})
            spec = spec.model_copy(update={"template": template})
        spec = await self._equipping.settle(entry, spec, caller, ancestors[0])
        if order.from_registry:
            deepest = None if order.max_depth is None else len(ancestors) + order.max_depth
            spec = spec.model_copy(update={"from_registry": True, "deepest": deepest})
        return await projects.settle(entry, spec, sibling)

    async def _hide(self, spec: Spec, caller: Caller) -> Spec:
        """A `hide` covers all the helpers below its child, so their backends must hold it too."""
        config, above = self._settings.config, self._store.children.get(caller.id)
        spec = await hiding.settle(spec, above, caller.root, config, self._checkouts.checkouts)
        if spec.hiding and spec.hiding.entries:
            covered = spec.template.model_copy(update={"hide": list(spec.hiding.entries)})
            self._settings.registry.admit(covered, spec.rights.sandbox)
        await hiding.require_held(spec, config, self._store.home, self._host.call)
        return spec

    def _sibling(self, order: Order) -> Child | None:
        sibling = self._store.children.named(order.caller.id, order.start_from) if order.start_from else None
        if order.start_from and sibling is None:
            raise CallError(f"`start_from` must name one of your subagents, and {quote(order.start_from)} is none.")
        return sibling

    async def _freeze(self, entry: Entry, caller: Caller, tree_budget: TreeBudget | None) -> Spec:
        config, registry = self._settings.config, self._settings.registry
        counts_steps = not isinstance(registry.of(entry.template), DshProvider)
        budget = with_defaults(entry.template.budget, config.default_budget, counts_steps=counts_steps)
        template = entry.under(caller.preset).model_copy(update={"budget": budget})
        rights = rights_for(template, self._approvals.attend(caller))
        provider = registry.admit(entry.template, rights.sandbox)
        try:
            registry.admit(template, rights.sandbox)
        except CallError as refusal:
            raise CallError(
                f"`defaultBudget` covers template `{template.id}`, but cannot hold there. {refusal}"
            ) from None
        await require_sandbox(template, rights.sandbox, config, self._host.call)
        pool, me = config.pools.get(template.pool or ""), self._store.children.get(caller.id)
        has_history = provider.inherits_parent_context and caller.id not in self._sessions.mailboxes
        preset = await self._preset(template) if template.preset else caller.preset
        if template.preset and preset is None:
            template = self._without_presets(template, template.preset)
        spec = Spec(
            template=template,
            root=caller.root,
            cwd=caller.cwd,
            rights=rights,
            preset=preset,
            pool=tuple(pool.routes) if pool else (),
            nearest_effort=entry.from_file,
            fork_before=caller.seq if has_history else None,
            deepest=me.spec.deepest if me else None,
            tree_budget=tree_budget,
        )
        spec = spec.model_copy(update={"route": await self._routing.first_route(spec, caller)})
        bounds = self._budgets.over(caller.id, for_children=True)
        limits = [*filter(None, [budget, tree_budget]), *(bound.budget for bound in bounds)]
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
            if not await self._prices.knows(str(route)):
                raise CallError(
                    f"{what} is under a cost budget, but {no_price(str(route))}.",
                    code="no-price",
                    subject=str(route),
                )

    async def _preset(self, template: Template) -> str | None:
        try:
            return await self._host.preset(template.preset)
        except HostError as error:
            raise CallError(f"Template `{template.id}` cannot use its preset: {error}") from None

    def _without_presets(self, template: Template, preset: str) -> Template:
        """Only the web app has presets. Elsewhere a filter holds the child to the tools of one that DSH ships."""
        if preset not in PRESET_TOOLS:
            raise CallError(
                f"Template `{template.id}` cannot use its preset: only the web app has presets, and `{preset}` is not "
                "one that DSH ships. Use it there, or give the template a `toolFilter` in place of `preset`."
            )
        lacking = {name for tools in PRESET_TOOLS.values() for name in tools} - PRESET_TOOLS[preset]
        return template.model_copy(update={"tool_filter": without(template.tool_filter, lacking)})
