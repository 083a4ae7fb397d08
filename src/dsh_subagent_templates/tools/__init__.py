"""The tools, one to a file. Each checks its arguments, calls the service and words the result."""

import pkgutil
from importlib import import_module
from typing import Any

from ..host.protocol import ToolCall, ToolDefinition, ToolResult
from ..service.facade import Service, Standing
from . import equipment
from .delegate import NAME as DELEGATE
from .tool import Tool

_MODULES = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
TOOLS: dict[str, Tool[Any]] = {module.TOOL.name: module.TOOL for module in _MODULES if hasattr(module, "TOOL")}


def offer(service: Service, standing: Standing) -> list[ToolDefinition]:
    tools = tools_for(standing, service.settings.config.tool_name)
    return [tool.definition(service, standing) for tool in tools.values()] + equipment.definitions(standing)


def tools_for(standing: Standing, taken: str) -> dict[str, Tool[Any]]:
    """By the name that the model sees. `taken` is the user's `toolName`."""
    offered = {}
    for tool in TOOLS.values():
        name = taken if tool.name == DELEGATE else tool.name
        # A user's `toolName` keeps working when a later release adds a tool of that name.
        if (name != taken or tool.name == DELEGATE) and tool.offered_to(standing, name):
            offered[name] = tool
    return offered


async def run_tool(service: Service, call: ToolCall) -> ToolResult:
    if call.action.startswith(equipment.PREFIX):
        return await equipment.run(service, call)
    return await TOOLS[call.action].call(service, call)
