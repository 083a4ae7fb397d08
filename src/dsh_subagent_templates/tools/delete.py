"""`delete_subagent`."""

from typing import Annotated

from pydantic import Field

from ..core import tool_names
from ..core.wording import quote, quote_all, work_wording
from ..host.protocol import ToolCall, ToolResult
from ..service.facade import Service
from .names import Names
from .tool import TEXTS, Arguments, SubagentTool, parents, record


class _Arguments(Arguments):
    names: Annotated[Names, Field(min_length=1)]


async def _run(service: Service, call: ToolCall, args: _Arguments) -> ToolResult:
    done = await service.children.delete(call.caller.id, args.names, key=call.key)
    parts = {
        "Deleted": done.deleted,
        "Their own subagents were interrupted": done.interrupted,
        "Not found": done.not_found,
    }
    lines = [f"{label}: {quote_all(names)}." for label, names in parts.items() if names]
    kept = {name: list(it.branches) for name, it in done.checkouts.items() if it.branches}
    lines += [work_wording.kept(quote(name), branches) for name, branches in kept.items()]
    lines += [it.left for it in done.checkouts.values() if it.left]
    value = {
        "deleted": done.deleted,
        "notFound": done.not_found,
        "interrupted": done.interrupted,
        "refused": list(done.refused),
        **({"branches": kept} if kept else {}),
    }
    return ToolResult(value=value, text="\n".join([*lines, *done.refused.values()]) or "You have no subagents.")


TOOL = SubagentTool(
    name=tool_names.DELETE,
    description='Stop and remove subagents that you no longer need, freeing their names. "*" means all.',
    arguments=_Arguments,
    output=record(deleted=TEXTS, notFound=TEXTS),
    offered_to=parents,
    run=_run,
)
