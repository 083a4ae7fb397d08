"""Refuses a template whose commands no sandbox could hold, before anything is spent on it."""

import asyncio

from ..core.children.scope import admits
from ..core.config.models import Config, Template
from ..core.errors import CallError
from ..host import methods
from ..host.calls import PeerCall
from ..host.protocol import Nothing
from ..sandbox import this_machine
from .base import Sandbox


async def require_sandbox(template: Template, mode: Sandbox, config: Config, host: PeerCall) -> None:
    """Raise `CallError` if a child of `template` must run commands in `mode`, and nothing here can confine them."""
    if mode == "danger-full-access" or not (need := _need(template, config)):
        return
    machine = await asyncio.to_thread(this_machine)
    if not machine.holds and not await methods.SANDBOX_OWN.ask(host, Nothing()):
        raise CallError(
            f"Template `{template.id}` needs a sandbox for {need}, and this machine has none. {machine.remedy}.",
            code="no-sandbox",
            subject=template.id,
        )


def _need(template: Template, config: Config) -> str | None:
    """The part of the template that cannot work without a sandbox, if any."""
    if template.verify or template.setup:
        return "its `verify`" if template.verify else "its `setup`"
    for name in template.mcp_servers or ():
        if (server := config.mcp_servers.get(name)) and server.command and server.sandbox:
            return f"its MCP server `{name}`"
    only = template.tool_filter
    return "the `bash` that it allows" if only and only.allow and admits(only, "bash") else None
