"""Writes the TypeScript declarations of the wire from Python's models: `python types/generate.py`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter

from dsh_subagent_templates.host import methods
from dsh_subagent_templates.host.calls import Notification, Stream, ToBridge, ToPython
from dsh_subagent_templates.host.protocol import DelegationMeta, WaitMeta
from dsh_subagent_templates.panel import requests

PLUGIN = Path(__file__).parents[1] / "src/dsh_subagent_templates/plugin"
_PLAIN = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
_FIELDS = ("params", "result")

Table = Mapping[str, Sequence[object]]
"""For each name on the wire, the types of its parameters and of its result."""


def files() -> dict[Path, str]:
    bridge = {
        "PythonMethods": _methods(ToPython),
        "PythonNotifications": _methods(Notification),
        "PythonStreams": _methods(Stream),
        "BridgeMethods": _methods(ToBridge),
    }
    page = {"Actions": _requests(requests.Action, "action"), "Topics": _requests(requests.Subscription, "topic")}
    return {
        PLUGIN / "protocol.d.ts": _declarations("host/methods.py", bridge, DelegationMeta, WaitMeta),
        PLUGIN / "client/shapes.d.ts": _declarations("panel/requests.py", page),
    }


def _methods(kind: type[Any]) -> Table:
    return {method.name: method.types for method in vars(methods).values() if isinstance(method, kind)}


def _requests(union: object, tag: str) -> Table:
    return {
        get_args(shape.model_fields[tag].annotation)[0]: (shape, requests.ANSWERS.get(shape))
        for shape in get_args(union)
    }


def _declarations(source: str, tables: Mapping[str, Table], *others: object) -> str:
    types = [*others, *(type_ for table in tables.values() for pair in table.values() for type_ in pair)]
    schemas, shared = TypeAdapter.json_schemas([(type_, "validation", TypeAdapter(type_)) for type_ in types])
    lines = [f"// Made from {source} by types/generate.py."]
    for title, table in tables.items():
        lines += ["", f"export interface {title} {{"]
        for name, pair in table.items():
            parts = [f"{field}: {_type(schemas[it, 'validation'])}" for field, it in zip(_FIELDS, pair, strict=False)]
            lines.append(f"  {json.dumps(name)}: {{ {'; '.join(parts)} }};")
        lines.append("}")
    for name, schema in shared["$defs"].items():
        lines += ["", f"export interface {name} {{"]
        for key, field in schema["properties"].items():
            always = key in schema.get("required", []) or "const" in field
            lines.append(f"  {key}{'' if always else '?'}: {_type(field)};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _type(schema: Any) -> str:
    match schema:
        case {"$ref": str(target)}:
            return target.rsplit("/", 1)[1]
        case {"anyOf": choices}:
            return " | ".join(map(_type, choices))
        case {"const": value}:
            return json.dumps(value)
        case {"enum": values}:
            return " | ".join(map(json.dumps, values))
        case {"type": "array", "items": item}:
            return f"Array<{_type(item)}>"
        case {"type": "object"}:
            return f"Record<string, {_type(schema.get('additionalProperties'))}>"
        case {"type": str(plain)}:
            return _PLAIN[plain]
    return "unknown"


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
