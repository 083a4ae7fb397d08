"""`subagent` and `list_subagent_templates`."""

import asyncio
from typing import Any

from ..core.children.child import Child
from ..core.config.models import Template
from ..core.config.search import search
from ..core.delivery import wording
from ..core.delivery.reports import Report
from ..service.facade import Service
from ..service.overview import overview
from .call import Answer, Arguments, Call

_TEMPLATES_SHOWN = 20
_DESCRIPTION_CHARS = 300


class _Delegate(Arguments):
    name: str
    template: str
    prompt: str
    run_in_background: bool


class _Query(Arguments):
    query: str | None = None


async def delegate(service: Service, call: Call) -> Answer:
    args = call.parsed(_Delegate)
    child = await service.delegation.start(
        call.caller, args.name, args.template, args.prompt, key=call.key, foreground=not args.run_in_background
    )
    value: dict[str, Any] = {"kind": "background", "name": child.name}
    meta = {"childId": child.id, "name": child.name, "template": child.spec.template.id}
    text = wording.started(child)
    if not args.run_in_background:
        result = await service.delegation.result(child, call.key)
        assert isinstance(result.body, Report)
        whole = result.body.outcome == "completed" and not result.body.whole_text_file
        text = wording.render(result)
        # Code that reads only `output` must not take a failure for an answer.
        value |= {"kind": "foreground", "output": result.body.text if whole else text, "outcome": result.body.outcome}
        meta["receipt"] = result.id
    if route := overview(service.store, service.store.children.get(child.id) or child).route:
        meta["route"] = route
    if siblings := await _siblings(service, child):
        value["siblings"] = [{"name": sibling.name, "status": sibling.status} for sibling in siblings]
        text += "\n" + wording.siblings(siblings, service.store.children.count(child.parent) - 1)
    return Answer(value, text, meta)


async def _siblings(service: Service, child: Child) -> list[Child]:
    newest = await service.management.children(child.parent, wording.SIBLINGS_SHOWN + 1)
    return [sibling for sibling in newest if sibling.id != child.id][-wording.SIBLINGS_SHOWN :]


async def list_templates(service: Service, call: Call) -> Answer:
    query = (call.parsed(_Query).query or "")[:500]
    entries = (await service.settings.catalog(call.caller.root)).entries
    found = await asyncio.to_thread(search, entries.values(), query)
    rows = [_row(entry.template) for entry in found[:_TEMPLATES_SHOWN]]
    lines = [_line(row) for row in rows]
    if not found:
        lines.append(f"None of the {len(entries)} templates matches. Try other words, or no query.")
    elif len(found) > len(rows):
        lines.append(f"{len(found) - len(rows)} more are not shown. Give a more exact query.")
    return Answer(rows, "\n".join(lines))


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
    }
    return {key: value[:400] for key, value in row.items() if isinstance(value, str)}


def _line(row: dict[str, str]) -> str:
    facts = ", ".join(f"{key}: {value}" for key, value in row.items() if key not in ("id", "name", "description"))
    return f"- {row['id']} ({row['name']}; {facts}): {row['description']}"
