"""`merge_subagent`."""

from typing import Any

from ..core import tool_names, wording
from ..core.errors import CallError
from ..core.wording import work_wording
from ..host.protocol import ToolCall, ToolResult
from ..service.facade import Role, Service
from .names import Name, Names, unknown
from .tool import TEXT, TEXTS, Arguments, SubagentTool, parents, record


class _Arguments(Arguments):
    name: Name | None = None
    names: Names | None = None


async def _run(service: Service, call: ToolCall, args: _Arguments) -> ToolResult:
    names = list(dict.fromkeys([*filter(None, [args.name]), *(args.names or ())]))
    if not names:
        raise CallError("Nothing was merged. Give `name`, or several in `names`.")
    results: list[dict[str, Any]] = []
    texts = []
    for name in names:
        try:
            if (child := await service.children.find(call.caller.id, name)) is None:
                raise CallError(unknown(service, call.caller.id, name))
            merge = await service.checkouts.merge(child, call.caller, key=call.key)
            results.append({"name": child.name, "status": merge.status, "files": list(merge.files)})
            texts.append(work_wording.merged(wording.quote(child.name), merge))
        except CallError as refusal:
            if len(names) == 1:
                raise
            results.append({"name": name, "status": "refused", "files": []})
            texts.append(f"{wording.quote(name)}: {refusal}")
    # Code that reads only `status` must not take a partial success for a whole one.
    worst = next((it for it in results if it["status"] not in ("merged", "nothing")), results[0])
    return ToolResult(value={**worst, "results": results} if args.names else worst, text="\n".join(texts))


def _offered_to(role: Role, name: str) -> bool:
    entries = role.catalog.entries.values() if role.catalog else ()
    return parents(role, name) and (role.isolates or any(entry.template.isolation for entry in entries))


TOOL = SubagentTool(
    name=tool_names.MERGE,
    description="Apply isolated subagents' changes to your files, each all or nothing. Makes no commit.",
    arguments=_Arguments,
    output=record(name=TEXT, status=TEXT, files=TEXTS),
    offered_to=_offered_to,
    run=_run,
)
