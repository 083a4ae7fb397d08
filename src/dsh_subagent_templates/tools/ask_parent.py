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
    description="For a subagent: send your parent a question now. It does not wait for the answer.",
    arguments=_Arguments,
    output=record(delivered={"type": "boolean"}),
    # A provider's cache serves a fork's history only if the parent listed the same tools.
    offered_to=lambda role, name: children(role, name) or role.forks,
    adapt=lambda _, role, plain: plain.model_copy(update={"for_forks": role.child is None}),
    run=_run,
)
