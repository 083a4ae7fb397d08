"""What a session should have in its next request, apart from our tools, and what decides which of those it gets."""

import contextlib
from dataclasses import dataclass, replace
from typing import Literal

from ...backends import Tool
from ...core import tool_names, wording
from ...core.children.child import OUTSIDE_PROVIDER, Child
from ...core.children.omissions import omitted
from ...core.children.scope import equipped_filter, filter_pattern, lent, may_delegate, without_escapes
from ...core.config.catalog import Catalog
from ...core.errors import StoreError
from ...core.life.states import SessionState
from ...core.wording import work_wording
from ...host.protocol import Outlook, Scope
from ...store import Store
from ..ledger.budgets import Budgets
from ..reconciler.scheduler import Scheduler
from ..resources.checkouts import ChildCheckouts
from ..resources.equipment import Equipping
from ..resources.settings import Settings
from .failover import Failover

_NATIVE_DELEGATION = {"subagent": "spawn", "subagent_fork": "fork"}


@dataclass(frozen=True)
class Role:
    """What a session is to us: a child, a parent, both or neither."""

    id: str
    child: Child | None = None
    """Set if it is one, and DSH's own loop does its work."""
    is_parent: bool = False
    catalog: Catalog | None = None
    """Set if it may delegate."""
    isolates: bool = False
    """One of its children is isolated."""
    equipment: tuple[Tool, ...] = ()
    """Its functions and its memory."""


@dataclass
class Scopes:
    _store: Store
    _settings: Settings
    _budgets: Budgets
    _scheduler: Scheduler
    _checkouts: ChildCheckouts
    _equipping: Equipping
    _failover: Failover

    async def before_request(self, outlook: Outlook) -> tuple[Role, Scope]:
        """Asked before every request, so edits, restarts and a first delegation need no path of their own."""
        settings = self._settings
        child = self._store.children.get(outlook.id)
        if child and not child.deleted:
            await self._checkouts.acquire(child)  # a person's message does not wait for the reconciler
        offered = settings.usable and not outlook.native and may_delegate(settings.config, child)
        catalog = await settings.catalog(outlook.root) if offered else None
        role, scope = self.lasting(outlook)
        route = None
        if child and not child.deleted and not outlook.picked:
            # A full disk must not also take away the child's persona and filter.
            with contextlib.suppress(StoreError):
                route = await self._failover.before_request(child, outlook.route)
        linger = not (child or outlook.attended or outlook.native)
        is_parent = self._store.children.is_parent(outlook.id)
        isolates = is_parent and self._store.children.any_isolated(outlook.id)
        return replace(role, is_parent=is_parent, catalog=catalog, isolates=isolates), scope.model_copy(
            update={"linger": linger, "route": route}
        )

    def lasting(self, outlook: Outlook) -> tuple[Role, Scope]:
        """The part that no edit of the templates changes."""
        child = self._store.children.get(outlook.id)
        scope = Scope(tools=[], hide=list(tool_names.NATIVE_CONTROLS), evict=_NATIVE_DELEGATION)
        answerable = outlook.owner or outlook.id
        if self._scheduler.concerns_us(answerable) and not (child and child.deleted):
            scope = scope.model_copy(update={"gate": self._gate(answerable)})
        if child and not child.deleted:
            fenced = self._checkouts.is_private(child)
            scope = scope.model_copy(update={"fenced": fenced, "verify": child.spec.template.verify})
        route = outlook.route or (child and child.spec.route)
        # An outside agent applies the template by itself, unless the user has moved its child to a model.
        if child is None or (route and route.provider == OUTSIDE_PROVIDER):
            return Role(outlook.id), scope
        spec, template = child.spec, child.spec.template
        inherits, structured = spec.fork_before is not None, template.output_schema is not None
        pattern = filter_pattern(without_escapes(equipped_filter(template), outlook.launchers))
        limits = {
            "max_tokens": template.max_tokens,
            "failover": bool(spec.pool),
            "persona": template.persona if template.persona and template.persona.strip() else None,
            "filter": pattern,
            "omit": omitted(spec, pattern, outlook.sandbox),
            "context": None
            if child.deleted
            else wording.child_context(child.name, inherits=inherits, structured=structured)
            + work_wording.context(spec),
        }
        scope = scope.model_copy(update=limits)
        if spec.equipment is None or child.deleted:
            return Role(outlook.id, child), scope
        lack = self._equipping.lack(spec)
        equipment = {
            "briefing": self._equipping.briefing(child),
            "servers": list(dict.fromkeys(template.mcp_servers or ())),
            "lent": lent(template),
            "lack": lack and f"it {lack}",
        }
        return Role(outlook.id, child, equipment=self._equipping.tools(spec)), scope.model_copy(update=equipment)

    def _gate(self, session: str) -> Literal["light", "ask", "strict"]:
        """Most steps have nothing to be checked, and asking would only delay them."""
        if self._budgets.over(session):
            return "strict"
        life = self._store.lives.get(session)
        free = life.state is SessionState.WORKING or (life.is_top and life.stop is None)
        return "light" if free and not (life.untold or self._store.cursors.fold(session).compacted) else "ask"
