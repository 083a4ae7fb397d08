"""`interrupt_subagent`."""

from ..core import tool_names, wording
from ..host.protocol import ToolCall, ToolResult
from ..service.facade import Service
from .names import STATUS, Named, reachable, status
from .tool import SubagentTool, parents


async def _run(service: Service, call: ToolCall, args: Named) -> ToolResult:
    child = await reachable(service, call.caller.id, args.name)
    if isinstance(child, ToolResult):
        return child
    below = [descendant.name for descendant in await service.children.interrupt(child)]
    parts = [f"Interrupted {wording.quote(child.name)}."]
    if below:
        parts.append(f"So were those below it: {wording.quote_some(below)}.")
    kept = any(message.begins_task for message in service.views.unread(child))
    parts.append(
        "It keeps what you last sent, and gets that with your next message." if kept else "A message continues it."
    )
    return status(child.name, "interrupted", " ".join(parts))


TOOL = SubagentTool(
    name=tool_names.INTERRUPT,
    description="Stop a subagent, its jobs and all work below it. It stays available for messages.",
    arguments=Named,
    output=STATUS,
    offered_to=parents,
    run=_run,
)
