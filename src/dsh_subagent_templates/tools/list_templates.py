"""`list_subagent_templates`."""

import asyncio

from ..core import tool_names
from ..core.config.models import Template
from ..core.config.search import search
from ..host.protocol import ToolCall, ToolResult
from ..service.facade import Service
from .tool import TEXT, Arguments, SubagentTool, delegators, record

_TEMPLATES_SHOWN = 20
_DESCRIPTION_CHARS = 300


class _Arguments(Arguments):
    query: str | None = None


async def _run(service: Service, call: ToolCall, args: _Arguments) -> ToolResult:
    entries = (await service.settings.catalog(call.caller.root)).entries
    found = await asyncio.to_thread(search, entries.values(), (args.query or "")[:500])
    rows = [_row(entry.template) for entry in found[:_TEMPLATES_SHOWN]]
    lines = [_line(row) for row in rows]
    if not found:
        lines.append(f"None of the {len(entries)} templates matches. Try other words, or no query.")
    elif len(found) > len(rows):
        lines.append(f"{len(found) - len(rows)} more are not shown. Give a more exact query.")
    return ToolResult(value=rows, text="\n".join(lines))


def _row(template: Template) -> dict[str, str]:
    description = " ".join(template.description.split())
    row = {
        "id": template.id,
        "name": " ".join(template.name.split())[:100],
        "description": description[:_DESCRIPTION_CHARS] + "…" * (len(description) > _DESCRIPTION_CHARS),
        "route": "/".join(filter(None, (template.provider, template.model))) or (template.inherit_route and "yours"),
        "pool": template.pool,
        "backend": template.backend,
        "effort": template.reasoning_effort,
        "preset": template.preset,
        "sandbox": template.sandbox,
        "isolation": template.isolation,
    }
    return {key: value[:400] for key, value in row.items() if isinstance(value, str)}


def _line(row: dict[str, str]) -> str:
    facts = ", ".join(f"{key}: {value}" for key, value in row.items() if key not in ("id", "name", "description"))
    return f"- {row['id']} ({row['name']}; {facts}): {row['description']}"


TOOL = SubagentTool(
    name=tool_names.LIST_TEMPLATES,
    description="List or search subagent templates.",
    arguments=_Arguments,
    output={"type": "array", "items": record(id=TEXT, name=TEXT, description=TEXT)},
    offered_to=delegators,
    run=_run,
    parallel=True,
    read_only=True,
)
