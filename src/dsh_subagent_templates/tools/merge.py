"""`merge_subagent`."""

from ..core import tool_names, wording
from ..core.errors import CallError
from ..core.wording import work_wording
from ..host.protocol import ToolCall, ToolResult
from ..service.facade import Role, Service
from .names import Named, unknown
from .tool import TEXT, TEXTS, SubagentTool, parents, record


async def _run(service: Service, call: ToolCall, args: Named) -> ToolResult:
    if (child := await service.children.find(call.caller.id, args.name)) is None:
        raise CallError(unknown(service, call.caller.id, args.name))
    merge = await service.checkouts.merge(child, call.caller, key=call.key)
    value = {"name": child.name, "status": merge.status, "files": list(merge.files)}
    return ToolResult(value=value, text=work_wording.merged(wording.quote(child.name), merge))


def _offered_to(role: Role, name: str) -> bool:
    entries = role.catalog.entries.values() if role.catalog else ()
    return parents(role, name) and (role.isolates or any(entry.template.isolation for entry in entries))


TOOL = SubagentTool(
    name=tool_names.MERGE,
    description="Apply an isolated subagent's changes to your files, all or nothing. Makes no commit.",
    arguments=Named,
    output=record(name=TEXT, status=TEXT, files=TEXTS),
    offered_to=_offered_to,
    run=_run,
)
