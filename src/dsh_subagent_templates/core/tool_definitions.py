"""Our tools as the model sees them. Every byte here is paid for in each request."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from . import limits, tool_names
from .config.catalog import Catalog
from .config.models import Template

Definition = dict[str, Any]

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _text(description: str) -> dict[str, str]:
    return {**_TEXT, "description": description}


def _tool(name: str, description: str, parameters: Any, output: Any, *, parallel: bool = False) -> Definition:
    return {
        "name": name,
        "action": name,
        "description": description,
        "parameters": parameters,
        "output": output,
        "parallel": parallel,
    }


DELEGATE_ACTION = "delegate"
LIST_TEMPLATES = _tool(
    tool_names.LIST_TEMPLATES,
    "List subagent templates with their models, or search them.",
    {"type": "object", "properties": {"query": _TEXT}},
    {"type": "array", "items": _object(id=_TEXT, name=_TEXT, description=_TEXT)},
    parallel=True,
)
MANAGING = [
    _tool(
        tool_names.LIST,
        "List your subagents and their status. Results come by themselves: do not poll.",
        {"type": "object", "properties": {}},
        {"type": "array", "items": _object(name=_TEXT, template=_TEXT, status=_TEXT)},
    ),
    _tool(
        tool_names.MESSAGE,
        "Send a subagent a follow-up or an answer. It keeps its context, and its reply comes as a message.",
        _object(name=_TEXT, message=_TEXT),
        _object(name=_TEXT, status=_TEXT),
    ),
    _tool(
        tool_names.INTERRUPT,
        "Stop a subagent's current turn. It stays available for messages.",
        _object(name=_TEXT),
        _object(name=_TEXT, status=_TEXT),
    ),
    _tool(
        tool_names.DELETE,
        'Stop and remove subagents that you no longer need, freeing their names. "*" means all.',
        _object(names=_TEXTS),
        _object(deleted=_TEXTS, notFound=_TEXTS),
    ),
]
ASK_PARENT = _tool(
    tool_names.ASK_PARENT,
    "Send your parent a question now. It does not wait for the answer.",
    _object(question=_TEXT),
    _object(delivered={"type": "boolean"}),
)


@lru_cache(maxsize=64)
def delegate(name: str, catalog: Catalog) -> Definition:
    description = (
        "Delegate a task to a new subagent, which does not see this conversation. "
        "Start independent tasks together. In the background, its result comes later as a message; "
        "otherwise this call waits for it.\n"
    )
    parameters = _object(
        name=_text("A short name, unique among your subagents."),
        template=_text("A template id."),
        prompt=_text("The whole task, with all the context that it needs."),
        run_in_background={"type": "boolean"},
    )
    output = {**_object(kind=_TEXT, name=_TEXT, output=_TEXT), "required": ["kind", "name"]}
    menu = _menu([entry.template for entry in catalog.entries.values()])
    return {**_tool(name, description + menu, parameters, output, parallel=True), "action": DELEGATE_ACTION}


def _menu(templates: list[Template]) -> str:
    if not templates:
        return "No template is available in this project."
    listed = "\n".join(_lines(templates))
    # Counted as it is sent, in JSON, where a line break or a quote takes two bytes.
    size = len(listed.encode()) + sum(map(listed.count, '\n"\\'))
    if size <= limits.CATALOG_BYTES:
        return f"Templates:\n{listed}"
    return f"There are {len(templates)} templates: find one with {tool_names.LIST_TEMPLATES} and a query."


def _lines(templates: Iterable[Template]) -> Iterable[str]:
    for template in templates:
        sees = " (It does see this conversation.)" if template.backend == "fork" else ""
        yield f"- {template.id}: {' '.join(template.description.split())}{sees}"
