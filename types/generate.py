"""Writes the TypeScript declarations of the wire from Python's models: `python types/generate.py`."""

import json
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from dsh_subagent_templates.host import protocol

PLUGIN = Path(__file__).parents[1] / "src/dsh_subagent_templates/plugin"
TARGETS: dict[Path, tuple[ModuleType, Literal["validation", "serialization"]]] = {
    PLUGIN / "protocol.d.ts": (protocol, "validation"),
}
_PLAIN = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def declarations(module: ModuleType, mode: Literal["validation", "serialization"]) -> str:
    models = [it for it in vars(module).values() if isinstance(it, type) and issubclass(it, BaseModel)]
    own = [(model, mode) for model in models if model.__module__ == module.__name__]
    lines = [f"// Made from {module.__name__} by types/generate.py."]
    for name, schema in models_json_schema(own)[1]["$defs"].items():
        required = schema.get("required", [])
        fields = [f"  {key}{'?' * (key not in required)}: {_type(it)};" for key, it in schema["properties"].items()]
        lines += ["", f"export interface {name} {{", *fields, "}"]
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
    return "any"


if __name__ == "__main__":
    for path, source in TARGETS.items():
        path.write_text(declarations(*source))
