"""The only wiring: the connection, the service, and the tools and the page on top of it."""

import asyncio
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import tools
from .backends import Registry, Tool
from .core.errors import ConfigError, HostError, SubagentError
from .core.log.events import FIELDS
from .host import methods
from .host.protocol import PROTOCOL, Configure, Configured, Hello, Welcome
from .host.rpc import Handler, Peer
from .service.facade import Clock, Service

if TYPE_CHECKING:
    from .panel import Panel


class App:
    """Serves one connection. `overrides` are configuration keys that replace the row's."""

    def __init__(
        self,
        peer: Peer,
        registry: Registry | None = None,
        overrides: Mapping[str, Any] | None = None,
        clock: Clock | None = None,
        functions: Mapping[str, Tool] | None = None,
    ) -> None:
        self.ready: asyncio.Future[Service | SubagentError] = asyncio.get_running_loop().create_future()
        """The service once it is configured, or what prevented that."""
        self._peer = peer
        self._registry = registry or Registry()
        self._overrides = overrides or {}
        self._clock = clock or Clock()
        self._functions = functions or {}
        self._service: Service | None = None
        self._handlers: dict[str, Handler] = dict([methods.INITIALIZE.served_by(self._initialize)])

    async def serve(self) -> None:
        """Until the bridge closes the connection."""
        try:
            await self._peer.serve(self._handlers)
        finally:
            self._announce(HostError("DSH stopped before the plugin was ready."))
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

    async def _initialize(self, hello: Hello) -> Welcome:
        try:
            if hello.protocol != PROTOCOL:
                raise HostError(
                    "This profile holds another release's bridge. Run `dsh-subagents install` for it again."
                )
            service = self._service = await Service.open(
                self._peer,
                Path(hello.home),
                hello.epoch,
                self._registry,
                self._overrides,
                lambda role: tools.offer(self.service, role),
                self._clock,
                self._functions,
            )
        except SubagentError as error:
            self._announce(error)
            raise
        self._handlers |= service.handlers
        self._handlers |= [
            methods.CONFIGURE.served_by(self._configure),
            methods.TOOL.served_by(lambda call: tools.run_tool(service, call)),
            methods.PANEL_CALL.served_by(lambda call: self._panel.call(call)),
            methods.PANEL_COMMAND.served_by(lambda command: self._panel.command(command)),
            methods.PANEL_ASK.served_by(lambda asking: self._panel.ask(asking)),
            methods.PANEL_WATCH.served_by(lambda request: self._panel.watch(request)),
        ]
        return Welcome(fields=FIELDS)

    async def _configure(self, edit: Configure) -> Configured:
        verdict = await self.service.configure(edit)
        self._announce(self.service if verdict.usable else ConfigError(self.service.settings.problems))
        return verdict
