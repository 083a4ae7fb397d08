"""Tells the bridge how to start a child's MCP server, and fails the child's task if its equipment is lacking."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from ...core.children.child import CHILD_VARIABLE
from ...core.errors import CallError
from ...core.life.causes import Cause
from ...core.log.events import OUR_STOP
from ...host.equipment_protocol import Launch, ServerName, Unequipped
from ...sandbox import Policy, keeper_command, this_machine
from ...store import Store
from ..reconciler.stops import Stops
from ..resources.hiding import hidden_from
from ..resources.settings import Settings


@dataclass
class Servers:
    _store: Store
    _settings: Settings
    _stops: Stops

    async def launch(self, wanted: ServerName) -> Launch:
        """From the configuration of the moment, since a child's record must not hold secrets."""
        child = self._store.children.get(wanted.id)
        if child is None or child.deleted:
            raise CallError("its subagent is deleted")
        if (server := self._settings.config.mcp_servers.get(wanted.name)) is None:
            raise CallError("it is no longer in the configuration's `mcpServers`: add it again")
        # No shell reads the command, and DSH takes no other way to a user's home.
        command = server.command and [os.path.expanduser(word) for word in server.command]  # noqa: ASYNC240, PTH111
        hidden = hidden_from(child.spec, self._store.home).adding(variables=[*server.env, *server.pass_env])
        policy = Policy("danger-full-access", Path(child.spec.root), hidden=hidden)
        runner, outer = (await asyncio.to_thread(this_machine)).runner, [*keeper_command("hide"), str(hidden)]
        return Launch(
            command=command,
            keeper=keeper_command("server"),
            options=policy.options(),
            outer=outer,
            unconfined=[*runner, *policy.arguments()] if runner and server.sandbox else outer,
            cwd=child.spec.cwd,
            sandbox=server.sandbox,
            url=server.url,
            given=server.env if command else server.headers,
            marks={CHILD_VARIABLE: "1"},
            looked_up={name: name for name in server.pass_env} if command else server.header_env,
            token=server.token_env,
            start_seconds=server.start_seconds,
            call_seconds=server.call_seconds,
            idle_seconds=server.idle_seconds,
        )

    async def fail(self, lack: Unequipped) -> str:
        """Returns the reason with which the bridge ends the turn."""
        await self._stops.fail(lack.id, Cause.said("failed", lack.cause))
        return OUR_STOP + lack.cause
