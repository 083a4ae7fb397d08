"""`submit_answer`, whose parameters are the template's `outputSchema`. Small models copy a schema that is prose."""

import json
from typing import Any

from ..core import tool_names
from ..host.protocol import ToolCall, ToolDefinition, ToolResult
from ..service.facade import Role, Service
from .tool import Json, SubagentTool, Unchecked, children, record

_WRAPPER = "answer"
_NOT_AT_THE_TOP = frozenset({"anyOf", "oneOf", "allOf", "not", "enum", "const", "$ref"})
"""Providers refuse these as a tool's parameters."""
_DATA = frozenset({"const", "enum", "default", "examples"})


async def _run(service: Service, call: ToolCall, _: Unchecked) -> ToolResult:
    """It is checked when the turn ends, like an answer in words, so that both get the same repairs."""
    child, answer = service.views.child(call.caller.id), call.arguments
    if child and _needs_wrapping(child.spec.template.output_schema or {}):
        answer = _unwrap(answer)
    return ToolResult(value={"received": True}, text="Received.", meta={"answer": answer}, ends_turn=True)


def _unwrap(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments)[_WRAPPER], ensure_ascii=False)
    except (LookupError, TypeError, RecursionError):
        return arguments


def _needs_wrapping(schema: Json) -> bool:
    return schema.get("type") != "object" or not _NOT_AT_THE_TOP.isdisjoint(schema)


def _moved(node: Any, *, names: bool = False) -> Any:
    """With its references adjusted to its place inside the wrapper. With `names`, the keys are not keywords."""
    if isinstance(node, list):
        return [_moved(item) for item in node]
    if not isinstance(node, dict):
        return node
    moved = {
        key: value if key in _DATA and not names else _moved(value, names=not names and key in ("properties", "$defs"))
        for key, value in node.items()
    }
    if not names and isinstance(ref := node.get("$ref"), str) and (ref == "#" or ref.startswith("#/")):
        moved["$ref"] = f"#/properties/{_WRAPPER}{ref[1:]}"
    return moved


def _adapt(_: Service, role: Role, plain: ToolDefinition) -> ToolDefinition:
    schema = {key: value for key, value in (_schema_of(role) or {}).items() if key not in ("$schema", "$id")}
    parameters = record(**{_WRAPPER: _moved(schema)}) if _needs_wrapping(schema) else {"properties": {}, **schema}
    return plain.model_copy(update={"parameters": parameters})


def _schema_of(role: Role) -> Json | None:
    return role.child.spec.template.output_schema if role.child else None


TOOL = SubagentTool(
    name=tool_names.SUBMIT_ANSWER,
    description="Hand in your final answer. This ends your turn.",
    arguments=Unchecked,
    output=record(received={"type": "boolean"}),
    offered_to=lambda role, name: children(role, name) and _schema_of(role) is not None,
    run=_run,
    adapt=_adapt,
)
