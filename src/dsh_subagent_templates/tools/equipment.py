"""A child's own tools: its template's functions and its memory."""

from ..host.protocol import ToolCall, ToolDefinition, ToolResult
from ..service.facade import Role, Service
from .tool import TEXT

PREFIX = "equipment "
"""Of their actions, which no other tool's name can have."""


def definitions(role: Role) -> list[ToolDefinition]:
    return [
        ToolDefinition(
            name=tool.name,
            action=PREFIX + tool.name,
            description=tool.description,
            parameters=tool.parameters,
            output=TEXT,
            parallel=False,
            bulky=False,
        )
        for tool in role.equipment
    ]


async def run(service: Service, call: ToolCall) -> ToolResult:
    text = await service.children.use_equipment(call.caller.id, call.action.removeprefix(PREFIX), call.arguments)
    return ToolResult(value=text, text=text)
