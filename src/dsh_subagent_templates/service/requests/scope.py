"""What a session should have in its next request, apart from our tools, and what decides which of those it gets."""

import contextlib
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from ...backends import Tool
from ...core import dsh_tools, wording
from ...core.children.child import OUTSIDE_PROVIDER, Child
from ...core.children.omissions import omitted
from ...core.children.scope import allowed_dsh_tools, child_filter, equipped_filter, filter_pattern, lent, may_delegate
from ...core.config.catalog import Catalog
from ...core.errors import CallError, StoreError
from ...core.life.states import SessionState
from ...core.wording import work_wording
from ...host.protocol import NextRequest, Scope
from ...store import Store
from ...store.runs import RunRecord
from ..ledger import Ledger
from ..ledger.budgets import Budgets
from ..reconciler.scheduler import Scheduler
from ..resources.checkouts import ChildCheckouts
from ..resources.equipment import Equipping
from ..resources.settings import Settings
from ..resources.surroundings import Surroundings
from .failover import Failover
from .gate import UNASKED_STEPS
from .waits import ProviderWaits


@dataclass(frozen=True)
class Role:
    """What a session is to us: a child, a parent, both or neither."""

    id: str
    child: Child | None = None
    """Set if the session is a child, and not an outside agent's."""
    is_parent: bool = False
    catalog: Catalog | None = None
    """Set if the session may delegate."""
    isolates: bool = False
    """One of its children is isolated."""
    forks: bool = False
    """One of its templates starts children from its history."""
    equipment: tuple[Tool, ...] = ()
    """Its functions and its memory."""


@dataclass
class Scopes:
    _store: Store
    _settings: Settings
    _budgets: Budgets
    _scheduler: Scheduler
    _checkouts: ChildCheckouts
    _surroundings: Surroundings
    _equipping: Equipping
    _failover: Failover
    _waits: ProviderWaits
    _ledger: Ledger

    async def before_request(self, request: NextRequest) -> tuple[Role, Scope]:
        """Asked before every request, so edits, restarts and a first delegation need no path of their own."""
        settings = self._settings
        child = self._store.children.get(request.id)
        if child and not child.deleted:
            await self._checkouts.acquire(child)  # a person's message does not wait for the reconciler
            await self._surroundings.acquire(child)
        if request.owner and self._store.children.get(request.owner) is None:
            await self._follow(request.owner, request.root or "")
        offered = settings.usable and not request.native and may_delegate(settings.config, child)
        catalog = await settings.catalog(request.root) if offered else None
        role, scope = self.lasting(request)
        route = None
        if child and not child.deleted and not request.picked:
            # A full disk must not also take away the child's persona and filter.
            with contextlib.suppress(StoreError):
                route = await self._failover.before_request(child, request.route)
        linger = not (child or request.attended or request.native)
        is_parent = self._store.children.is_parent(request.id)
        isolates = is_parent and self._store.children.any_isolated(request.id)
        forks = catalog is not None and _has_fork(catalog)
        role = replace(role, is_parent=is_parent, catalog=catalog, isolates=isolates, forks=forks)
        return role, scope.model_copy(update={"linger": linger, "route": route})

    def lasting(self, request: NextRequest) -> tuple[Role, Scope]:
        """The part of a session's role and scope that no edit of the templates changes."""
        child = self._store.children.get(request.id)
        scope = Scope(tools=[], hide=list(dsh_tools.NATIVE_CONTROLS), evict=dsh_tools.NATIVE_DELEGATION)
        answerable = request.owner or request.id
        if self._scheduler.concerns_us(answerable) and not (child and child.deleted):
            unattended = self._waits.covers(request.id)
            asks = {"gate": self._gate(request), "unasked_steps": UNASKED_STEPS if unattended else None}
            scope = scope.model_copy(update={**asks, "failover": unattended})
        if child is None and self._waits.covers(request.id):
            scope = scope.model_copy(update={"omit": list(dsh_tools.USELESS_IN_A_RUN)})
        if child and not child.deleted:
            fenced = self._checkouts.is_private(child)
            verify = child.spec.template.verify
            scope = scope.model_copy(update={"fenced": fenced, "wrapped": True, "verify": verify})
        route = request.route or (child and child.spec.route)
        # An outside agent applies the template by itself, unless the user has moved its child to a model.
        if child is None or (route and route.provider == OUTSIDE_PROVIDER):
            return Role(request.id), scope
        spec, template = child.spec, child.spec.template
        inherits, structured = spec.fork_before is not None, template.output_schema is not None
        pattern = filter_pattern(child_filter(equipped_filter(template)))
        limits = {
            "max_tokens": template.max_tokens,
            "persona": template.persona if template.persona and template.persona.strip() else None,
            "filter": pattern,
            "dsh_tools": allowed_dsh_tools(template.tool_filter),
            "fork_note": wording.PARENTS_TOOLS if inherits and template.preset is None else None,
            "omit": omitted(spec, pattern, request.sandbox),
            "context": None
            if child.deleted
            else wording.child_context(child.name, inherits=inherits, structured=structured)
            + work_wording.context(spec, *self._surroundings.dependencies(child)),
        }
        scope = scope.model_copy(update=limits)
        if spec.equipment is None or child.deleted:
            return Role(request.id, child), scope
        lack = self._equipping.lack(spec)
        equipment = {
            "briefing": self._equipping.briefing(child),
            "servers": list(dict.fromkeys(template.mcp_servers or ())),
            "lent": lent(template),
            "lack": lack and f"it {lack}",
        }
        return Role(request.id, child, equipment=self._equipping.tools(spec)), scope.model_copy(update=equipment)

    async def _follow(self, session: str, folder: str) -> None:
        """The agents of a top session's workflow count against `treeBudget` too, even if it has never delegated."""
        of_project = (await self._settings.catalog(folder)).project.in_force.tree_budget
        self._budgets.set_for_workflows(session, of_project)
        if of_project:
            with contextlib.suppress(CallError):  # on a full disk, the budget still holds as it is written
                await self._settings.hold_guards(folder)
        if (of_project or self._settings.config.tree_budget) and not self._scheduler.concerns_us(session):
            async with self._ledger.write(durable=False) as writing:
                self._store.runs.add(RunRecord(session, "session", "", folder, writing.now))

    def _gate(self, request: NextRequest) -> Literal["light", "ask", "strict"]:
        """When the bridge must ask before a step. Most steps need no check, and asking would only delay them."""
        session = request.owner or request.id
        is_slow = request.route and self._waits.is_slow(request.route.provider) and self._waits.covers(session)
        metered = self._budgets.over(session, for_children=request.native) or self._budgets.is_near_default(session)
        if is_slow or metered:
            return "strict"
        if (child := self._store.children.get(request.id)) and (child.spec.isolation or child.spec.template.verify):
            return "ask"  # a new task may need newer files, or a new baseline for its check
        life = self._store.lives.get(session)
        free = life.state is SessionState.WORKING or (life.is_top and life.stop is None)
        return "light" if free and not (life.untold or self._store.cursors.fold(session).compacted) else "ask"


@lru_cache(maxsize=64)
def _has_fork(catalog: Catalog) -> bool:
    return any(entry.template.backend == "fork" for entry in catalog.entries.values())
