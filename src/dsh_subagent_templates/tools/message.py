"""`message_subagent`."""

from ..core import tool_names
from ..core.wording import quote
from ..host.protocol import ToolCall, ToolResult
from ..service.facade import Service
from .names import STATUS, Named, reachable, status
from .pulling import Pulled
from .tool import SubagentTool, parents

_PURPOSE = "Send a subagent a follow-up or an answer. It keeps its context"


class _Arguments(Named):
    message: str


async def _run(service: Service, call: ToolCall, args: _Arguments) -> ToolResult:
    child = await reachable(service, call.caller.id, args.name)
    if isinstance(child, ToolResult):
        return child
    await service.mail.send(child, args.message, key=call.key, planning=call.caller.planning)
    queued = (service.views.child(child.id) or child).status == "queued"
    when = " It is queued until a slot is free." if queued else ""
    return status(child.name, "delivered", f"Delivered to {quote(child.name)}.{when}")


TOOL = SubagentTool(
    name=tool_names.MESSAGE,
    description=f"{_PURPOSE}, and its reply comes as a message.",
    arguments=_Arguments,
    output=STATUS,
    offered_to=parents,
    run=_run,
    pulled=Pulled(describe=lambda _: f"{_PURPOSE}. Get its reply with {tool_names.WAIT}."),
)
