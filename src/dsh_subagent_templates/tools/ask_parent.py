"""`ask_parent`."""

from ..core import tool_names
from ..host.protocol import ToolCall, ToolResult
from ..service.facade import Service
from .tool import Arguments, SubagentTool, children, record


class _Arguments(Arguments):
    question: str


async def _run(service: Service, call: ToolCall, args: _Arguments) -> ToolResult:
    await service.mail.ask_parent(call.caller.id, args.question, key=call.key)
    text = "Delivered. Go on with what you can, or end your turn to await the reply."
    return ToolResult(value={"delivered": True}, text=text)


TOOL = SubagentTool(
    name=tool_names.ASK_PARENT,
    description="Send your parent a question now. It does not wait for the answer.",
    arguments=_Arguments,
    output=record(delivered={"type": "boolean"}),
    offered_to=children,
    run=_run,
)
