"""`subagent`, or whatever the user has named it."""

import json
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field

from ..backends import Registry
from ..core import limits, tool_names, wording
from ..core.children.child import Child
from ..core.config.catalog import Catalog
from ..core.config.models import Template
from ..core.life.reports import Report
from ..host.protocol import DelegationMeta, Returned, ToolCall, ToolDefinition, ToolResult
from ..service.facade import Order, Role, Service
from .pulling import Pull, Pulled
from .tool import TEXT, Arguments, Json, SubagentTool, delegators, record

NAME = "subagent"
_PURPOSE = "Give a task to a new subagent, which cannot see this conversation. Start independent tasks together."
_START_FROM = "An isolated subagent's name. Only with this does the new one see its unmerged work, to review or go on."
_PULLED_CATALOG_BYTES = 1700
"""Claude Code cuts a description at 2,048 characters."""


class _Arguments(Arguments):
    # A small model puts the template's id into the first argument, whatever that is called.
    template: Annotated[str, Field(description="An id listed above.")]
    prompt: Annotated[str, Field(description="The whole task, with context.")]
    name: Annotated[str, Field(description="A new, short label.")]
    run_in_background: bool
    cwd: str | None = None
    start_from: Annotated[str | None, Field(description=_START_FROM)] = None


def _advise(given: Json) -> str:
    template, name = given.get("template"), given.get("name")
    example = {"template": "<a template's id>", "prompt": "<the whole task>", "name": "<a new, short label>"}
    mistake = ""
    if isinstance(template, str) and len(template.split()) > 1 and "prompt" not in given:
        mistake = "You put the task in `template`: it belongs in `prompt`. "
    elif name and not template:
        mistake = "`name` does not choose the template: put its id in `template`. "
    return f"{mistake}Call it again as {json.dumps({**example, 'run_in_background': False})}."


async def _run(service: Service, call: ToolCall, args: _Arguments) -> ToolResult:
    foreground = not args.run_in_background
    child = await service.children.start(replace(_order(call, args), foreground=foreground))
    value: dict[str, Any] = {"kind": "background", "name": child.name}
    text, receipt, returned = wording.started(child), None, None
    if foreground:
        message = await service.mail.first_message(child, call.key)
        [fitted] = await service.mail.fit([message], call.caller.route, call.bulky_calls)
        text, receipt = wording.render(fitted), message.id or None
        returned = [Returned.of(message, text)]
        if isinstance(report := message.body, Report):
            whole = report.outcome == "completed" and not report.whole_text_file
            # Code that reads only `output` must not take a failure for an answer.
            value |= {"kind": "foreground", "output": report.text if whole else text, "outcome": report.outcome}
            if report.changes is not None:
                value["changes"] = [
                    {"path": it.path, "added": it.added, "removed": it.removed} for it in report.changes
                ]
    child = service.views.current(child)
    route = service.views.route(service.views.child(child.id) or child)
    meta = DelegationMeta(
        child_id=child.id,
        name=child.name,
        template=child.spec.template.id,
        route=route,
        receipt=receipt,
        returned=returned,
    )
    if siblings := await _siblings(service, child):
        value["siblings"] = [{"name": name, "status": status} for name, status in siblings]
        if not call.is_repeat:
            text += "\n" + wording.siblings(siblings, service.views.count(child.parent) - 1)
    return ToolResult(value=value, text=text, meta=meta.dump(), yields_to=None if foreground else child.id)


async def _pull(service: Service, call: ToolCall, args: _Arguments, pull: Pull) -> str:
    child, is_new = await pull.start(_order(call, args))
    waited = None if args.run_in_background else await pull.wait([child])
    child, name = service.views.current(service.views.child(child.id) or child), wording.quote(child.name)
    lines = [] if is_new else [f"You had started subagent {name} on this task already, so no other was started."]
    if service.views.is_busy(child):
        state = "has started" if is_new and not waited else "still works"
        state = "is queued until a slot is free" if child.status == "queued" else state
        lines.append(f"Subagent {name} {state}. Get its result by naming it in {tool_names.WAIT}.")
    elif not waited and not service.views.unread_from(child):
        lines.append(f"{tool_names.READ} has its last answer.")
    elif waited and (child.ended or service.views.last_answer(child) is None):
        lines.append(f"Subagent {name} was {'deleted' if child.ended else 'stopped'}.")
    if siblings := await _siblings(service, child):
        lines.append(wording.siblings(siblings, service.views.count(child.parent) - 1))
    return "\n".join(lines)


def _order(call: ToolCall, args: _Arguments) -> Order:
    task = args.model_dump(include={"name", "template", "prompt", "cwd", "start_from"})
    return Order(caller=call.caller, key=call.key, **task)


async def _siblings(service: Service, child: Child) -> list[tuple[str, str]]:
    newest = await service.children.of(child.parent, wording.SIBLINGS_SHOWN + 1)
    others = [sibling for sibling in newest if sibling.id != child.id][-wording.SIBLINGS_SHOWN :]
    return [(sibling.name, service.views.status(sibling)) for sibling in others]


def _adapt(service: Service, role: Role, plain: ToolDefinition) -> ToolDefinition:
    menu = _menu(role.catalog, service.settings.registry, limits.CATALOG_BYTES)
    wanted = {key: it for key, it in plain.parameters["properties"].items() if role.isolates or key != "start_from"}
    fitted = {"description": plain.description + menu, "parameters": {**plain.parameters, "properties": wanted}}
    return plain.model_copy(update={"name": service.settings.config.tool_name, **fitted})


def _describe_pulled(catalog: Catalog | None) -> str:
    menu = _menu(catalog, None, _PULLED_CATALOG_BYTES)
    return f"{_PURPOSE} In the background, get its result with {tool_names.WAIT}; otherwise this call waits.\n{menu}"


@lru_cache(maxsize=64)
def _menu(catalog: Catalog, registry: Registry | None, most_bytes: int) -> str:
    """Without `registry`, for a parent whose conversation we do not have."""
    # Unless it hears of these, a model takes another template in silence.
    blocked = ", ".join(id_[:40] for id_ in list(catalog.blocked)[:10])
    waiting = blocked and f"\nUnusable until the user acts (call one to learn why, and tell the user): {blocked}"
    return _usable(catalog, registry, most_bytes - len(waiting.encode())) + waiting


def _usable(catalog: Catalog, registry: Registry | None, most_bytes: int) -> str:
    if not catalog.entries:
        return "No template is available in this project."
    lines = []
    for template in (entry.template for entry in catalog.entries.values()):
        sees = " (It does see this conversation.)" if registry and registry.inherits(template) else ""
        lines.append(f"- {template.id}: {' '.join(template.description.split())}{_marks(template)}{sees}")
    listed = "\n".join(lines)
    # Counted as it is sent, in JSON, where a line break or a quote takes two bytes.
    if len(listed.encode()) + sum(map(listed.count, '\n"\\')) <= most_bytes:
        return f"Templates:\n{listed}"
    return f"There are {len(lines)} templates: find one with {tool_names.LIST_TEMPLATES} and a query."


def _marks(template: Template) -> str:
    if template.sandbox == "read-only":
        return "" if "read-only" in template.description.lower() else " (Read-only.)"
    return " (Isolated: merge it afterwards.)" if template.isolation else ""


TOOL = SubagentTool(
    name=NAME,
    description=f"{_PURPOSE} Returns its answer; in the background, it comes as a message.\n",
    arguments=_Arguments,
    output={**record(kind=TEXT, name=TEXT, output=TEXT), "required": ["kind", "name"]},
    offered_to=delegators,
    run=_run,
    parallel=True,
    bulky=True,
    adapt=_adapt,
    advise=_advise,
    pulled=Pulled(describe=_describe_pulled, run=_pull),
)
