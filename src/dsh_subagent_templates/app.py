"""The only wiring: the connection, the store, the service, and the methods that the bridge calls."""

import asyncio
import contextlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .backends import Registry
from .core.children.scope import Scope, fixed_scope
from .core.delivery import log
from .core.errors import ConfigError, HostError, StoreError, SubagentError
from .host.client import PROTOCOL, Host
from .host.rpc import Handler, Peer
from .service.facade import Service
from .service.outside.route import Outside
from .service.reconciler.feed import Change
from .service.requests import Step
from .service.routing.failover import Failure
from .service.settings import Settings
from .store import Store
from .store.earlier import import_earlier
from .tools import run_tool

if TYPE_CHECKING:
    from .panel import Panel

_RELOAD_SECONDS = 2


class App:
    """Serves one connection. `overrides` are configuration keys that replace the row's."""

    def __init__(
        self, peer: Peer, registry: Registry | None = None, overrides: Mapping[str, Any] | None = None
    ) -> None:
        self.ready: asyncio.Future[Service | SubagentError] = asyncio.get_running_loop().create_future()
        """The service once it is configured, or what prevented that."""
        self._peer = peer
        self._registry = registry or Registry()
        self._overrides = overrides or {}
        self._service: Service | None = None
        self._outside: Outside | None = None
        self._watching: asyncio.Task[None] | None = None
        self._configuring = asyncio.Lock()
        self._handlers: dict[str, Handler] = {"initialize": self._initialize}

    async def serve(self) -> None:
        """Until the bridge closes the connection."""
        try:
            await self._peer.serve(self._handlers)
        finally:
            self._announce(HostError("DSH stopped before the plugin was ready."))
            if self._watching:
                self._watching.cancel()
            if self._outside:
                await self._outside.close()
            if self._service:
                await self._service.close()

    @property
    def service(self) -> Service:
        assert self._service
        return self._service

    @cached_property
    def _panel(self) -> "Panel":
        from .panel import Panel  # only the web profile pays for this import

        return Panel(self.service)

    def _announce(self, outcome: Service | SubagentError) -> None:
        if not self.ready.done():
            self.ready.set_result(outcome)

    async def _initialize(self, params: Any) -> dict[str, Any]:
        home = Path(params["home"])
        try:
            if params["protocol"] != PROTOCOL:
                raise HostError(
                    "This profile holds another release's bridge. Run `dsh-subagents install` for it again."
                )
            store = await Store.open(home)
        except SubagentError as error:
            self._announce(error)
            raise
        service = self._service = Service(
            home, Host(self._peer), store, Settings(home, self._registry, self._overrides)
        )
        self._outside = Outside(service)
        delivery, steps = service.delivery, service.steps
        self._handlers |= {
            "configure": self._configure,
            "retire": self._retire,
            "attach": self._attach,
            "detach": lambda p: delivery.detach(p["id"]),
            "changed": lambda p: delivery.hint(p["id"], urgent=p["urgent"]),
            "archived": self._archived,
            "scope": lambda p: steps.scope(Step.model_validate(p)),
            "linger": lambda p: steps.linger(p["id"]),
            "request-error": self._request_error,
            "tool": lambda p: run_tool(service, p),
            "panel.call": lambda p: self._panel.call(p),
            "panel.command": lambda p: self._panel.command(p),
            "panel.watch": lambda p: self._panel.watch(p),
            **self._outside.handlers,
        }
        self._watching = asyncio.create_task(delivery.watch())
        return {"fields": log.FIELDS}

    async def _configure(self, params: Any) -> dict[str, Any]:
        """`lastGood` outlives our process in the bridge, so that a bad edit and then a crash lose nothing."""
        service, settings = self.service, self.service.settings
        async with self._configuring:
            if not settings.usable and params.get("lastGood") is not None:
                await settings.apply(params["lastGood"])
            # Only now, so that a provider that appeared since cannot make the last good configuration bad.
            await self._registry.host_providers.connect(service.host.call)
            await settings.apply(params["config"])
            if not settings.problems:
                await import_earlier(service.store, service.home, await settings.catalog(None))
        if waiting := [session for session in service.exchange.live if service.store.children.any_busy(session)]:
            await service.delivery.review_queues(waiting)
        service.feed.publish(Change("other"))
        self._announce(service if settings.usable else ConfigError(settings.problems))
        return {"usable": settings.usable, "problems": [str(problem) for problem in settings.problems]}

    async def _retire(self, _: Any) -> None:
        """Returns when a row that is switched off has no more results to see home."""
        service = self.service
        await asyncio.sleep(_RELOAD_SECONDS)
        await service.feed.until(lambda: all(map(service.delivery.is_settled, service.exchange.live)))

    async def _attach(self, params: Any) -> Scope | None:
        """A child gets its persona, filter and `ask_parent` at once, so its first prompt is assembled once."""
        service = self.service
        with contextlib.suppress(StoreError):
            await service.delivery.attach(params["id"], resumed=params["resumed"])
        child = service.store.children.get(params["id"])
        return fixed_scope(child, child.spec.route) if child else None

    async def _archived(self, params: Any) -> None:
        service = self.service
        for session in params["ids"]:
            service.delivery.hint(session, urgent=True)
        await service.delivery.survey(list(filter(None, map(service.store.children.get, params["ids"]))))

    async def _request_error(self, params: Any) -> dict[str, Any]:
        return (await self.service.failover.after_failure(Failure.model_validate(params))).dump()
