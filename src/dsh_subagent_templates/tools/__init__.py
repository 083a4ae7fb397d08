"""The tools, one to a file. Each checks its arguments, calls the service and words the result."""

import pkgutil
from importlib import import_module
from typing import Any

from ..host.protocol import ToolCall, ToolDefinition, ToolResult
from ..service.facade import Role, Service
from . import equipment
from .delegate import NAME as DELEGATE
from .tool import SubagentTool

_MODULES = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
TOOLS: dict[str, SubagentTool[Any]] = {module.TOOL.name: module.TOOL for module in _MODULES if hasattr(module, "TOOL")}


def offer(service: Service, role: Role) -> list[ToolDefinition]:
    tools = tools_for(role, service.settings.config.tool_name)
    return [tool.definition(service, role) for tool in tools.values()] + equipment.definitions(role)


def tools_for(role: Role, taken: str) -> dict[str, SubagentTool[Any]]:
    """By the name that the model sees. `taken` is the user's `toolName`."""
    named = {taken if tool.name == DELEGATE else tool.name: tool for tool in TOOLS.values()}
    return {name: tool for name, tool in named.items() if tool.offered_to(role, name)}


async def run_tool(service: Service, call: ToolCall) -> ToolResult:
    if call.action.startswith(equipment.PREFIX):
        return await equipment.run(service, call)
    return await TOOLS[call.action].call(service, call)
