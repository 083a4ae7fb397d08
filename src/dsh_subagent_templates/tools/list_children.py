"""`list_subagents`."""

from collections.abc import Iterator

from ..core import tool_names
from ..core.wording import quote
from ..core.wording.causes import wait_text
from ..host.protocol import ToolCall, ToolResult
from ..service.facade import Service
from ..service.views import ChildView
from .pulling import Pulled
from .tool import TEXT, Arguments, Json, SubagentTool, parents, record

_ACTIVITY_CHARS = 80


async def _run(service: Service, call: ToolCall, _: Arguments) -> ToolResult:
    seen = [service.views.overview(child) for child in await service.children.of(call.caller.id)]
    lines = [f"- {quote(one.child.name)} ({'; '.join(_facts(one))}): {one.status}" for one in seen]
    return ToolResult(value=[_row(one) for one in seen], text="\n".join(lines) or "You have no subagents.")


def _row(seen: ChildView) -> Json:
    row = {
        "name": seen.child.name,
        "template": seen.child.spec.template.id,
        "status": seen.status,
        "lastOutcome": seen.last and seen.last.outcome,
        "lastActivity": seen.activity,
        "wait": seen.wait and wait_text(seen.wait),
        "stalled": seen.stalled,
        "workingBelow": seen.busy_below,
        "jobs": len(seen.jobs),
    }
    return {key: value for key, value in row.items() if value}


def _facts(seen: ChildView) -> Iterator[str]:
    yield seen.child.spec.template.id
    if seen.stalled:
        yield "stalled"
    if seen.wait:
        yield wait_text(seen.wait)
    if seen.waiting_for:
        yield f"waits for a person's {seen.waiting_for}"
    if seen.last:
        yield f"last task {seen.last.outcome}"
    if seen.activity:
        yield f"last call {quote(seen.activity[:_ACTIVITY_CHARS])}"
    if seen.busy_below:
        yield f"{seen.busy_below} at work below it"
    if seen.jobs:
        yield f"{len(seen.jobs)} background job(s)"


TOOL = SubagentTool(
    name=tool_names.LIST,
    description="List your subagents and their status. Results come by themselves: do not poll.",
    arguments=Arguments,
    output={"type": "array", "items": record(name=TEXT, template=TEXT, status=TEXT)},
    offered_to=parents,
    run=_run,
    read_only=True,
    pulled=Pulled(describe=lambda _: f"List your subagents and their status. To wait, use {tool_names.WAIT}."),
)
