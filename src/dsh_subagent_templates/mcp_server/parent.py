"""The client as a parent: the mailbox of a DSH that starts when it is first needed."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..api.mailbox import Mailbox
from ..api.program import Program
from ..api.runtime import Runtime
from ..core.children import checks, run_ids
from ..core.children.child import Caller, Child, Rights, narrowest
from ..core.config.models import Route, Template
from ..core.errors import CallError, HostError, SubagentError
from ..core.wording import quote
from ..host.rpc import log_failure
from ..profile.patches import key_variable
from ..service.facade import Order, Service
from ..service.views import open_views
from .terms import Terms

_TASK = "(for an MCP client)"


@dataclass(frozen=True)
class Parent:
    runtime: Runtime
    caller: Caller
    _mailbox: Mailbox
    _terms: Terms

    @property
    def service(self) -> Service:
        return self.runtime.service

    async def start(self, order: Order) -> tuple[Child, bool]:
        """Starts a child, or finds the one of that name. Returns the child, and whether it is new."""

        async def complete(_: Caller) -> Order:
            assert isinstance(order.template, str)
            entry = checks.find_template(await self.service.settings.catalog(self.caller.root), order.template)
            await self._check_key(entry.template)
            return replace(order, template=entry, repeatable=True, continues=self._terms.run_id is not None)

        child = await self._mailbox.start(complete, order.prompt, watched=True)
        return child, self.service.views.started_by(order.key) is not None

    def busy(self) -> list[Child]:
        views = self.service.views
        return list(filter(views.is_busy, views.expected(self.caller.id)))

    async def _check_key(self, template: Template) -> None:
        """Refuses a template with no key. DSH would advise an `export`, which does not reach a client's server."""
        routes = self._routes(template)
        variables = [key_variable(self._terms.profile, route.provider) for route in routes]
        for variable in variables:
            if variable is None or await self.service.lookups.has_credential(variable):
                return
        if routes:
            raise CallError(
                f"Nothing was started: template `{template.id}` runs on {routes[0]}, which has no key. Tell the user "
                f"to set {variables[0]} in this MCP server's entry (`--env {variables[0]}=...` when adding it) and "
                "restart it, or to save the key on the Models page of `dsh-subagents web`."
            )

    def _routes(self, template: Template) -> list[Route]:
        """The routes that the template may run on. Empty where another program picks the route."""
        if template.outside:
            return []
        if template.pool:
            pool = self.service.settings.config.pools.get(template.pool)
            return list(pool.routes) if pool else []
        if template.provider and template.model:
            return [Route(provider=template.provider, model=template.model)]
        return [self.caller.route] if self.caller.route else []


class LazyParent:
    """Starts DSH when the first call needs it."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self.folder: Path | None = None
        """Where DSH runs. The server sets this before the first start."""
        self._ready: asyncio.Future[Parent | SubagentError] | None = None
        self._living: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()

    @property
    def started(self) -> Parent | None:
        outcome = self._ready.result() if self._ready and self._ready.done() else None
        return outcome if isinstance(outcome, Parent) else None

    def begin(self) -> asyncio.Future[Parent | SubagentError]:
        """Starts DSH unless it runs. A start that failed is tried again, since its cause may have been mended."""
        if self._ready is None or (self._ready.done() and self._may_begin_again()):
            self._ready = asyncio.get_running_loop().create_future()
            self._living = asyncio.create_task(self._live(self._ready, self._living))
        return self._ready

    async def parent(self) -> Parent:
        outcome = await asyncio.shield(self.begin())
        if isinstance(outcome, SubagentError):
            raise outcome
        if outcome.runtime.serving.done():
            raise HostError("DSH has stopped, and its subagents with it. Tell the user to restart this MCP server.")
        return outcome

    async def close(self) -> None:
        """Stops the children and DSH."""
        if self._living:
            if (parent := self.started) and not parent.runtime.serving.done() and not parent.busy():
                self._closing.set()
            else:
                self._living.cancel()  # so that the run is recorded as interrupted
            await asyncio.wait([self._living])

    def _may_begin_again(self) -> bool:
        """Whether to start a new DSH. Without a run id it would know neither the children nor what they spent."""
        return self.started is None or (self.started.runtime.serving.done() and self._terms.run_id is not None)

    async def _live(self, ready: asyncio.Future[Parent | SubagentError], earlier: asyncio.Task[None] | None) -> None:
        terms = self._terms
        try:
            if earlier:
                earlier.cancel()
                await asyncio.wait([earlier])
            await self._check_earlier_rights()
            assert self.folder
            subagents = Program(
                cwd=self.folder, home=terms.profile.home, route=terms.route, budget=terms.budget, run_id=terms.run_id
            )
            async with subagents:
                runtime, mailbox = subagents.runtime, subagents.mailbox
                caller = await runtime.guard(mailbox.caller(_TASK))
                bounded = caller.model_copy(update={"rights": Rights(sandbox=terms.sandbox), "attended": False})
                ready.set_result(Parent(runtime, bounded, mailbox, terms))
                await self._closing.wait()
        except Exception as error:
            log_failure("the server cannot run subagents", error)
            with suppress(asyncio.InvalidStateError):
                ready.set_result(error if isinstance(error, SubagentError) else HostError(f"DSH cannot run: {error}"))

    async def _check_earlier_rights(self) -> None:
        """Refuses a run with a child whose rights are wider than ours, as the child would go on once DSH is up."""
        terms = self._terms
        if terms.run_id is None:
            return
        async with open_views(terms.profile.home) as views:
            for child in views.children(run_ids.named(terms.run_id)) if views else ():
                if not child.ended and narrowest(theirs := child.spec.rights.sandbox, terms.sandbox) != theirs:
                    raise CallError(
                        f"Subagent {quote(child.name)} of run {quote(terms.run_id)} has the sandbox {theirs}, which is "
                        f"wider than --sandbox {terms.sandbox}. Start this server with --sandbox {theirs}, or with "
                        "another --run-id."
                    )
